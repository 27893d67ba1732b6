package agent

import (
	"crypto/hmac"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"net/http"
	"strings"

	"stormbridge/internal/tokenfile"
	"stormbridge/nimbusclient"
)

var encoding = base64.RawURLEncoding

// signed gives some names, and a proof that only a holder of the token can make. BackupKeys.java does the same.
func signed(token []byte, purpose string, names ...string) string {
	parts := []string{purpose}
	for _, name := range names {
		parts = append(parts, encoding.EncodeToString([]byte(name)))
	}
	text := strings.Join(parts, ".")
	mac := hmac.New(sha256.New, token)
	mac.Write([]byte(text))
	return text + "." + encoding.EncodeToString(mac.Sum(nil))
}

// TopologyKey opens one topology's state, and no other's.
func TopologyKey(token []byte, owner, name string) string {
	return signed(token, "topology", owner, name)
}

func proof(token []byte, p nimbusclient.Presence) string {
	return signed(token, "agent", p.Host, p.Address)
}

// IsGenuine reports whether a presence was written by an agent that has this token.
func IsGenuine(token []byte, p nimbusclient.Presence) bool { return same(p.Proof, proof(token, p)) }

func same(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

var (
	errToken   = refusal{http.StatusUnauthorized, errors.New("the token is missing or wrong; stormbridge.agent.token.file must hold the same one for every agent")}
	errKey     = refusal{http.StatusUnauthorized, errors.New("the topology's key is missing or wrong; stormbridge.agent.token.file must hold the same token for Nimbus and the agents")}
	errNoToken = refusal{http.StatusInternalServerError, errors.New("the agent cannot read its token; see its log")}
)

func (a *Agent) offered(r *http.Request) (token []byte, offered string, err error) {
	if token, err = tokenfile.Read(a.TokenFile); err != nil {
		return nil, "", errNoToken
	}
	return token, strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), nil
}

func (a *Agent) authoriseAgent(r *http.Request) error {
	token, offered, err := a.offered(r)
	if err == nil && !same(offered, string(token)) {
		return errToken
	}
	return err
}

// authoriseTopology takes the owner and the name from the key, so a caller cannot ask for another's.
func (a *Agent) authoriseTopology(r *http.Request) (task nimbusclient.Task, err error) {
	token, offered, err := a.offered(r)
	if err != nil {
		return task, err
	}
	if parts := strings.Split(offered, "."); len(parts) == 4 {
		owner, _ := encoding.DecodeString(parts[1]) // What is malformed then fails the comparison.
		name, _ := encoding.DecodeString(parts[2])
		if task.Owner, task.Topology = string(owner), string(name); same(offered, TopologyKey(token, task.Owner, task.Topology)) {
			return task, nil
		}
	}
	return nimbusclient.Task{}, errKey
}
