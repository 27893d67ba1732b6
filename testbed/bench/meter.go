package bench

import (
	"encoding/binary"
	"errors"
	"math"
	"os"
	"path/filepath"
	"time"
)

// bucketsPerDoubling and the layout of counts are those of Meter.java.
const bucketsPerDoubling = 16

type counts struct {
	Acked, Failed  int64
	LatencyBuckets [32 * bucketsPerDoubling]int64
}

func (c *counts) add(other *counts, sign int64) {
	c.Acked += sign * other.Acked
	c.Failed += sign * other.Failed
	for i, count := range other.LatencyBuckets {
		c.LatencyBuckets[i] += sign * count
	}
}

// latencyMillis is the middle of the bucket that holds the quantile.
func (c *counts) latencyMillis(quantile float64) float64 {
	var total, seen int64
	for _, count := range c.LatencyBuckets {
		total += count
	}
	for i, count := range c.LatencyBuckets {
		if seen += count; count > 0 && float64(seen) >= quantile*float64(total) {
			return math.Ldexp(float64(bucketsPerDoubling+i%bucketsPerDoubling)+0.5, i/bucketsPerDoubling) / 1000
		}
	}
	return 0
}

// meter is the folder of files that the spouts have mapped.
type meter string

// pace sets each topology's input, in tuples a second; 0 is flat out.
func (m meter) pace(tuplesPerSec int) error {
	file, err := os.OpenFile(filepath.Join(string(m), "pace"), os.O_CREATE|os.O_WRONLY, 0o600) // Truncating it would fault the spouts.
	if err != nil {
		return err
	}
	return errors.Join(binary.Write(file, binary.LittleEndian, int64(tuplesPerSec)), file.Close())
}

// reading sums the spouts of all topologies.
type reading struct {
	counts
	at time.Time
	// ackedByTopology is in the order of the names that were asked for.
	ackedByTopology []int64
}

func (m meter) read(topologyNames []string) (*reading, error) {
	r := &reading{at: time.Now(), ackedByTopology: make([]int64, len(topologyNames))}
	for i, name := range topologyNames {
		paths, _ := filepath.Glob(filepath.Join(string(m), name+"-*.counts")) // The pattern is well formed.
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			var spout counts
			if _, err := binary.Decode(text, binary.LittleEndian, &spout); err != nil {
				return nil, err
			}
			r.add(&spout, 1)
			r.ackedByTopology[i] += spout.Acked
		}
	}
	return r, nil
}
