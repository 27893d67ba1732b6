package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/sirupsen/logrus"

	"stormbridge/agent/copyfile"
	"stormbridge/internal/tokenfile"
	"stormbridge/nimbusclient"
)

// peer is one task's copy at another agent, in one epoch.
type peer struct {
	*keeper
	host, address string
	epoch         uint64
	// at is where the copy is known to be, or nil.
	at *copyfile.Position
	// wasReplaced is set from when it is filled anew until the register has next been written.
	wasReplaced  bool
	failingSince time.Time
}

var errNoAgent = errors.New("its agent is not in ZooKeeper")

// find looks the address up, and sends no token to one that no agent wrote.
func (p *peer) find(token []byte) error {
	var presence nimbusclient.Presence
	switch revision, err := p.Registry.Read(nimbusclient.AgentsFolder, nimbusclient.AgentNode(p.host), &presence); {
	case err != nil:
		return err
	case revision == nimbusclient.Revision{}:
		return errNoAgent
	case presence.Host != p.host || !IsGenuine(token, presence):
		return errors.New("its agent has another token")
	}
	p.address = presence.Address
	return nil
}

// call allows for so many bytes to be sent or fetched. read may be nil.
func (p *peer) call(method, path string, query url.Values, body *copyfile.Reader, bytes int64, read func(*http.Response) error) error {
	const leastBytesPerSec = 4 << 20
	token, err := tokenfile.Read(p.TokenFile)
	if err == nil && p.address == "" {
		err = p.find(token)
	}
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(p.life, 5*p.Beat+time.Duration(bytes/leastBytesPerSec)*time.Second)
	defer cancel()
	query.Set("epoch", fmt.Sprint(p.epoch))
	request, err := http.NewRequestWithContext(ctx, method, nimbusclient.Security{CAFile: p.CAFile}.Scheme()+"://"+p.address+"/v1/copies/"+p.key+path+"?"+query.Encode(), nil)
	if err != nil {
		return err
	}
	if request.Header.Set("Authorization", "Bearer "+string(token)); body != nil && body.Bytes > 0 {
		reader, writer := io.Pipe()
		written := make(chan struct{})
		go func() {
			defer close(written)
			_, err := body.WriteTo(writer)
			p.noteDamage(err)
			writer.CloseWithError(err)
		}()
		defer func() { _ = reader.Close(); <-written }() // The file must outlast its last read.
		request.Body, request.ContentLength = reader, body.Bytes
	}
	response, err := p.client.Do(request)
	if unsent, ok := errors.AsType[*url.Error](err); ok {
		_ = p.find(token) // It may have moved. If ZooKeeper is down too, the address stands.
		return errors.New(unsent.Err.Error())
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(io.LimitReader(response.Body, 1000)) // The status is enough.
		return answered{strings.TrimSpace(string(text)), copyStatuses[response.StatusCode]}
	} else if read != nil {
		return read(response)
	}
	return nil
}

// answered is another agent's error, in its words.
type answered struct {
	text string
	kind error
}

func (a answered) Error() string { return a.text }
func (a answered) Unwrap() error { return a.kind }

// fence shuts earlier epochs out of the copy, and learns where it is.
func (p *peer) fence() (status copyfile.Status, err error) {
	p.at = nil
	err = p.call(http.MethodPost, "/fence", url.Values{}, nil, 0, func(response *http.Response) (err error) {
		var unread error
		status.Last, err = copyfile.ParsePosition(response.Header.Get(positionHeader))
		status.Bytes, unread = strconv.ParseInt(response.Header.Get(bytesHeader), 10, 64)
		return cmp.Or(err, unread)
	})
	if err == nil {
		p.at = &status.Last
	}
	return status, err
}

// fetch makes this agent's copy the same as the peer's.
func (p *peer) fetch(label []byte, bytes int64) error {
	return p.call(http.MethodGet, "", url.Values{}, nil, bytes, func(response *http.Response) error {
		return p.replace(p.epoch, label, response.ContentLength, response.Body)
	})
}

// push makes the peer's copy the same as this agent's is now: by the frames that it lacks, or else whole.
func (p *peer) push(label []byte) error {
	if p.at == nil {
		if _, err := p.fence(); err != nil && !errors.Is(err, copyfile.ErrAbsent) && !errors.Is(err, copyfile.ErrDamaged) {
			return err
		}
	}
	at, err := p.at, copyfile.ErrElsewhere
	var reader *copyfile.Reader
	if p.at = nil; at != nil {
		reader, err = p.copy.ReadAfter(*at)
	}
	method, path, query := http.MethodPost, "/frames", url.Values{"after": {fmt.Sprint(at)}}
	if errors.Is(err, copyfile.ErrElsewhere) {
		method, path, query = http.MethodPut, "", url.Values{"label": {string(label)}}
		reader, err = p.copy.Read()
	}
	if err != nil {
		return err
	}
	defer reader.Close()
	if at == nil || *at != reader.Last {
		p.wasReplaced = p.wasReplaced || method == http.MethodPut
		startedAt := time.Now()
		if err = p.call(method, path, query, reader, reader.Bytes, nil); err == nil && method == http.MethodPut && reader.Bytes > 1<<20 {
			p.Log.WithFields(logrus.Fields{"copy": p.key, "holder": p.host, "bytes": reader.Bytes, "ms": time.Since(startedAt).Milliseconds()}).Info("a whole copy is sent")
		}
	}
	if err == nil {
		p.at = &reader.Last
	}
	return err
}
