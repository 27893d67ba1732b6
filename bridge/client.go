package bridge

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"stormbridge/bridge/doctor"
	"stormbridge/cluster"
	"stormbridge/insight"
	"stormbridge/internal/tlsfile"
	"stormbridge/internal/tokenfile"
	"stormbridge/nimbusclient"
)

// Client calls a running daemon, at the conf's URL and with its token, if it names one.
type Client struct{ Conf nimbusclient.Conf }

// CallError is the daemon's answer to a call that it did not carry out.
type CallError struct {
	Status int
	Text   string
}

func (e CallError) Error() string { return e.Text }

// Get gives the body of a read.
func (c Client) Get(ctx context.Context, pathAndQuery string) ([]byte, error) {
	return c.call(ctx, http.MethodGet, pathAndQuery, nil, c.Conf.TokenFile)
}

// Post gives the body of the answer to an order.
func (c Client) Post(ctx context.Context, path string, order any) ([]byte, error) {
	return c.call(ctx, http.MethodPost, path, insight.Encoded(order), c.Conf.TokenFile)
}

// Versions are the daemon's, and that of the shim that last called it.
func (c Client) Versions(ctx context.Context) (versions doctor.Versions, err error) {
	text, err := c.Get(ctx, "/v1/versions")
	if err == nil {
		err = json.Unmarshal(text, &versions)
	}
	return versions, err
}

// Snapshot is the daemon's last round, with all that it has measured.
func (c Client) Snapshot(ctx context.Context) (*cluster.Snapshot, error) {
	text, err := c.Get(ctx, "/v1/snapshot")
	if err != nil {
		return nil, err
	}
	return cluster.ReadSnapshot("the daemon's snapshot", bytes.NewReader(text))
}

func (c Client) call(ctx context.Context, method, pathAndQuery string, body []byte, tokenFile string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.Conf.DaemonURL.String()+pathAndQuery, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if request.Header.Set("Content-Type", "application/json"); tokenFile != "" {
		token, err := tokenfile.Read(tokenFile)
		if err != nil {
			return nil, fmt.Errorf("%w; run as a user who can read it, or give --token-file", err)
		}
		request.Header.Set("Authorization", "Bearer "+string(token))
	}
	transport, err := tlsfile.Transport(c.Conf.CAFile)
	if err != nil {
		return nil, err
	}
	transport.DisableKeepAlives = true
	response, err := (&http.Client{Transport: transport, Timeout: 10 * time.Minute}).Do(request)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the daemon; check stormbridge.url: %w", err)
	}
	defer response.Body.Close()
	if named := response.Header.Get(tokenFileHeader); tokenFile == "" && filepath.Base(named) == operatorTokenName && isLoopback(c.Conf.DaemonURL.Hostname()) {
		return c.call(ctx, method, pathAndQuery, body, named) // Whoever listens there can make us read no file of another name.
	}
	text, err := io.ReadAll(io.LimitReader(response.Body, 2*cluster.MaxSnapshotBytes))
	if err != nil || response.StatusCode == http.StatusOK {
		return text, err
	}
	var problem struct {
		Detail string `json:"detail"`
		Errors []struct {
			Message  string `json:"message"`
			Location string `json:"location"`
		} `json:"errors"`
	}
	_ = json.Unmarshal(text, &problem) // Some answers are plain text.
	for _, fault := range problem.Errors {
		problem.Detail += "; " + fault.Location + ": " + fault.Message
	}
	return nil, CallError{response.StatusCode, cmp.Or(problem.Detail, strings.TrimSpace(string(text[:min(len(text), 500)])), response.Status)}
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }
