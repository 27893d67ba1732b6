//go:build long

package testbed_test

import (
	"errors"
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stormbridge/cluster"
	"stormbridge/nimbusclient"
	"stormbridge/testbed"
)

var stormVersions = flag.String("storms", "", "the versions that `make test-versions` has fetched, with spaces between")

func TestStormVersions(t *testing.T) {
	for version := range strings.SplitSeq(*stormVersions, " ") {
		t.Run(version, func(t *testing.T) {
			l := newLiveWith(t, testbed.Options{StormVersion: version, Agents: true, ProbePeriodSecs: 1, Supervisors: twoHosts(), Conf: testbed.Conf{
				cluster.KeyCooldownSecs: 2, "worker.childopts": "-Xmx%HEAP-MEM%m", // That of 2.4 has flags that only Java 8 knows.
			}})
			var ledger *testbed.Ledger
			l.step("a topology is placed, measured and backed up", func() {
				l.must(errors.Join(l.StartDaemon(l.ctx), l.Start(l.ctx, nil)))
				ledger = l.submitCounting(testbed.Conf{"testbed.wrapped": true})
				assert.Contains(l.t, l.Nimbus.Log(), "for storm version '"+version)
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

// Before 2.8.7, Storm's TLS port calls a method that Java 15 took away.
func TestNimbusOverTLS(t *testing.T) {
	home := os.Getenv("JAVA11_HOME")
	if home == "" {
		skipOutsideCI(t, "needs JAVA11_HOME, for a Nimbus that can speak TLS")
	} else if !isolated(t) {
		return
	}
	l := followSecured(t, testbed.Options{Security: testbed.TLS, StormVersion: "2.6.4", NimbusJava: home + "/bin/java"})
	l.step("our certificate is shown, and so one of another authority is refused", func() {
		conf := l.ClientConf()
		conf.Identity = newLiveWith(l.t, testbed.Options{Security: testbed.Digest}).ClientConf().Identity
		_, err := nimbusclient.DialLeader(l.ctx, conf, nil)
		require.Error(l.t, err)
		conf.NimbusCAFile = ""
		_, err = nimbusclient.DialLeader(l.ctx, conf, nil)
		require.ErrorContains(l.t, err, "stormbridge.nimbus.ca.file")
	})
}
