// Package doctor checks an install before Nimbus is restarted on it.
package doctor

import (
	"archive/zip"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"stormbridge/agent"
	"stormbridge/cluster"
	"stormbridge/internal/tokenfile"
	"stormbridge/nimbusclient"
)

// Verdict is how a check came out.
type Verdict string

// The verdicts. Nimbus should not be restarted while there is a fault.
const (
	OK      Verdict = "ok"
	Warning Verdict = "warning"
	Fault   Verdict = "fault"
)

// Check is one finding.
type Check struct {
	Name    string  `json:"name"`
	Verdict Verdict `json:"verdict" enum:"ok,warning,fault"`
	Text    string  `json:"text"`
}

const (
	shimClass, probeClass = "stormbridge.BridgeScheduler", "stormbridge.worker.Probe"
	patience              = 10 * time.Second
)

type examination struct {
	conf nimbusclient.Conf
	home string
	Self
	checks []Check
}

func (e *examination) find(name string, verdict Verdict, format string, args ...any) {
	e.checks = append(e.checks, Check{name, verdict, fmt.Sprintf(format, args...)})
}

// begin gives an examination with no conf if that cannot be read.
func begin(confPath string) *examination {
	if confPath == "" {
		return &examination{checks: []Check{{"storm.yaml", Fault, "none is named; give --storm-conf, or set STORM_CONF_DIR"}}}
	}
	conf, err := nimbusclient.ReadConf(confPath)
	if err != nil {
		return &examination{checks: []Check{{"storm.yaml", Fault, err.Error()}}}
	}
	return &examination{conf: conf}
}

// Examine only reads. Storm's home defaults to $STORM_HOME, and else to the folder above the conf's.
func Examine(ctx context.Context, confPath, stormHome string, self Self) []Check {
	e := begin(confPath)
	if len(e.checks) > 0 {
		return e.checks
	}
	conf := e.conf
	e.home, e.Self = cmp.Or(stormHome, os.Getenv("STORM_HOME"), filepath.Join(filepath.Dir(confPath), "..")), self
	e.checkSettings()
	e.checkShim()
	e.checkProbe()
	for _, path := range []string{conf.TokenFile, conf.ProbeTokenFile, conf.AgentTokenFile} {
		if _, err := tokenfile.Read(path); path != "" && err != nil {
			e.find("token", Fault, "%v", err)
		} else if path != "" {
			e.find("token", OK, "%s holds one", path)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	e.checkDaemon(ctx)
	e.checkCluster(ctx)
	return e.checks
}

func (e *examination) checkSettings() {
	switch c := e.conf; {
	case c.Scheduler != shimClass:
		e.find("storm.yaml", Fault, "storm.scheduler is %q%s; set it to %s", c.Scheduler, cluster.Suggestion(c.Scheduler, []string{shimClass}), shimClass)
	case c.Replaces == "":
		e.find("storm.yaml", Fault, "stormbridge.replaces is not set, and Nimbus would stop; set it to default, ras or isolation")
	default:
		e.find("storm.yaml", OK, "stormbridge replaces the %s scheduler", c.Replaces)
	}
}

// jarsWith lists the jars that hold a class, of those that some patterns match.
func jarsWith(class string, patterns ...string) (jars []string) {
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(pattern) // A malformed one matches nothing, for Java too.
		for _, path := range paths {
			if jar, err := zip.OpenReader(path); err == nil {
				if slices.ContainsFunc(jar.File, func(f *zip.File) bool { return f.Name == strings.ReplaceAll(class, ".", "/")+".class" }) {
					jars = append(jars, path)
				}
				_ = jar.Close() // It was only read.
			}
		}
	}
	return jars
}

// checkShim follows the class path that bin/storm.py gives a daemon.
func (e *examination) checkShim() {
	folder := filepath.Join(e.home, "extlib-daemon")
	patterns := []string{filepath.Join(folder, "*.jar"), filepath.Join(e.home, "lib", "*.jar"), filepath.Join(e.home, "extlib", "*.jar")}
	for _, entry := range filepath.SplitList(os.Getenv("STORM_EXT_CLASSPATH_DAEMON") + ":" + os.Getenv("STORM_EXT_CLASSPATH")) {
		if entry != "" {
			patterns = append(patterns, entry, filepath.Join(entry, "*.jar"))
		}
	}
	jars := jarsWith(shimClass, patterns...)
	switch strays := jarsWith(shimClass, filepath.Join(e.home, "*.jar"), filepath.Join(e.home, "*", "stormbridge*"), filepath.Join(folder, "*", "*.jar")); {
	case len(jars) == 1:
		e.find("shim", OK, "%s is on Nimbus's class path", jars[0])
		e.checkVersionOf(jars[0])
	case len(jars) > 1:
		e.find("shim", Fault, "Nimbus would load any one of %s; keep one", strings.Join(jars, ", "))
	case len(strays) > 0:
		e.find("shim", Fault, "%s is not on Nimbus's class path, and Nimbus would not start; move it to %s, with a name that ends in .jar", strays[0], folder)
	default:
		e.find("shim", Fault, "%s; copy stormbridge-scheduler.jar to %s, or Nimbus will not start", e.whyNoJar(folder), folder)
	}
}

func (e *examination) whyNoJar(folder string) string {
	named, _ := filepath.Glob(filepath.Join(folder, "stormbridge*")) // As in jarsWith.
	if _, err := os.Stat(filepath.Join(e.home, "lib")); err != nil {
		return filepath.Clean(e.home) + " is not where Storm is installed, so give --storm-home"
	}
	if len(named) > 0 {
		if info, err := os.Stat(named[0]); err == nil && info.IsDir() {
			return named[0] + " is a folder, as Docker makes one for a mount whose source is missing"
		}
		return named[0] + " cannot be read, or does not hold the shim"
	}
	return "no jar on Nimbus's class path holds " + shimClass
}

func (e *examination) checkProbe() {
	jars := jarsWith(probeClass, filepath.Join(e.home, "extlib", "*.jar"))
	for _, jar := range jars {
		e.checkVersionOf(jar)
	}
	switch isHooked := slices.Contains(e.conf.TaskHooks, probeClass); {
	case isHooked && e.conf.ProbeTokenFile == "":
		e.find("probe", Fault, "it is among topology.auto.task.hooks, and stormbridge.probe.token.file is not set")
	case isHooked && len(jars) == 0:
		e.find("probe", Warning, "stormbridge-worker.jar is not in %s here; on a supervisor that lacks it, new topologies' workers will not start", filepath.Join(e.home, "extlib"))
	case isHooked:
		e.find("probe", OK, "it is switched on; check that every supervisor has its jar and its token")
	default:
		e.find("probe", Warning, "it is off, so CPU is guessed from busy time, and no move can be shown to lose nothing")
	}
}

func (e *examination) checkAgents(ctx context.Context, state *nimbusclient.State) {
	backups, err := nimbusclient.ReadBackups(ctx, e.conf)
	token, _ := tokenfile.Read(e.conf.AgentTokenFile) // Its own check says why not.
	var without, strangers []string
	for _, supervisor := range state.Supervisors {
		if presence, isThere := backups.Agents[supervisor.Host]; !isThere {
			without = append(without, supervisor.Host)
		} else if !agent.IsGenuine(token, presence) {
			strangers = append(strangers, supervisor.Host)
		}
	}
	switch {
	case err != nil:
		e.find("agents", Warning, "they cannot be checked: %v", err)
	case len(strangers) > 0:
		e.find("agents", Fault, "those on %s have another token than %s, so they refuse every topology's key", cluster.Some(slices.Sorted(slices.Values(strangers))), e.conf.AgentTokenFile)
	case len(without) > 0:
		e.find("agents", Warning, "backed-up tasks would wait on %s; run `stormbridge agent` there, with --host if it has another name for the host", cluster.Some(slices.Sorted(slices.Values(without))))
	default:
		e.find("agents", OK, "every supervisor has one")
	}
}

func (e *examination) checkCluster(ctx context.Context) {
	const without = "rounds would work, with no moves or orders"
	state, err := nimbusclient.ReadState(ctx, e.conf)
	if err != nil {
		e.find("zookeeper", Warning, "%s: %v", without, err)
	} else {
		e.find("zookeeper", OK, "it shows %s and %s", cluster.Plural(len(state.Supervisors), "supervisor"), cluster.Plural(len(state.Topologies), "topology"))
	}
	if err == nil && e.conf.AgentTokenFile != "" {
		e.checkAgents(ctx, state)
	}
	var running string
	nimbus, err := nimbusclient.DialLeader(ctx, e.conf, state)
	if err == nil {
		defer nimbus.Close()
		running, err = nimbus.Scheduler(ctx)
	}
	switch {
	case err != nil:
		e.find("nimbus", Warning, "stormbridge.replaces cannot be checked against it: %v", err)
	case e.conf.Replaces != "" && running != e.conf.Replaces:
		e.find("nimbus", Fault, "it runs by the rules of the %s scheduler, and stormbridge.replaces is %s", running, e.conf.Replaces)
	default:
		e.find("nimbus", OK, "%s leads, by the rules of the %s scheduler", nimbus.Address, running)
	}
}
