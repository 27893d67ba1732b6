package bridge

import (
	"bytes"
	"fmt"
	"maps"
	"net"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/sirupsen/logrus"
	"github.com/sirupsen/logrus/hooks/test"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stormbridge/cluster"
	"stormbridge/nimbusclient"
)

// fakeRegistry lets a week pass, and a supervisor fall silent, at once.
type fakeRegistry struct {
	nimbusclient.Backups
	silence time.Duration
}

func (*fakeRegistry) Read(string, string, any) (nimbusclient.Revision, error) {
	return nimbusclient.Revision{}, nil
}

func (f *fakeRegistry) Write(_, name string, value any, _ nimbusclient.Revision) (nimbusclient.Revision, error) {
	if allocation, ok := value.(nimbusclient.Allocation); ok {
		f.Allocations[name] = nimbusclient.Stored[nimbusclient.Allocation]{Value: allocation}
	}
	return nimbusclient.Revision{}, nil
}

func (f *fakeRegistry) Delete(_, name string, _ nimbusclient.Revision) error {
	delete(f.Registers, name)
	delete(f.Allocations, name)
	return nil
}

func (f *fakeRegistry) Silence(string) (time.Duration, error) { return f.silence, nil }

type backedUpCluster struct {
	*Daemon
	*fakeRegistry
	t   *testing.T
	log bytes.Buffer
	// port is that of the worker, on the host a.
	port int
}

var counter = nimbusclient.Task{Owner: "ann", Topology: "orders", Component: "count"}

func newBackedUpCluster(t *testing.T) *backedUpCluster {
	c := &backedUpCluster{t: t, port: 6700, fakeRegistry: &fakeRegistry{Backups: nimbusclient.Backups{
		Registers: map[string]nimbusclient.Stored[nimbusclient.Register]{}, Allocations: map[string]nimbusclient.Stored[nimbusclient.Allocation]{}, Agents: map[string]nimbusclient.Presence{},
	}}}
	events := logrus.New()
	own, _ := test.NewNullLogger()
	events.Out, c.Daemon = &c.log, New(nimbusclient.DefaultConf(), NewAssignmentLog(events), own)
	c.backing.registry, c.backing.watched = c.fakeRegistry, func() *nimbusclient.Backups {
		return &nimbusclient.Backups{Registers: maps.Clone(c.Registers), Allocations: maps.Clone(c.Allocations), Agents: maps.Clone(c.Agents)}
	}
	for _, host := range []string{"a", "b", "c"} {
		c.Agents[host] = nimbusclient.Presence{Host: host, Address: "127.0.0.1:1", RoomMB: 1000}
	}
	c.register(0, 1<<10, "a", "b")
	c.register(1, 1<<10, "a", "b")
	return c
}

func (c *backedUpCluster) register(index int, bytes int64, hosts ...string) {
	task := counter
	task.Index = index
	c.Registers[task.Key()] = nimbusclient.Stored[nimbusclient.Register]{Value: nimbusclient.Register{Task: task, Tasks: 2, Hosts: hosts, StateBytes: bytes}}
}

// round has one executor of two tasks on a, and c in another rack.
func (c *backedUpCluster) round(isRunning bool, now time.Time) topologyReply {
	topology := fmt.Sprintf(`{"id": "orders-1", "name": "orders", "owner": "ann", "components": [{"id": "count", "executors": 1, "tasks": 2}],
		"workers": [{"supervisor": "s-a", "port": %d, "executors": {"count": [0]}}]}`, c.port)
	if !isRunning {
		topology = ""
	}
	reply, err := c.answerRound(httptest.NewRequest("POST", "/", nil), fmt.Appendf(nil, `{"format": 1, "topologies": [%s], "supervisors": [{"id": "s-a", "host": "a", "ports": [%d]},
		{"id": "s-b", "host": "b", "cpu": 3200, "ports": [1]}, {"id": "s-c", "host": "c", "rack": "far", "ports": [1]}]}`, topology, c.port))
	require.NoError(c.t, err)
	require.NoError(c.t, c.backUp(<-c.backing.rounds, now))
	return reply.(roundReply).Topologies["orders-1"]
}

func (c *backedUpCluster) named() [][]string {
	return c.Allocations[counter.TopologyKey()].Value.Hosts["count"]
}

func TestHoldersAreNamedForEachTaskAndLoggedOnce(t *testing.T) {
	c := newBackedUpCluster(t)
	for range 3 {
		c.round(true, time.Now())
	}
	assert.Equal(t, [][]string{{"c"}, {"c"}}, c.named())
	assert.Equal(t, 1, strings.Count(c.log.String(), "holder assigned"))

	delete(c.Agents, "c")
	c.round(true, time.Now())
	assert.Equal(t, [][]string{{"b"}, {"b"}}, c.named())
	assert.Contains(t, c.log.String(), "reason=holder_lost")

	clear(c.Agents)
	c.round(true, time.Now())
	view, err := c.look()
	require.NoError(t, err)
	assert.True(t, view.Status().NeedsAttention)
	assert.Contains(t, c.log.String(), "no agent that has a copy of the tasks count[0-1] is running")
}

func TestCopiesExpireOnlyAfterTheirTopologyHasBeenGoneForLong(t *testing.T) {
	const day = 24 * time.Hour
	c, now := newBackedUpCluster(t), time.Now()
	c.round(true, now)
	c.round(false, now.Add(100*day))
	c.round(false, now.Add(106*day))
	c.round(true, now.Add(106*day))
	c.round(false, now.Add(108*day))
	c.round(false, now.Add(114*day))
	require.Len(t, c.Registers, 2)
	c.round(false, now.Add(116*day))
	c.round(false, now.Add(116*day))
	assert.Empty(t, c.Registers)
	assert.Empty(t, c.Allocations)
	assert.Contains(t, c.log.String(), "copies expired")
}

func TestAHostIsDeadOnlyWhenItsAgentSupervisorAndWorkersAllAre(t *testing.T) {
	worker, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer worker.Close()
	c, sightings := newBackedUpCluster(t), map[string]sighting{}
	c.port = worker.Addr().(*net.TCPAddr).Port
	look := func() topologyReply {
		c.backing.dead.Store(&deadHosts{c.findDeadHosts(t.Context(), sightings), time.Now().Add(time.Minute)})
		return c.round(true, time.Now())
	}
	look()
	agent := c.Agents["a"]
	c.silence = time.Hour
	assert.Empty(t, look().Free, "the supervisor alone")
	delete(c.Agents, "a")
	assert.Empty(t, look().Free, "the supervisor and the agent")
	require.NoError(t, worker.Close())
	c.silence = 6 * time.Second
	assert.Empty(t, look().Free, "the agent and the worker")
	c.Agents["a"], c.silence = agent, time.Hour
	assert.Empty(t, look().Free, "the supervisor and the worker")

	delete(c.Agents, "a")
	reply := look()
	assert.Equal(t, []cluster.Slot{{Supervisor: "s-a", Port: c.port}}, reply.Free)
	assert.True(t, reply.Moved)
	require.Len(t, reply.Assign, 1)
	assert.Equal(t, "s-c", reply.Assign[0].Supervisor, "it restarts at its copy")
}
