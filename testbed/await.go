package testbed

import (
	"context"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// patience is generous, since a dozen JVMs may share two cores. Nothing waits that long unless it has failed.
const patience = 2 * time.Minute

// Await polls until the check returns nil. If it never does, the error has the check's last word.
func (c *Cluster) Await(ctx context.Context, what string, check func() error) error {
	_, err := backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, check() },
		backoff.WithBackOff(backoff.NewConstantBackOff(250*time.Millisecond)), backoff.WithMaxElapsedTime(patience))
	if err != nil {
		return fmt.Errorf("waiting for %s: %w", what, err)
	}
	return nil
}

func (c *Cluster) awaitPort(ctx context.Context, process *Process, address string) error {
	return c.Await(ctx, address, func() error {
		if !process.Running() {
			return backoff.Permanent(fmt.Errorf("the process exited:\n%s", Tail(process.Log(), 30)))
		}
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

// Tail is the last lines of a log.
func Tail(log string, lines int) string {
	all := strings.Split(strings.TrimSpace(log), "\n")
	return strings.Join(all[max(0, len(all)-lines):], "\n")
}
