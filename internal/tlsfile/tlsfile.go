// Package tlsfile makes TLS settings from PEM files.
package tlsfile

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/sirupsen/logrus"
	"golang.org/x/time/rate"
)

// Identity is this host's certificate and its key. They are read for each handshake, so they can be renewed without a restart.
type Identity struct{ CertFile, KeyFile string }

func (id Identity) load() (*tls.Certificate, error) {
	certificate, err := tls.LoadX509KeyPair(id.CertFile, id.KeyFile)
	if err != nil {
		return nil, fmt.Errorf("stormbridge.tls.cert.file and stormbridge.tls.key.file must name a certificate and its key, in PEM: %w", err)
	}
	return &certificate, nil
}

// Server fails now if the files would fail a handshake.
func (id Identity) Server() (*tls.Config, error) {
	_, err := id.load()
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return id.load() }}, err
}

// Client trusts only the authorities in a file, and shows its certificate, if it has one, to a server that asks.
func (id Identity) Client(caFile string) (*tls.Config, error) {
	authorities, err := os.ReadFile(caFile)
	if err != nil {
		return nil, fmt.Errorf("the certificate authority's file: %w", err)
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: x509.NewCertPool()}
	if !config.RootCAs.AppendCertsFromPEM(authorities) {
		return nil, fmt.Errorf("%s holds no certificate in PEM", caFile)
	} else if id.CertFile != "" {
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return id.load() }
	}
	return config, nil
}

// Transport uses no proxy, which would see tokens. With no file, it is for plain HTTP.
func Transport(caFile string) (transport *http.Transport, err error) {
	if transport = (&http.Transport{TLSHandshakeTimeout: 10 * time.Second}); caFile != "" {
		transport.TLSClientConfig, err = Identity{}.Client(caFile)
	}
	return transport, err
}

// ErrorLog is for an http.Server. It keeps a line a minute, since a caller with the wrong settings fails every handshake.
func ErrorLog(to logrus.FieldLogger) *log.Logger {
	return log.New(&sparing{to: to, often: rate.Sometimes{Interval: time.Minute}}, "", 0)
}

type sparing struct {
	to    logrus.FieldLogger
	often rate.Sometimes
}

func (s *sparing) Write(line []byte) (int, error) {
	s.often.Do(func() { s.to.WithField("error", strings.TrimSpace(string(line))).Warn("a connection failed") })
	return len(line), nil
}
