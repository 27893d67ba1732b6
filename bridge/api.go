package bridge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"stormbridge/advise"
	"stormbridge/bridge/doctor"
	"stormbridge/cluster"
	"stormbridge/control"
	"stormbridge/insight"
	"stormbridge/nimbusclient"
)

// Order is what every write may say.
type Order struct {
	By  string `json:"by,omitempty" maxLength:"200" doc:"Who gives it, for the log"`
	Why string `json:"why,omitempty" maxLength:"1000" doc:"Why, for the log"`
}

// ApplyOrder carries out a proposal.
type ApplyOrder struct {
	Order
	PlanID      string   `json:"plan"`
	AcceptsLoss []string `json:"accept_loss,omitempty" doc:"The topology's name, if it may lose tuples or state"`
}

// HostOrder is for all of some hosts, or none.
type HostOrder struct {
	Order
	Hosts       []string `json:"hosts" minItems:"1" maxItems:"10000"`
	AcceptsLoss []string `json:"accept_loss,omitempty" doc:"For a drain: the topologies that may lose tuples or state"`
}

// PinOrder is for some components of a topology.
type PinOrder struct {
	Order
	Topology   string   `json:"topology"`
	Components []string `json:"components,omitempty" doc:"Default: all"`
}

// PauseOrder is for a topology or the cluster.
type PauseOrder struct {
	Order
	Topology string `json:"topology,omitempty" doc:"Default: the whole cluster"`
}

// ModeOrder changes a running topology's mode.
type ModeOrder struct {
	Order
	Topology string       `json:"topology"`
	Mode     cluster.Mode `json:"mode" doc:"propose, auto, or configured for that of its conf"`
}

// Done lists what an order has logged.
type Done struct {
	Messages []string `json:"messages"`
	// Hosts are those that it was for, by their own names.
	Hosts []string `json:"hosts,omitempty"`
}

type body[T any] struct{ Body T }

type planID struct {
	PlanID string `path:"plan"`
}

// NewAPI registers the operators' verbs.
func (d *Daemon) NewAPI(mux *http.ServeMux) huma.API {
	config := huma.DefaultConfig("stormbridge", "1")
	config.OpenAPIPath, config.DocsPath, config.SchemasPath, config.CreateHooks = "/v1/openapi", "", "", nil
	config.Info.Description = "Writes always need a token. Reads need one if stormbridge.token.file is set. " +
		"An unknown name gets 404, an order that is refused 409, and a daemon that Nimbus is not calling 503."
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	api := humago.New(mux, config)
	d.addReads(api)
	d.addWrites(api)
	return api
}

func operation[In, Out any](api huma.API, method, name, path, summary string, answer func(context.Context, *In) (Out, error)) {
	op := huma.Operation{OperationID: name, Method: method, Path: "/v1/" + name + path, Summary: summary, Security: []map[string][]string{{"token": {}}}}
	if method == http.MethodGet {
		op.Security = append(op.Security, map[string][]string{})
	}
	huma.Register(api, op, func(ctx context.Context, in *In) (*body[Out], error) {
		out, err := answer(ctx, in)
		if err != nil {
			return nil, huma.NewError(statusOf(err), err.Error())
		}
		return &body[Out]{out}, nil
	})
}

func statusOf(err error) int {
	if known, ok := errors.AsType[statusError](err); ok {
		return known.status
	}
	switch {
	case errors.As(err, new(cluster.UnknownError)):
		return http.StatusNotFound
	case errors.As(err, new(control.RefusedError)):
		return http.StatusConflict
	case errors.Is(err, control.ErrBadMode), errors.Is(err, advise.ErrBadQuestion), errors.Is(err, insight.ErrNotAnExecutor):
		return http.StatusBadRequest
	}
	return http.StatusInternalServerError
}

// viewing adds a read of the view.
func viewing[In, Out any](d *Daemon, api huma.API, name, summary string, answer func(*insight.View, *In) (Out, error)) {
	operation(api, http.MethodGet, name, "", summary, func(_ context.Context, in *In) (none Out, _ error) {
		isReviewed := true
		switch name {
		case "plan":
			_ = d.review(true) // The look says why it could not be, or shows the fault.
		case "explain": // Most of its answers need no review, which takes long on a large cluster.
			isReviewed = d.reviewsWithin(2 * time.Second)
		}
		view, err := d.look()
		if err != nil {
			return none, err
		} else if !isReviewed {
			view.Verdicts = nil
		}
		return answer(view, in)
	})
}

func (d *Daemon) addReads(api huma.API) {
	viewing(d, api, "status", "The cluster in brief", func(v *insight.View, _ *struct{}) (*insight.Status, error) { return v.Status(), nil })
	viewing(d, api, "plan", "Each topology's proposal, or why it has none", func(v *insight.View, _ *struct{}) ([]insight.Topology, error) { return v.Topologies(), nil })
	viewing(d, api, "explain", "Why a topology, an executor or a host is as it is", func(v *insight.View, in *struct {
		Name     string `query:"name" required:"true" doc:"A topology or a host"`
		Executor string `query:"executor" doc:"Such as parse[0]"`
		IsHost   bool   `query:"host" doc:"The name is a host's, even if a topology has it too"`
	}) (*insight.Explanation, error) {
		return v.Explain(in.Name, in.Executor, in.IsHost)
	})
	viewing(d, api, "what-if", "Simulate a lost host or rack, more machines or more load", func(v *insight.View, in *struct {
		LoseHosts []string `query:"lose_host,explode"`
		LoseRacks []string `query:"lose_rack,explode"`
		Add       int      `query:"add" doc:"Further supervisors"`
		Like      string   `query:"like" doc:"The host that they are like. Default: the largest"`
		Load      float64  `query:"load" doc:"A factor on all input"`
	}) (*advise.Answer, error) {
		return advise.WhatIf(v.Snapshot, advise.Question{LoseHosts: in.LoseHosts, LoseRacks: in.LoseRacks, Add: in.Add, Like: in.Like, Load: in.Load})
	})
	operation(api, http.MethodGet, "advise", "", "What placement cannot cure", func(context.Context, *struct{}) ([]advise.Advice, error) {
		pieces, err := d.advise(true)
		return append([]advise.Advice{}, pieces...), err
	})
	operation(api, http.MethodGet, "history", "", "The last events of this daemon's assignment log", func(_ context.Context, in *struct {
		Name  string `query:"name" doc:"A topology or a host"`
		Count int    `query:"count" default:"50" minimum:"1" maximum:"10000"`
	}) ([]insight.Event, error) {
		return d.historyOf(in.Name, in.Count)
	})
	operation(api, http.MethodGet, "moves", "/{plan}", "How far a move has come", func(_ context.Context, in *planID) (*insight.Progress, error) {
		if state := d.steering.state.Load(); state == nil {
			return nil, notLeading(nil)
		} else if progress := insight.ProgressOf(state, in.PlanID); progress != nil {
			return progress, nil
		}
		return nil, statusError{http.StatusNotFound, fmt.Errorf("no move %q is in progress or has lately ended", in.PlanID)}
	})
	operation(api, http.MethodGet, "replay", "/{plan}", "Make a logged decision again, from its snapshot", func(_ context.Context, in *planID) (*insight.Replay, error) {
		return d.decisions.replay(in.PlanID)
	})
	operation(api, http.MethodGet, "doctor", "", "Check the install, as the daemon's host sees it", func(ctx context.Context, _ *struct{}) ([]doctor.Check, error) {
		running := d.runningVersions()
		ask := func(context.Context, nimbusclient.Conf) (doctor.Versions, error) { return running, nil }
		return doctor.Examine(ctx, d.conf.Path, "", doctor.Self{Version: running.Daemon, AskDaemon: ask}), nil
	})
}

func (d *Daemon) historyOf(name string, count int) ([]insight.Event, error) {
	var names []string
	events := d.history.last(count, func(e insight.Event) bool {
		own := append(e.Hosts(), e.Subject())
		names = append(names, own...)
		return name == "" || slices.Contains(own, name)
	})
	if o, _, err := d.observe(nil); err == nil {
		names = append(names, o.Snapshot.TopologyNames()...)
		for _, host := range o.Snapshot.Hosts() {
			names = append(names, host)
		}
	}
	if name != "" && !slices.Contains(names, name) {
		return nil, cluster.Unknown("topology or host", name, slices.DeleteFunc(names, func(known string) bool { return known == "" }))
	}
	return events, nil
}

type order interface{ note() control.Note }

func (o Order) note() control.Note {
	if o.By == "" {
		o.By = "the API"
	}
	return control.Note{By: o.By, Why: o.Why, At: time.Now().UTC().Truncate(time.Second)}
}

// ordering adds a write.
func ordering[O order](d *Daemon, api huma.API, name, summary string, give func(*control.Turn, O, control.Note) error) {
	operation(api, http.MethodPost, name, "", summary, func(_ context.Context, in *body[O]) (*Done, error) {
		turn, err := d.transact(func(t *control.Turn) error {
			if t.Snapshot.Mode() == cluster.Shadow && slices.Contains([]string{"cordon", "drain", "pin"}, name) {
				return control.RefusedError{Reason: cluster.Because(control.HeldShadow, "the cluster is in shadow mode, where the old scheduler decides, and it knows no %s", name)}
			}
			return give(t, in.Body, in.Body.note())
		})
		if err != nil {
			return nil, err
		}
		d.orderCount.Add(1)
		done := &Done{Messages: []string{}}
		for _, event := range turn.Events {
			if done.Messages = append(done.Messages, event.String()); event.Host != "" && !slices.Contains(done.Hosts, event.Host) {
				done.Hosts = append(done.Hosts, event.Host)
			}
		}
		return done, nil
	})
}

func (d *Daemon) addWrites(api huma.API) {
	onHosts := func(name, summary string, give func(*control.Turn, string, HostOrder, control.Note) error) {
		ordering(d, api, name, summary, func(t *control.Turn, o HostOrder, note control.Note) (err error) {
			for i := 0; err == nil && i < len(o.Hosts); i++ {
				err = give(t, o.Hosts[i], o, note)
			}
			return err
		})
	}
	onHosts("cordon", "Close hosts to new workers", func(t *control.Turn, host string, _ HostOrder, note control.Note) error {
		return t.Cordon(host, false, nil, note)
	})
	onHosts("drain", "Close hosts, and move their workers off", func(t *control.Turn, host string, o HostOrder, note control.Note) error {
		return t.Cordon(host, true, o.AcceptsLoss, note)
	})
	onHosts("uncordon", "Open hosts, and end their drain", func(t *control.Turn, host string, _ HostOrder, note control.Note) error {
		return t.Uncordon(host, note)
	})
	ordering(d, api, "apply", "Start a proposed move", func(t *control.Turn, o ApplyOrder, note control.Note) error {
		return t.Apply(o.PlanID, o.AcceptsLoss, note)
	})
	ordering(d, api, "pin", "Hold components to their hosts", func(t *control.Turn, o PinOrder, note control.Note) error {
		return t.Pin(o.Topology, o.Components, note)
	})
	ordering(d, api, "unpin", "Let components go", func(t *control.Turn, o PinOrder, note control.Note) error {
		return t.Unpin(o.Topology, o.Components, note)
	})
	ordering(d, api, "pause", "Stop moves; repairs go on", func(t *control.Turn, o PauseOrder, note control.Note) error { return t.Pause(o.Topology, note) })
	ordering(d, api, "resume", "Let moves go on, and lift a freeze", func(t *control.Turn, o PauseOrder, note control.Note) error { return t.Resume(o.Topology, note) })
	ordering(d, api, "mode", "Change a running topology's mode", func(t *control.Turn, o ModeOrder, note control.Note) error {
		return t.SetMode(o.Topology, o.Mode, note)
	})
}
