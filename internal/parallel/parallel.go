// Package parallel runs numbered tasks on every core.
package parallel

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// Do starts the tasks in order, one on each core.
func Do(count int, task func(i int)) {
	var next atomic.Int64
	var running sync.WaitGroup
	panics := make([]any, min(count, runtime.GOMAXPROCS(0)))
	for core := range panics {
		running.Go(func() {
			defer func() { panics[core] = recover() }()
			for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
				task(i)
			}
		})
	}
	running.Wait()
	// A fault must reach the caller, who can fail one round, and not end the process from here.
	if i := slices.IndexFunc(panics, func(value any) bool { return value != nil }); i >= 0 {
		panic(panics[i])
	}
}
