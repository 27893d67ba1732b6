package testbed

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

var quickStart = []string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xms32m"}

// startJVM starts one of Storm's daemons, under a name that is also that of its files.
func (c *Cluster) startJVM(name string, conf Conf, mainAndArgs ...string) (*Process, error) {
	if err := c.writeConf(name, conf); err != nil {
		return nil, err
	}
	line := c.javaLine(c.path(name+".yaml"), mainAndArgs...)
	if name == "nimbus" {
		line[0] = cmp.Or(c.options.NimbusJava, line[0])
	}
	return c.start(name, c.javaCommand(c.onHostOf(name, line)))
}

func (c *Cluster) writeConf(name string, conf Conf) error {
	return c.conf.With(Conf{"storm.local.dir": c.path(name)}, conf).write(c.path(name + ".yaml"))
}

// onHostOf has a command run in the far rack, if its name says so.
func (c *Cluster) onHostOf(name string, line []string) []string {
	if IsFar(name) {
		return slices.Concat(c.enterFarRack, line)
	}
	return line
}

func javaBinary() string {
	if home := os.Getenv("JAVA_HOME"); home != "" {
		return filepath.Join(home, "bin", "java") // As the supervisor chooses it for workers.
	}
	return "java"
}

func (c *Cluster) javaLine(confPath string, arguments ...string) []string {
	line := []string{javaBinary()}
	if !c.options.StockDaemons {
		line = append(line, quickStart...)
	}
	return slices.Concat(line, []string{
		"-cp", strings.Join([]string{c.daemonLib + "/*", c.harnessJar, c.samplesJar, c.path("extlib-daemon", "*"), c.path("extlib", "*")}, ":"), "-Xmx1g",
		"-Dstorm.home=" + c.Dir, "-Dstorm.log.dir=" + c.path("logs"), "-Dstorm.conf.file=" + confPath,
		"-Dlog4j.configurationFile=" + c.path("log4j2", "daemon.xml"), "-Djava.io.tmpdir=" + c.path("tmp"),
	}, arguments)
}

func (c *Cluster) javaCommand(line []string) *exec.Cmd {
	// Through the environment these reach the workers too, whatever their childopts say. Not verifying classes
	// shortens the start, and changes no code that runs.
	options := []string{fmt.Sprintf(`"-Djdk.net.hosts.file=%s" -Djava.net.preferIPv4Stack=true -XX:-UsePerfData -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote`, c.path("hosts"))}
	if c.options.StormVersion != "" { // Older ones were not made for Java 17.
		for _, module := range []string{"java.lang", "java.util", "java.nio", "sun.nio.ch"} {
			options = append(options, "--add-opens=java.base/"+module+"=ALL-UNNAMED")
		}
	}
	if !Isolated() {
		options = append(options, fmt.Sprintf(`"-javaagent:%s"`, c.harnessJar))
	}
	if !c.options.StockWorkers {
		options = append(options, quickStart...)
	}
	command := exec.Command(line[0], line[1:]...)
	command.Dir, command.Env = c.Dir, append(os.Environ(), "JAVA_TOOL_OPTIONS="+strings.Join(options, " "))
	return command
}
