//go:build long

package testbed_test

import (
	"errors"
	"flag"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"stormbridge/cluster"
	"stormbridge/testbed"
)

var stormVersions = flag.String("storms", "", "the versions that `make test-versions` has fetched, with spaces between")

func TestStormVersions(t *testing.T) {
	for _, version := range strings.Split(*stormVersions, " ") {
		t.Run(version, func(t *testing.T) {
			l := newLiveWith(t, testbed.Options{StormVersion: version, Agents: true, ProbePeriodSecs: 1, Supervisors: twoHosts(), Conf: testbed.Conf{
				cluster.KeyCooldownSecs: 2, "worker.childopts": "-Xmx%HEAP-MEM%m", // That of 2.4 has flags that only Java 8 knows.
			}})
			var ledger *testbed.Ledger
			l.step("a topology is placed, measured and backed up", func() {
				l.must(errors.Join(l.StartDaemon(l.ctx), l.Start(l.ctx, nil)))
				ledger = l.submitCounting()
				assert.Contains(l.t, l.Nimbus.Log(), "storm-server-"+version+".jar")
				l.events("counting", cluster.CauseNew, 1)
				l.status("counting", "Fully scheduled by stormbridge")
				l.awaitProbe()
				assert.Len(l.t, l.topology("counting").Workers, 1)
			})
			l.step("a drain moves it with its state", func() { l.drainAndAudit(ledger) })
			l.step("a lost host is repaired", func() {
				host := l.onlyWorker().Host
				_, _, err := l.Verb(l.ctx, "uncordon", map[string]string{"host-a": "host-b", "host-b": "host-a"}[host])
				l.must(err)
				l.Supervisors[host].Kill()
				l.events("counting", cluster.CauseSupervisorLost, 1)
				l.must(ledger.AwaitAcks(l.ctx, 200))
			})
			assert.NotContains(t, l.Nimbus.Log(), "stormbridge could not")
		})
	}
}
