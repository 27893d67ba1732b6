package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/user"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"stormbridge/bridge"
	"stormbridge/cluster"
)

// Exit codes beside 0, and 1 for an error.
const (
	// exitLook means that the verb worked, and found something for someone to look at.
	exitLook = 2
	// exitRefused means that an order was refused, or a move was not made.
	exitRefused = 3
)

// exitError ends the program with a code. With no cause it prints nothing.
type exitError struct {
	code  int
	cause error
}

func (e exitError) Error() string { return fmt.Sprint(cmp.Or(e.cause, errors.New(""))) }

func lookIf(found bool, err error) error {
	if err == nil && found {
		return exitError{code: exitLook}
	}
	return err
}

// verb is a command that can ask the daemon.
type verb struct {
	*cobra.Command
	asJSON bool
	client func() (bridge.Client, error)
}

func newVerb(use, short string, args cobra.PositionalArgs) *verb {
	v := &verb{Command: &cobra.Command{Use: use, Short: short, Args: args, ValidArgsFunction: cobra.NoFileCompletions}}
	readConf, flags := stormConfFlag(v.Command), v.Flags()
	address := flags.String("url", "", "the daemon, as http://HOST:PORT (default: stormbridge.url)")
	tokenFile := flags.String("token-file", "", "file with the token (default: stormbridge.token.file, or else the one that a daemon on this machine made)")
	caFile := flags.String("ca-file", "", "the authority of the daemon's certificate, for https (default: stormbridge.tls.ca.file)")
	flags.BoolVar(&v.asJSON, "json", false, "print the result as JSON")
	v.client = func() (bridge.Client, error) {
		conf, err := readConf()
		if conf.TokenFile, conf.CAFile = cmp.Or(*tokenFile, conf.TokenFile), cmp.Or(*caFile, conf.CAFile); err == nil && *address != "" {
			if err = conf.SetURL(*address); err != nil {
				err = fmt.Errorf("--url: %w", err)
			}
		}
		return bridge.Client{Conf: conf}, err
	}
	return v
}

func (v *verb) run(run func(args []string) error) *cobra.Command {
	v.RunE = func(_ *cobra.Command, args []string) error { return run(args) }
	return v.Command
}

func get[T any](v *verb, path string, query url.Values) (result T, err error) {
	client, err := v.client()
	if err != nil {
		return result, err
	}
	text, err := client.Get(v.Context(), "/v1/"+path+"?"+query.Encode())
	if err == nil {
		err = json.Unmarshal(text, &result)
	}
	return result, err
}

func (v *verb) post(order any) (done bridge.Done, err error) {
	client, err := v.client()
	if err != nil {
		return done, err
	}
	text, err := client.Post(v.Context(), "/v1/"+v.Name(), order)
	if refusal, ok := errors.AsType[bridge.CallError](err); ok && refusal.Status == http.StatusConflict {
		return done, exitError{exitRefused, err}
	} else if err == nil {
		err = json.Unmarshal(text, &done)
	}
	return done, err
}

// orderFlag adds --why, and returns what signs an order.
func (v *verb) orderFlag() func() bridge.Order {
	why := v.Flags().String("why", "", "the reason, for the log")
	return func() bridge.Order {
		name := strconv.Itoa(os.Getuid())
		if account, err := user.Current(); err == nil {
			name = account.Username
		}
		return bridge.Order{By: cmp.Or(os.Getenv("SUDO_USER"), name), Why: *why}
	}
}

// give posts an order, and prints what it did.
func (v *verb) give(order any) error {
	done, err := v.post(order)
	if err != nil {
		return err
	}
	return v.print(done, func(out *table) {
		for _, message := range done.Messages {
			out.row(message)
		}
	})
}

func (v *verb) print(result any, forPeople func(*table)) error {
	return printResult(v.Command, v.asJSON, result, func(out io.Writer) error {
		t := newTable(out)
		forPeople(t)
		return t.Flush()
	})
}

// progress draws on a terminal alone, and only for work that lasts. A count of -1 gives a spinner.
func (v *verb) progress(count int, what string) *progressbar.ProgressBar {
	return progressbar.NewOptions(count, progressbar.OptionSetDescription(what), progressbar.OptionSetWriter(v.ErrOrStderr()),
		progressbar.OptionSetVisibility(isTerminal(v.ErrOrStderr())), progressbar.OptionClearOnFinish(), progressbar.OptionThrottle(100*time.Millisecond))
}

// Kinds of name to complete.
const (
	topologyNames = 1 << iota
	hostNames
	componentNames
)

// complete offers the daemon's names: of one kind for the first argument, and of another for the rest.
func (v *verb) complete(first, rest int) {
	v.ValidArgsFunction = func(_ *cobra.Command, args []string, _ string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
		kinds := first
		if len(args) > 0 {
			kinds = rest
		}
		snapshot := &cluster.Snapshot{}
		if client, err := v.client(); err == nil {
			if fetched, err := client.Snapshot(v.Context()); err == nil {
				snapshot = fetched
			}
		}
		for i := 0; kinds&hostNames != 0 && i < len(snapshot.Supervisors); i++ {
			names = append(names, printable(snapshot.Supervisors[i].HostName()))
		}
		for _, t := range snapshot.Topologies {
			if kinds&topologyNames != 0 {
				names = append(names, printable(t.DisplayName()))
			}
			for i := 0; kinds&componentNames != 0 && t.DisplayName() == args[0] && i < len(t.Components); i++ {
				names = append(names, printable(t.Components[i].ID))
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}
