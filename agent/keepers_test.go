package agent

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestOnlyKeepersThatNothingAsksForAreForgotten(t *testing.T) {
	a := &Agent{keepers: map[string]*keeper{}}
	used := a.keeper("used")
	used.askedForAt, a.keeper("idle").askedForAt = time.Time{}, time.Time{}
	a.keeper("used")
	a.forgetKeepers(time.Now().Add(-time.Hour))
	assert.Equal(t, map[string]*keeper{"used": used}, a.keepers)
}
