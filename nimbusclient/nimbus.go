package nimbusclient

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/thrift/lib/go/thrift"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"stormbridge/nimbusclient/internal/stormthrift"
)

const (
	connectTimeout = 3 * time.Second
	callTimeout    = 20 * time.Second
	// maxReplyBytes is far above Thrift's default, since a graph comes with all of its serialised objects.
	maxReplyBytes = 512 << 20
)

// ErrNotAlive means that the topology was killed while it was being read.
var ErrNotAlive = errors.New("the topology is not alive")

// Nimbus is a connection to the leader, for one piece of work. Dialling afresh for each follows every
// restart and change of leader. It is not safe for concurrent use.
type Nimbus struct {
	Address string
	client  *stormthrift.NimbusClient
	close   func()
}

// DialLeader asks each Nimbus in turn who leads: the seeds, and then those in the state, which may be nil.
func DialLeader(ctx context.Context, conf Conf, state *State) (*Nimbus, error) {
	secured, err := conf.nimbusTLS()
	if err != nil {
		return nil, err
	}
	d, portKey := dialler{secured, conf.nimbusTLSPort}, "nimbus.thrift.port"
	candidates := addresses(conf.NimbusSeeds, conf.NimbusPort)
	if state != nil {
		candidates = append(candidates, slices.Sorted(maps.Values(state.Nimbuses))...)
	}
	var faults, tried []string
	for _, address := range candidates {
		if host, _, _ := net.SplitHostPort(address); secured != nil {
			address, portKey = net.JoinHostPort(host, strconv.Itoa(d.tlsPort)), "nimbus.thrift.tls.port"
		}
		if slices.Contains(tried, address) {
			continue
		}
		leader, err := d.dialLeaderThrough(ctx, address)
		if err == nil {
			return leader, nil
		}
		faults, tried = append(faults, err.Error()), append(tried, address)
	}
	return nil, fmt.Errorf("no Nimbus leader found; check nimbus.seeds and %s: %s", portKey, strings.Join(faults, "; "))
}

// dialler calls the plain port unless it has TLS settings.
type dialler struct {
	tls     *tls.Config
	tlsPort int
}

func (d dialler) dialLeaderThrough(ctx context.Context, address string) (*Nimbus, error) {
	asked, err := d.dial(ctx, address)
	if err != nil {
		return nil, err
	}
	leader, err := asked.client.GetLeader(ctx)
	if err == nil && d.tls != nil {
		leader.Port = cmp.Or(leader.TLSPort, int32(d.tlsPort))
	}
	if err == nil && thriftAddress(leader) == address {
		return asked, nil
	}
	asked.Close()
	if err != nil {
		return nil, asked.fault("getLeader", err)
	}
	return d.dial(ctx, thriftAddress(leader))
}

func (d dialler) dial(ctx context.Context, address string) (*Nimbus, error) {
	plain := &net.Dialer{Timeout: connectTimeout}
	dial := plain.DialContext
	if d.tls != nil {
		dial = (&tls.Dialer{NetDialer: plain, Config: d.tls}).DialContext
	}
	conn, err := dial(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	config := &thrift.TConfiguration{SocketTimeout: callTimeout, MaxFrameSize: maxReplyBytes, MaxMessageSize: maxReplyBytes}
	var transport thrift.TTransport = thrift.NewTFramedTransportConf(thrift.NewTSocketFromConnConf(conn, config), config)
	if d.tls != nil { // That port has no frames.
		transport = thrift.NewTBufferedTransport(thrift.NewTSSLSocketFromConnConf(conn, config), 64<<10)
	}
	protocol := thrift.NewTBinaryProtocolConf(transport, config)
	stopWaiting := context.AfterFunc(ctx, func() { _ = conn.Close() }) // Thrift does not watch the context itself.
	return &Nimbus{
		Address: address,
		client:  stormthrift.NewNimbusClient(thrift.NewTStandardClient(protocol, protocol)),
		close:   func() { stopWaiting(); _ = conn.Close() },
	}, nil
}

// SetActive starts or stops a topology's spouts.
func (n *Nimbus) SetActive(ctx context.Context, topologyName string, isActive bool) error {
	call, name := n.client.Deactivate, "deactivate"
	if isActive {
		call, name = n.client.Activate, "activate"
	}
	if err := call(ctx, topologyName); err != nil {
		return n.fault(name, err)
	}
	return nil
}

// Scheduler names the one that Nimbus runs, or that it has stormbridge replace, as stormbridge.replaces does.
func (n *Nimbus) Scheduler(ctx context.Context) (string, error) {
	conf, err := n.conf(ctx)
	if err != nil {
		return "", err
	}
	return schedulerOf(conf)
}

func (n *Nimbus) conf(ctx context.Context) (conf map[string]any, err error) {
	text, err := n.client.GetNimbusConf(ctx)
	if err == nil {
		conf, err = parseConf(text)
	}
	if err != nil {
		return nil, n.fault("getNimbusConf", err)
	}
	return conf, nil
}

// Close ends the connection.
func (n *Nimbus) Close() { n.close() }

func (n *Nimbus) fault(call string, err error) error {
	if _, gone := errors.AsType[*stormthrift.NotAliveException](err); gone {
		err = ErrNotAlive
	} else if denied, ok := errors.AsType[*stormthrift.AuthorizationException](err); ok {
		err = errors.New("not authorised: " + denied.Msg)
	}
	return fmt.Errorf("%s on Nimbus %s: %w", call, n.Address, err)
}

// parseConf reads a conf as Storm sends it. Its error says nothing of the text, which holds passwords.
func parseConf(text string) (map[string]any, error) {
	conf := map[string]any{}
	if text != "" && json.Unmarshal([]byte(text), &conf, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) != nil {
		return nil, errors.New("its conf is not valid JSON")
	}
	return conf, nil
}
