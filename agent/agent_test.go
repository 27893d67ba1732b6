package agent_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stormbridge/agent"
	"stormbridge/nimbusclient"
)

func TestATaskRestartsAtItsCopyAndHasANewHolderByItsNextCommit(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "b", "c")
	w.name("b")
	w.task("a").restored().commits("1", "2")
	require.Equal(t, []string{"a", "b"}, w.hosts())
	w.lose("a")
	w.task("b").restored("1", "2").commits("3")
	require.Equal(t, []string{"b", "c"}, w.hosts())
	w.lose("b")
	w.task("c").restored("1", "2", "3")
}

func TestAnOldStartIsFencedOff(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "b", "c")
	old := w.task("a").restored().commits("1")
	w.task("c").restored("1").commits("2")
	assert.Contains(t, old.until(http.StatusConflict, func() error { return old.commit("stale") }), "has been started again elsewhere")
	w.task("a").restored("1", "2")
}

func TestALostHolderIsReplacedThoughNothingIsCommitted(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "b", "c")
	w.name("b")
	w.task("a").restored().commits("1")
	w.lose("b")
	w.eventually("a new holder", func() bool { return slices.Equal(w.hosts(), []string{"a", "c"}) })
	w.lose("a")
	w.task("c").restored("1")
}

func TestCopiesFollowThePlanAndTheOldOneIsRemoved(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "b", "c")
	w.name("b")
	w.task("a").restored().commits("1")
	w.name("c")
	w.eventually("the old copy to go", func() bool { _, err := os.Stat(w.copyOn("b")); return err != nil })
	require.Equal(t, []string{"a", "c"}, w.hosts())
	assert.FileExists(t, w.copyOn("a"))
	assert.FileExists(t, w.copyOn("c"))
}

func TestWithNoPlanTheHolderIsInAnotherRack(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "b", "c", "d", "e")
	_, err := w.Write(nimbusclient.RacksFolder, nimbusclient.RacksNode, map[string]string{"d": "far"}, nimbusclient.AnyRevision)
	require.NoError(t, err)
	w.task("a").restored().commits("1")
	assert.Equal(t, []string{"a", "d"}, w.hosts())
}

func TestACommitWaitsForAHolderAndSaysWhy(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "b")
	k := w.task("a").restored().commits("1")
	w.stop("b")
	assert.Contains(t, k.until(http.StatusServiceUnavailable, func() error { return k.commit("2") }), "needs 1 holder beside a: b: ")
	w.start("b")
	k.commits("2")
	w.lose("a")
	w.task("b").restored("1", "2")
}

func TestTwoCopiesOutliveTwoHosts(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "b", "c")
	k := w.task("a")
	k.copies = 2
	k.restored().commits("1")
	w.lose("a")
	w.lose("b")
	w.task("c").restored("1")
}

func TestATaskGoesOnThroughItsHolderWhenItsOwnDiskFails(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "b", "c")
	w.name("b")
	k := w.task("a").restored().commits("1")
	require.NoError(t, errors.Join(os.Remove(w.copyOn("a")), os.Mkdir(w.copyOn("a"), 0o700)))
	k.until(http.StatusInsufficientStorage, func() error { return k.commit("2") })
	k.host = "b"
	k.commits("2")
	require.Equal(t, []string{"b", "c"}, w.hosts())
	w.task("c").restored("1", "2")
}

func TestADamagedCopyIsNamedAndNeverRestored(t *testing.T) {
	t.Parallel()
	damage := func(path string) {
		file, err := os.ReadFile(path)
		require.NoError(t, err)
		file[len(file)-6] ^= 1
		require.NoError(t, os.WriteFile(path, file, 0o600))
	}
	w := newWorld(t, "a", "b")
	w.task("a").restored().commits("1", "2")
	damage(w.copyOn("a"))
	w.task("a").restored("1", "2")
	assert.True(t, w.hasLogged(w.copyOn("a")+" is damaged"))

	w.stop("a")
	damage(w.copyOn("b"))
	k := w.task("b")
	w.eventually("the refusal", func() bool {
		return strings.Contains(fmt.Sprint(k.restore()), "no copy of orders's count[0] can be read")
	})
}

func TestATaskNeverStartsEmptyWhereItHadState(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "b", "c")
	w.name("b")
	w.task("a").restored().commits("1")
	w.set(func() { w.faults = 1 })
	w.stop("a")
	w.stop("b")
	w.set(func() { w.faults = 0 })
	k := w.task("c")
	assert.Regexp(t, "a: its agent is not in ZooKeeper; b: .*stormbridge forget", k.until(http.StatusServiceUnavailable, k.restore))
	w.start("b")
	k.restored("1")
}

func TestCopiesOutliveAWipedZooKeeper(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "b", "c")
	w.name("b")
	w.task("a").restored().commits("1")
	w.set(func() { w.birth++; clear(w.nodes) })
	w.eventually("the copies to be listed", func() bool { return len(w.hosts()) == 2 })
	w.task("c").restored("1").commits("2")
}

func TestCommitsNeedNoZooKeeper(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "b")
	k := w.task("a").restored().commits("1")
	w.set(func() { w.faults = 1 })
	time.Sleep(15 * beat) // Upkeep has its turns.
	k.commits("2", "3")
}

func TestAChangedCountOfTasksIsRefused(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "b")
	w.task("a").restored().commits("1")
	for index := range 3 {
		k := w.task("a")
		k.index, k.tasks = index, 3
		assert.Contains(t, k.until(http.StatusUnprocessableEntity, k.restore), "is that of 2 tasks, and it now has 3")
	}
	w.task("a").restored("1")
}

func TestOneTopologyCannotReadAnothers(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "b")
	own := w.task("a").restored().commits("secret")
	other := w.task("a")
	other.key = agent.TopologyKey([]byte(token), "bob", "orders")
	other.restored()
	proof := other.key[strings.LastIndex(other.key, "."):]
	for _, key := range []string{"", token, own.key[:strings.LastIndex(own.key, ".")] + proof, agent.TopologyKey([]byte("another token"), "ann", "orders")} {
		other.key = key
		other.until(http.StatusUnauthorized, other.restore)
	}
	address, _ := w.addresses.Load("a")
	request, _ := http.NewRequest(http.MethodGet, fmt.Sprint("http://", address, "/v1/copies/", counter.Key(), "?epoch=1"), nil)
	request.Header.Set("Authorization", "Bearer "+own.key)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, http.StatusUnauthorized, response.StatusCode)
	// BackupKeysTest.java has the same.
	assert.Equal(t, "topology.YW5u.b3JkZXJz.B8-h_kydouRDvUXq1PKVqaJoS9YjBlVw_E11cJO7zvw", own.key)
}

func TestNoTokenGoesToAnAddressThatNoAgentWrote(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "b")
	address, _ := w.addresses.Load("b")
	w.stop("b")
	require.NoError(t, w.Announce(nimbusclient.Presence{Host: "b", Address: fmt.Sprint(address), Proof: "guessed"}))
	k := w.task("a").restored()
	assert.Contains(t, k.until(http.StatusServiceUnavailable, func() error { return k.commit("1") }), "b: its agent has another token")
}

func TestASecondAgentIsKeptOutOfTheFolder(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a")
	_, err := agent.Open(agent.Options{Dir: filepath.Join(w.dir, "a"), TokenFile: filepath.Join(w.dir, "token")})
	require.ErrorContains(t, err, "another agent is using")
}

// Old starts go on committing beside new ones, and turn from agent to agent, while hosts and ZooKeeper fail.
func TestNoCommitIsLostUnderRandomFaults(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			hosts, rng := []string{"a", "b", "c", "d"}, rand.New(rand.NewPCG(seed, 0))
			w, pick := newWorld(t, hosts...), func() string { return hosts[rng.IntN(len(hosts))] }
			var mu sync.Mutex
			var safe []string
			known := func() []string { mu.Lock(); defer mu.Unlock(); return slices.Clone(safe) }
			var running sync.WaitGroup
			isOver := make(chan struct{})
			defer func() { close(isOver); running.Wait() }()
			var isStale chan struct{}
			start := func() {
				k, before, stale := w.task(pick()), known(), make(chan struct{})
				k.until(0, k.restore)
				for _, key := range before {
					require.True(t, k.state[key], "%s is lost", key)
				}
				isStale = stale
				running.Go(func() {
					defer close(stale)
					for {
						key := fmt.Sprint(k.writer, "-", k.at.Seq)
						if err := k.commit(key); err == nil {
							mu.Lock()
							safe = append(safe, key)
							mu.Unlock()
						} else if got, _ := errors.AsType[answer](err); got.status == http.StatusConflict {
							return
						} else if rand.IntN(10) == 0 {
							k.host = hosts[rand.IntN(len(hosts))]
						}
						select {
						case <-isOver:
							return
						case <-time.After(beat / 10):
						}
					}
				})
			}
			start()
			for range 30 {
				w.set(func() { w.faults = 0.2 })
				switch host := pick(); rng.IntN(5) {
				case 0:
					w.name(host)
				case 1:
					w.stop(host)
					restarts := rng.IntN(2) == 0
					if w.start(host); restarts {
						start()
					}
				case 2, 3:
					w.lose(host)
					time.Sleep(time.Duration(rng.IntN(5)) * beat)
					w.start(host)
				case 4:
					start()
				}
				// The next fault waits for commits that began after this one.
				for enough, deadline := len(known())+3, time.Now().Add(30*time.Second); len(known()) < enough; time.Sleep(beat / 4) {
					require.True(t, time.Now().Before(deadline), "commits have stopped")
					select {
					case <-isStale:
						start()
					default:
					}
				}
			}
			start()
		})
	}
}
