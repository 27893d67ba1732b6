package profiles

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.etcd.io/bbolt"

	"stormbridge/bridge/measure"
	"stormbridge/cluster"
)

// format1 is a store as released. Every later release must open it whole.
var format1 = map[string]map[string]string{
	"meta": {"format": "1"},
	"topologies": {"orders": `{"source":"probe","topology_id":"orders-1","at_secs":9,"peak_at_secs":8,
		"components":{"total":{"cpu":12.5,"busy":20,"shares":[0.75,0.25]}},
		"edges":[{"from":"read","to":"total","stream":"default","tuples_per_s":4000,"bytes_per_tuple":300}],"heap_used":0.5,"contended_at_secs":7}`},
	"hosts": {"node-1": `{"at_secs":9,"cpu":150,"speed":1.5,"spin_ns":7000,"sleep_ns":9000,"heap_follows":true,"idle":0.5,"transfer":2}`},
}

func known() *measure.Knowledge {
	return &measure.Knowledge{
		Paces: map[string]measure.Pace{},
		Profiles: map[string]*measure.Profile{"orders": {
			Source: cluster.SourceProbe, TopologyID: "orders-1", AtSecs: 9, PeakAtSecs: 8, HeapUsed: 0.5, ContendedAtSecs: 7,
			Components: map[string]measure.Load{"total": {CPU: 12.5, Busy: 20, Shares: []float64{0.75, 0.25}}},
			Edges:      []measure.Edge{{From: "read", To: "total", Stream: "default", TuplesPerSec: 4000, BytesPerTuple: 300}},
		}},
		Machines: map[string]measure.Machine{"node-1": {AtSecs: 9, CPU: 150, Speed: 1.5, SpinNanos: 7000, SleepNanos: 9000, HeapFollows: true, Idle: 0.5, Transfer: 2}},
	}
}

func write(t *testing.T, buckets map[string]map[string]string) (path string) {
	path = filepath.Join(t.TempDir(), FileName)
	db, err := bbolt.Open(path, 0o600, nil)
	require.NoError(t, err)
	require.NoError(t, db.Update(func(tx *bbolt.Tx) error {
		for name, entries := range buckets {
			bucket, err := tx.CreateBucket([]byte(name))
			require.NoError(t, err)
			for key, value := range entries {
				require.NoError(t, bucket.Put([]byte(key), []byte(value)))
			}
		}
		return nil
	}))
	require.NoError(t, db.Close())
	return path
}

func TestFormat1OpensWhole(t *testing.T) {
	store, got, err := Open(write(t, format1))
	require.NoError(t, err)
	defer store.Close()
	assert.Equal(t, known(), got)
}

func TestWhatIsSavedComesBackAndWhatIsDroppedDoesNot(t *testing.T) {
	path, previous := filepath.Join(t.TempDir(), FileName), measure.NewKnowledge()
	for _, next := range []*measure.Knowledge{known(), measure.NewKnowledge(), known()} {
		store, got, err := Open(path)
		require.NoError(t, err)
		assert.Equal(t, previous, got)
		require.NoError(t, store.Save(next))
		require.NoError(t, store.Close())
		previous = next
	}
}

func TestAFileThatCannotBeReadIsLeftAsItIs(t *testing.T) {
	whole, err := os.ReadFile(write(t, format1))
	require.NoError(t, err)
	asFile := func(content []byte) string {
		path := filepath.Join(t.TempDir(), FileName)
		require.NoError(t, os.WriteFile(path, content, 0o600))
		return path
	}
	metaPages := 2 * os.Getpagesize()
	held := write(t, format1)
	holder, _, err := Open(held)
	require.NoError(t, err)
	defer holder.Close()
	for path, want := range map[string]string{
		write(t, map[string]map[string]string{"meta": {"format": "2"}}):                                           `has format "2"`,
		write(t, map[string]map[string]string{"other": {}}):                                                       "is not a store of profiles",
		write(t, map[string]map[string]string{"meta": {"format": "1"}, "topologies": {"x": "null"}, "hosts": {}}): `is damaged at topologies/"x"`,
		asFile(bytes.Repeat([]byte("text\n"), 5000)):                                                              "is damaged",
		asFile(whole[:metaPages]):                                                                                 "is damaged",
		asFile(append(whole[:metaPages:metaPages], bytes.Repeat([]byte{0xff}, len(whole))...)):                    "is damaged",
		held: "another daemon has it open",
	} {
		before, err := os.ReadFile(path)
		require.NoError(t, err)
		_, _, err = Open(path)
		require.ErrorContains(t, err, want)
		after, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.True(t, bytes.Equal(before, after), want)
	}
}
