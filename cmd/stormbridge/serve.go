package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/sirupsen/logrus"
	"github.com/spf13/cobra"

	"stormbridge/bridge"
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
	stateDir := flags.String("state-dir", "", "folder for the assignment log (default: stormbridge in $XDG_STATE_HOME or ~/.local/state)")
	listen := flags.String("listen", "", "HOST:PORT to listen on (default: that of stormbridge.url, 127.0.0.1:6680)")
	tokenFile := flags.String("token-file", "", "file with the token that callers must send (default: stormbridge.token.file)")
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
		}
		conf.TokenFile = cmp.Or(*tokenFile, conf.TokenFile)
		listener, err := bridge.Listen(ctx, cmp.Or(*listen, conf.DaemonURL.Host), conf.TokenFile)
		if err != nil {
			return err
		}
		defer listener.Close()
		logFile, err := openLogFile(*stateDir)
		if err != nil {
			return fmt.Errorf("--state-dir: %w", err)
		}
		defer logFile.Close()
		events := logrus.New()
		events.Formatter, events.Out = log.Formatter, io.MultiWriter(command.OutOrStdout(), logFile)
		log.WithFields(logrus.Fields{"version": version, "address": listener.Addr().String(), "token": conf.TokenFile != ""}).Info("stormbridge is serving")
		return bridge.New(conf, bridge.NewAssignmentLog(events), log).Serve(ctx, listener)
	}
	return command
}

func openLogFile(stateDir string) (io.WriteCloser, error) {
	if stateHome := os.Getenv("XDG_STATE_HOME"); stateDir == "" && stateHome != "" {
		stateDir = filepath.Join(stateHome, "stormbridge")
	}
	if stateDir == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return nil, err
		}
		stateDir = filepath.Join(home, ".local", "state", "stormbridge")
	}
	return bridge.OpenLogFile(stateDir)
}
