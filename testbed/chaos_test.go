package testbed_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"stormbridge/testbed"
	"stormbridge/testbed/chaos"
)

func TestAMinuteOfChaos(t *testing.T) {
	if !isolated(t) {
		return
	}
	summary, err := chaos.Run(t.Context(), time.Minute, 1, t.Output())
	if errors.Is(err, testbed.ErrNotBuilt) {
		skipOutsideCI(t, err.Error())
	}
	t.Log("\n", summary)
	require.NoError(t, err)
}
