package bridge

import (
	"bytes"
	"net/http"
	"slices"

	"stormbridge/bridge/page"
	"stormbridge/insight"
)

const eventsOnAPage = 50

// servePage shows the cluster, or with ?topology= or ?host= one of those.
func (d *Daemon) servePage(w http.ResponseWriter, r *http.Request) {
	var text bytes.Buffer
	view, err := d.look()
	if err == nil {
		request := page.Request{View: view, Topology: r.FormValue("topology"), Host: r.FormValue("host"), Find: r.FormValue("find"), IsFile: r.FormValue("file") == "true"}
		_, request.Advice = d.advice.last()
		name := request.Topology + request.Host
		request.Events = d.history.last(eventsOnAPage, func(e insight.Event) bool {
			return name == "" || e.Subject() == name || slices.Contains(e.Hosts(), name)
		})
		err = page.Write(&text, request)
	}
	if err != nil {
		http.Error(w, err.Error(), statusOf(err))
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = text.WriteTo(w) // The browser has gone.
}
