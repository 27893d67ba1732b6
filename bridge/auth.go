package bridge

import (
	"bytes"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"

	"stormbridge/cluster"
)

var tokenPattern = regexp.MustCompile(`^[!-~]{16,512}$`)

// readToken is called for each request, so that a token can change without a restart.
func readToken(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("the token's file: %w", err)
	}
	defer file.Close()
	text, err := cluster.ReadText(file, 1<<20)
	if token := bytes.TrimSpace(text); err == nil && tokenPattern.Match(token) {
		return token, nil
	}
	return nil, fmt.Errorf("%s: want one line of 16 to 512 ASCII characters with no spaces, such as `openssl rand -hex 32` prints", path)
}

// authorise wants the token if there is one. Without one the daemon is on loopback, where the danger is a web
// page in the operator's browser: such a request has an Origin, or after DNS rebinding the page's own Host.
func (d *Daemon) authorise(r *http.Request) error {
	if d.conf.TokenFile == "" {
		host, _, _ := net.SplitHostPort(r.Host)
		if r.Header.Get("Origin") != "" || host != "localhost" && host != d.conf.DaemonURL.Hostname() && !net.ParseIP(host).IsLoopback() {
			return statusError{http.StatusForbidden, errors.New("without a token, only programs on this machine may call, at a loopback address")}
		}
		return nil
	}
	// Either file may have changed since the start.
	if err := CheckTokensDiffer(d.conf.TokenFile, d.conf.ProbeTokenFile); err != nil {
		return statusError{http.StatusUnauthorized, errors.New("the probe's token is the same as the shim's, so neither is taken here")}
	}
	return checkToken(r, d.conf.TokenFile, "stormbridge.token.file must hold the same one for Nimbus and the daemon")
}

func checkToken(r *http.Request, tokenFile, advice string) error {
	token, err := readToken(tokenFile)
	if err != nil {
		return privateError{"the daemon cannot read its token; see its log", err}
	}
	offered, isBearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if !isBearer || subtle.ConstantTimeCompare([]byte(offered), token) != 1 {
		return statusError{http.StatusUnauthorized, errors.New("the token is missing or wrong; " + advice)}
	}
	return nil
}
