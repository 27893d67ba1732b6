package testbed_test

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stormbridge/nimbusclient"
	"stormbridge/testbed"
)

// TestClientThroughFailures starts things in the wrong order, and then takes them away.
func TestClientThroughFailures(t *testing.T) {
	t.Parallel()
	l := newLive(t, nil)
	var state atomic.Pointer[nimbusclient.State]
	var watch sync.WaitGroup
	defer watch.Wait()
	ctx, stop := context.WithCancel(l.ctx)
	defer stop()
	watch.Go(func() { nimbusclient.Watch(ctx, l.ClientConf(), state.Store, func(error) { state.Store(nil) }) })
	awaitState := func(nimbuses, supervisors int) {
		l.await("the watch", func() error {
			if s := state.Load(); s == nil || len(s.Nimbuses) != nimbuses || len(s.Supervisors) != supervisors {
				return fmt.Errorf("it has %+v", s)
			}
			return nil
		})
	}

	l.step("the daemon is alive but not ready with no cluster", func() {
		l.must(l.StartDaemon(l.ctx))
		assert.Equal(l.t, http.StatusOK, l.get("/healthz"))
		assert.Equal(l.t, http.StatusServiceUnavailable, l.get("/readyz"))
	})
	l.step("Nimbus does not start without stormbridge.replaces, and says what to add", func() {
		l.must(l.StartZooKeeper(l.ctx))
		require.ErrorContains(l.t, l.StartNimbus(l.ctx, testbed.Conf{"stormbridge.replaces": nil}), "the process exited")
		assert.Contains(l.t, l.Nimbus.Log(), `add "stormbridge.replaces: default"`)
	})
	l.step("the watch finds the cluster when it comes", func() {
		l.must(l.StartNimbus(l.ctx, nil))
		awaitState(1, 0)
		l.awaitReadiness(http.StatusOK)
	})
	l.step("and again after ZooKeeper restarts", func() {
		l.ZooKeeper.Kill()
		l.await("the watch to notice", func() error {
			if state.Load() != nil {
				return fmt.Errorf("it has %+v", state.Load())
			}
			return nil
		})
		l.must(l.StartZooKeeper(l.ctx))
		l.must(l.StartSupervisor("supervisor-small"))
		awaitState(1, 1)
	})
	l.step("any Nimbus leads to the leader, before and after a failover", func() {
		first := slices.Collect(maps.Values(state.Load().Nimbuses))[0]
		_, standby, err := l.StartStandby(l.ctx, nil)
		l.must(err)
		awaitState(2, 1)
		awaitLeader := func(want string, conf nimbusclient.Conf) {
			l.await("the leader", func() error {
				leader, err := nimbusclient.DialLeader(l.ctx, conf, state.Load())
				if err != nil {
					return err
				}
				if leader.Close(); leader.Address != want {
					return fmt.Errorf("it is %s", leader.Address)
				}
				return nil
			})
		}
		viaStandby := l.ClientConf()
		_, err = fmt.Sscanf(standby, "localhost:%d", &viaStandby.NimbusPort)
		l.must(err)
		awaitLeader(first, viaStandby)
		l.Nimbus.Kill()
		awaitLeader(standby, l.ClientConf())
		awaitState(1, 1)
	})
}
