package bridge

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"stormbridge/cluster"
	"stormbridge/nimbusclient"
)

// FetchSnapshot asks a running daemon for its last round, with all that it has measured.
func FetchSnapshot(ctx context.Context, conf nimbusclient.Conf) (*cluster.Snapshot, error) {
	address := conf.DaemonURL.JoinPath("/v1/snapshot").String()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	if conf.TokenFile != "" {
		token, err := readToken(conf.TokenFile)
		if err != nil {
			return nil, err
		}
		request.Header.Set("Authorization", "Bearer "+string(token))
	}
	// A transport of its own uses no proxy, which would see the token.
	response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: time.Minute}).Do(request)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the daemon; check stormbridge.url: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(io.LimitReader(response.Body, 500)) // The status says enough without it.
		return nil, fmt.Errorf("%s: %s: %s", address, response.Status, strings.TrimSpace(string(text)))
	}
	return cluster.ReadSnapshot(address, response.Body)
}
