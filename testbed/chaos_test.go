package testbed_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"stormbridge/testbed/chaos"
)

func TestAMinuteOfChaos(t *testing.T) {
	t.Parallel()
	if isolated(t) {
		summary, err := chaos.Run(t.Context(), time.Minute, 1, t.Output())
		t.Log("\n", summary)
		require.NoError(t, err)
	}
}
