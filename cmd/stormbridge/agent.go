package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/sirupsen/logrus"
	"github.com/spf13/cobra"

	"stormbridge/agent"
	"stormbridge/bridge"
	"stormbridge/nimbusclient"
)

func newAgentCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "agent",
		Short: "Keep copies of stateful tasks' state, beside a supervisor",
		Long: "Keep copies of stateful tasks' state. Run one on each supervisor's host, as a user whose files workers cannot read.\n" +
			"It needs ZooKeeper and the other agents, and not the daemon.",
		Example: "  stormbridge agent --storm-conf /opt/storm/conf/storm.yaml --dir /var/lib/stormbridge-agent",
		Args:    cobra.NoArgs,
	}
	readConf, flags := stormConfFlag(command), command.Flags()
	flags.Lookup("storm-conf").Usage = "the supervisor's storm.yaml (default: the one in $STORM_CONF_DIR)"
	dir := flags.String("dir", "", "folder for the copies (default: stormbridge/copies in $XDG_STATE_HOME or ~/.local/state)")
	host := flags.String("host", "", "this host's name, as its supervisor has it (default: storm.local.hostname, or else the machine's full name)")
	listen := flags.String("listen", "", "HOST:PORT to listen on, and to tell other agents (default: stormbridge.agent.port on every address, told with the host's name)")
	logFormat := flags.String("log-format", "text", "text or json")
	command.RunE = func(command *cobra.Command, _ []string) error {
		ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		log, err := bridge.NewLogger(command.ErrOrStderr(), *logFormat)
		if err != nil {
			return fmt.Errorf("--log-format: %w", err)
		}
		conf, err := readConf()
		if err != nil {
			return err
		} else if conf.AgentTokenFile == "" {
			return errors.New("agents need a token: put one in a file that Nimbus and the agents can read, and workers cannot, and name that in stormbridge.agent.token.file")
		} else if err := bridge.CheckTokensDiffer(conf.AgentTokenFile, conf.ProbeTokenFile); err != nil {
			return err
		}
		options := agent.Options{Host: cmp.Or(*host, conf.LocalHost), Dir: *dir, TokenFile: conf.AgentTokenFile, CAFile: conf.CAFile, Log: log, Beat: time.Second}
		if options.Dir == "" {
			stateDir, err := findStateDir("")
			if options.Dir = filepath.Join(stateDir, "copies"); err != nil {
				return fmt.Errorf("--dir: %w", err)
			}
		}
		return serveAgent(ctx, conf, options, cmp.Or(*listen, fmt.Sprint(":", conf.AgentPort)))
	}
	return command
}

func serveAgent(ctx context.Context, conf nimbusclient.Conf, options agent.Options, address string) error {
	listener, err := bridge.Listen(ctx, address, conf.AgentTokenFile, conf.Security)
	if err != nil {
		return err
	}
	defer listener.Close()
	if options.Host == "" {
		options.Host = canonicalHost(ctx)
	}
	if options.Address = listener.Addr().String(); listener.Addr().(*net.TCPAddr).IP.IsUnspecified() {
		_, port, _ := net.SplitHostPort(options.Address)
		options.Address = net.JoinHostPort(options.Host, port)
	}
	registry, err := nimbusclient.OpenRegistry(conf)
	if err != nil {
		return err
	}
	defer registry.Close()
	options.Registry = registry
	a, err := agent.Open(options)
	if err != nil {
		return fmt.Errorf("--dir: %w", err)
	}
	options.Log.WithFields(logrus.Fields{"version": version, "host": options.Host, "address": options.Address, "dir": options.Dir}).Info("the agent is serving")
	return a.Serve(ctx, listener)
}

// canonicalHost is what Java's InetAddress.getLocalHost().getCanonicalHostName() gives a supervisor: the name of the address of
// the machine's name, or else that address.
func canonicalHost(ctx context.Context) string {
	name, _ := os.Hostname() // `stormbridge doctor` names a supervisor that no agent matches.
	addresses, err := net.DefaultResolver.LookupIP(ctx, "ip4", name)
	if err != nil {
		return name
	}
	if names, err := net.DefaultResolver.LookupAddr(ctx, addresses[0].String()); err == nil && len(names) > 0 {
		return strings.TrimSuffix(names[0], ".")
	}
	return addresses[0].String()
}
