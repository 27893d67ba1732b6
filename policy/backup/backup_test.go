package backup_test

import (
	"bytes"
	"flag"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"stormbridge/policy/backup"
)

var update = flag.Bool("update", false, "replace a shipped model that does not fit the network by an untrained one")

func TestTheShippedModelOpens(t *testing.T) {
	file, err := os.ReadFile("allocator.json")
	require.NoError(t, err)
	if _, err = backup.Read(bytes.NewReader(file)); err != nil && *update {
		file, _ = backup.Untrained(1).File()
		err = os.WriteFile("allocator.json", file, 0o600)
	}
	require.NoError(t, err)
}
