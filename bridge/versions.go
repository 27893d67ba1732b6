package bridge

import (
	"cmp"
	"net/http"

	"stormbridge/bridge/doctor"
)

func (d *Daemon) noteShimVersion(r *http.Request) {
	const longest = 100
	version := cmp.Or(r.Header.Get("Stormbridge-Version"), "unknown")
	version = version[:min(len(version), longest)]
	d.mu.Lock()
	isNew := d.versions.Shim != version
	d.versions.Shim = version
	mismatch := d.versions.Mismatch()
	d.mu.Unlock()
	if isNew && mismatch != nil {
		d.log.WithError(mismatch).Warn("the versions differ")
	}
}

func (d *Daemon) runningVersions() doctor.Versions {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.versions
}
