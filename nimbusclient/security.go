package nimbusclient

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/go-zookeeper/zk"
	"go.yaml.in/yaml/v3"

	"stormbridge/internal/tlsfile"
)

const simpleTransport = "org.apache.storm.security.auth.SimpleTransportPlugin"

// Security is how a cluster and our own ports are secured. Its zero value has none.
type Security struct {
	// CAFile switches TLS on between the shim, probes, agents, the daemon and the verbs. NimbusCAFile does so for Thrift.
	CAFile, NimbusCAFile string
	tlsfile.Identity

	nimbusTLSPort                                     int
	stormTransport, nimbusTransport                   string
	isNimbusTLSOnly, clientsUseTLS, zooKeeperNeedsTLS bool
	zooKeeperScheme                                   string
	// zooKeeperLogin is behind a pointer, so that printing a conf cannot show it.
	zooKeeperLogin *string
}

// set reports whether the key is one of these.
func (s *Security) set(key string, value *yaml.Node) (isKnown bool, err error) {
	if file := map[string]*string{
		"stormbridge.tls.ca.file": &s.CAFile, "stormbridge.tls.cert.file": &s.CertFile, "stormbridge.tls.key.file": &s.KeyFile, "stormbridge.nimbus.ca.file": &s.NimbusCAFile,
	}[key]; file != nil {
		return true, decode(value, file, "the path of a file")
	}
	switch key {
	case "storm.thrift.transport":
		return true, decode(value, &s.stormTransport, "a class name")
	case "nimbus.thrift.transport":
		return true, decode(value, &s.nimbusTransport, "a class name")
	case "nimbus.thrift.tls.port":
		return true, decode(value, &s.nimbusTLSPort, "a port, or 0")
	case "nimbus.thrift.tls.server.only":
		return true, decode(value, &s.isNimbusTLSOnly, "true or false")
	case "nimbus.thrift.client.use.tls":
		return true, decode(value, &s.clientsUseTLS, "true or false")
	case "storm.zookeeper.ssl.enable":
		return true, decode(value, &s.zooKeeperNeedsTLS, "true or false")
	case "storm.zookeeper.auth.scheme":
		return true, decode(value, &s.zooKeeperScheme, "a name")
	case "storm.zookeeper.auth.payload":
		s.zooKeeperLogin = new("")
		return true, decode(value, s.zooKeeperLogin, "USER:PASSWORD")
	}
	return false, nil
}

// Scheme is that of our own ports.
func (s Security) Scheme() string {
	if s.CAFile != "" {
		return "https"
	}
	return "http"
}

// ThriftObstacle says why these settings cannot call Nimbus, if so.
func (s Security) ThriftObstacle() error {
	const useTLS = "set nimbus.thrift.tls.port, and name the authority of Nimbus's certificate in stormbridge.nimbus.ca.file"
	switch transport := cmp.Or(s.nimbusTransport, s.stormTransport, simpleTransport); {
	case s.NimbusCAFile != "" && s.nimbusTLSPort > 0:
	case s.NimbusCAFile != "" || s.isNimbusTLSOnly || s.clientsUseTLS:
		return errors.New("to call Nimbus over TLS, " + useTLS)
	case transport != simpleTransport:
		return fmt.Errorf("the port of Nimbus needs SASL (%s), which stormbridge does not speak; for TLS beside it, %s", transport[strings.LastIndex(transport, ".")+1:], useTLS)
	}
	return nil
}

// nimbusTLS is nil for the plain port.
func (s Security) nimbusTLS() (*tls.Config, error) {
	if err := s.ThriftObstacle(); err != nil || s.NimbusCAFile == "" {
		return nil, err
	}
	return s.Client(s.NimbusCAFile)
}

// connection is a session with ZooKeeper, logged in as Storm's daemons are.
type connection struct {
	*zk.Conn
	// acl is that of the nodes that we make.
	acl        []zk.ACL
	endLogging context.CancelFunc
}

// connect goes on in the background, and connects again whenever it must.
func connect(conf Conf, timeout time.Duration, onEvent zk.EventCallback) (*connection, error) {
	conn, _, err := zk.Connect(addresses(conf.ZooKeeperServers, conf.ZooKeeperPort), timeout,
		zk.WithHostProvider(&hostRing{}), zk.WithLogger(silent{}), zk.WithMaxBufferSize(maxPayloadBytes), zk.WithEventCallback(onEvent))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	c := &connection{conn, zk.WorldACL(zk.PermAll), cancel}
	if conf.zooKeeperScheme != "digest" || conf.zooKeeperLogin == nil {
		return c, nil
	}
	// Once that has worked, the library repeats it in every session. Until then, no node can be made with this ACL.
	logIn := func() (struct{}, error) { return struct{}{}, conn.AddAuth("digest", []byte(*conf.zooKeeperLogin)) }
	if c.acl = zk.AuthACL(zk.PermAll); onEvent != nil {
		_, _ = logIn() // A session that is watched ends with its connection, and its first call says why.
	} else {
		go backoff.Retry(ctx, logIn, backoff.WithBackOff(backoff.NewConstantBackOff(time.Second/10)), backoff.WithMaxElapsedTime(0)) //nolint:errcheck // Only Close ends it.
	}
	return c, nil
}

func (c *connection) Close() {
	c.endLogging()
	c.Conn.Close()
}

// create makes the node's parents too. Clusters with other logins may share the topmost.
func (c *connection) create(nodePath string, data []byte, flags int32) error {
	acl := c.acl
	if path.Dir(nodePath) == "/" && c.isLoggedIn() {
		acl = slices.Concat(acl, zk.WorldACL(zk.PermCreate))
	}
	_, err := c.Create(nodePath, data, flags, acl)
	if errors.Is(err, zk.ErrNoNode) {
		if err = c.create(path.Dir(nodePath), nil, zk.FlagPersistent); err == nil || errors.Is(err, zk.ErrNodeExists) {
			_, err = c.Create(nodePath, data, flags, acl)
		}
	}
	return err
}

func (c *connection) isLoggedIn() bool { return c.acl[0].Scheme != "world" }

// guard sees to it that a root of ours is no more open than Storm's: there, any worker could write an order. It closes
// one that was made before ZooKeeper was secured.
func (c *connection) guard(conf Conf) error {
	stormPath := path.Join(conf.ZooKeeperRoot, topologiesFolder)
	if _, _, err := c.Children(stormPath); errors.Is(err, zk.ErrNoAuth) {
		return explain(err, stormPath)
	} else if !c.isLoggedIn() {
		return nil
	}
	acl, _, err := c.GetACL(conf.OwnRoot())
	if errors.Is(err, zk.ErrNoNode) {
		return c.create(conf.OwnRoot(), nil, zk.FlagPersistent)
	} else if err == nil && slices.ContainsFunc(acl, func(entry zk.ACL) bool { return entry.Scheme == "world" }) {
		if err = c.shut(conf.OwnRoot()); err == nil {
			_, _ = c.SetACL(path.Dir(conf.OwnRoot()), slices.Concat(c.acl, zk.WorldACL(zk.PermCreate)), -1) // Another cluster may have shut it.
		}
	}
	return err
}

// shut does the root last, so that a failure leaves it to be done again.
func (c *connection) shut(nodePath string) error {
	names, _, err := c.Children(nodePath)
	for _, name := range names {
		err = errors.Join(err, c.shut(path.Join(nodePath, name)))
	}
	if err == nil {
		_, err = c.SetACL(nodePath, c.acl, -1)
	}
	return err
}
