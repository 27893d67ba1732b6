package bridge

import (
	"crypto/subtle"
	"errors"
	"net"
	"net/http"
	"strings"

	"stormbridge/bridge/page"
	"stormbridge/internal/tokenfile"
)

// authorise wants the token if there is one. Without one the daemon is on loopback, where the danger is a web
// page in the operator's browser: such a request has an Origin, or after DNS rebinding the page's own Host.
func (d *Daemon) authorise(r *http.Request) error {
	if d.conf.TokenFile == "" {
		host, _, _ := net.SplitHostPort(r.Host)
		if r.Header.Get("Origin") != "" || host != d.conf.DaemonURL.Hostname() && !isLoopback(host) {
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

// tokenFileHeader tells a caller on this machine where the operators' token is.
const tokenFileHeader = "Stormbridge-Token-File"

// forOperators guards the API, the pages and the metrics. Another site can have a browser call them, with any password
// that it remembers, so a write takes only a bearer token, and a read from another site must be a visit by the user.
func (d *Daemon) forOperators(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", page.Policy+"; frame-ancestors 'none'")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		err := d.authoriseOperator(r)
		if err == nil {
			next.ServeHTTP(w, r)
			return
		}
		if client, _, _ := net.SplitHostPort(r.RemoteAddr); statusOf(err) == http.StatusUnauthorized && isLoopback(client) {
			w.Header().Set(tokenFileHeader, d.operatorTokenFile)
		}
		if statusOf(err) == http.StatusUnauthorized && r.URL.Path == "/" {
			w.Header().Set("WWW-Authenticate", `Basic realm="stormbridge: any user, and the token as the password"`)
		}
		http.Error(w, toldOf(err), statusOf(err))
	})
}

func (d *Daemon) authoriseOperator(r *http.Request) error {
	isRead := r.Method == http.MethodGet || r.Method == http.MethodHead
	if site := r.Header.Get("Sec-Fetch-Site"); (site == "cross-site" || site == "same-site") && (r.URL.Path != "/" || r.Header.Get("Sec-Fetch-Dest") != "document") {
		return statusError{http.StatusForbidden, errors.New("another site may not call the daemon")}
	}
	if _, password, isBasic := r.BasicAuth(); isBasic && isRead {
		r.Header.Set("Authorization", "Bearer "+password)
	}
	err := checkToken(r, d.operatorTokenFile, "an order needs the one in "+operatorTokenName+", in the daemon's state folder; give --token-file")
	if err != nil && (isRead || d.conf.TokenFile != "") {
		return d.authorise(r)
	}
	return err
}

func checkToken(r *http.Request, tokenFile, advice string) error {
	token, err := tokenfile.Read(tokenFile)
	if err != nil {
		return privateError{"the daemon cannot read its token; see its log", err}
	}
	offered, isBearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if !isBearer || subtle.ConstantTimeCompare([]byte(offered), token) != 1 {
		return statusError{http.StatusUnauthorized, errors.New("the token is missing or wrong; " + advice)}
	}
	return nil
}
