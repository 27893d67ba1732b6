package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/sirupsen/logrus"
	"github.com/spf13/cobra"

	"stormbridge/bridge"
	"stormbridge/nimbusclient"
)

func newServeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the daemon that places topologies for Nimbus",
		Long: "Run the daemon that places topologies for Nimbus. The assignment log goes to standard output and to\n" +
			"assignments.log in the state folder. Messages about the daemon itself go to standard error.",
		Example: "  stormbridge serve --storm-conf /opt/storm/conf/storm.yaml --state-dir /var/lib/stormbridge",
		Args:    cobra.NoArgs,
	}
	readConf, flags := stormConfFlag(command), command.Flags()
	stateDir := flags.String("state-dir", "", "folder for the assignment log, profiles, decisions and the operators' token (default: stormbridge in $XDG_STATE_HOME or ~/.local/state)")
	listen := flags.String("listen", "", "HOST:PORT to listen on (default: that of stormbridge.url, 127.0.0.1:6680)")
	probeListen := flags.String("probe-listen", "", "HOST:PORT for probes, if stormbridge.probe.token.file is set (default: stormbridge.probe.port, on every address)")
	tokenFile := flags.String("token-file", "", "file with the token that callers must send (default: stormbridge.token.file)")
	logFormat := flags.String("log-format", "text", "text or json")
	readPlacers, readAllocators := placerFlags(command, false), allocatorFlags(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		log, err := bridge.NewLogger(command.ErrOrStderr(), *logFormat)
		if err != nil {
			return fmt.Errorf("--log-format: %w", err)
		}
		placers, _, err := readPlacers()
		if err != nil {
			return err
		}
		allocators, err := readAllocators()
		if err != nil {
			return err
		}
		conf, err := readConf()
		if err != nil {
			return err
		}
		conf.TokenFile = cmp.Or(*tokenFile, conf.TokenFile)
		listener, err := bridge.Listen(ctx, cmp.Or(*listen, conf.DaemonURL.Host), conf.TokenFile, conf.Security)
		if err != nil {
			return err
		}
		defer listener.Close()
		probeListener, err := listenForProbes(ctx, *probeListen, conf)
		if err != nil {
			return err
		}
		folder, logFile, err := openStateDir(*stateDir)
		if err != nil {
			return fmt.Errorf("--state-dir: %w", err)
		}
		defer logFile.Close()
		events := logrus.New()
		events.Formatter, events.Out = log.Formatter, io.MultiWriter(command.OutOrStdout(), logFile)
		daemon := bridge.New(conf, bridge.NewAssignmentLog(events), log)
		daemon.PlaceBy(placers)
		daemon.BackUpBy(allocators)
		history, err := daemon.OpenStateDir(folder, version)
		if err != nil {
			return fmt.Errorf("--state-dir: %w", err)
		}
		defer history.Close()
		fields := logrus.Fields{"version": version, "address": listener.Addr().String(), "token": conf.TokenFile != "", "tls": conf.CAFile != "", "policy": placers.Policy}
		if probeListener != nil {
			fields["probes"] = probeListener.Addr().String()
		}
		log.WithFields(fields).Info("stormbridge is serving")
		return daemon.Serve(ctx, listener, probeListener)
	}
	return command
}

// listenForProbes gives nil if the probe is not switched on.
func listenForProbes(ctx context.Context, address string, conf nimbusclient.Conf) (net.Listener, error) {
	if conf.ProbeTokenFile == "" {
		if address != "" {
			return nil, errors.New("--probe-listen: probes need a token; name its file in stormbridge.probe.token.file")
		}
		return nil, nil
	}
	if err := bridge.CheckTokensDiffer(conf.TokenFile, conf.ProbeTokenFile); err != nil {
		return nil, err
	}
	return bridge.Listen(ctx, cmp.Or(address, fmt.Sprint(":", conf.ProbePort)), conf.ProbeTokenFile, conf.Security)
}

func findStateDir(stateDir string) (string, error) {
	if stateHome := os.Getenv("XDG_STATE_HOME"); stateDir == "" && stateHome != "" {
		return filepath.Join(stateHome, "stormbridge"), nil
	} else if stateDir != "" {
		return stateDir, nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state", "stormbridge"), err
}

func openStateDir(stateDir string) (folder string, logFile io.WriteCloser, err error) {
	if folder, err = findStateDir(stateDir); err == nil {
		logFile, err = bridge.OpenLogFile(folder)
	}
	return folder, logFile, err
}
