package doctor

import (
	"archive/zip"
	"context"
	"fmt"
	"io/fs"
	"regexp"
	"time"

	"github.com/cenkalti/backoff/v5"

	"stormbridge/nimbusclient"
)

// Versions are those of the parts that run.
type Versions struct {
	Daemon string `json:"daemon"`
	// Shim is empty until one has called.
	Shim string `json:"shim,omitempty"`
}

// Mismatch words what is wrong, if anything.
func (v Versions) Mismatch() error {
	if v.Shim != "" && v.Shim != v.Daemon {
		return fmt.Errorf("the daemon is %s, and the shim in Nimbus is %s; finish the upgrade by restarting the older one", v.Daemon, v.Shim)
	}
	return nil
}

// Self is what the examining binary knows.
type Self struct {
	Version string
	// AskDaemon calls the one that a conf names.
	AskDaemon func(context.Context, nimbusclient.Conf) (Versions, error)
}

var manifestVersion = regexp.MustCompile(`(?m)^Implementation-Version: (\S+)`)

func (e *examination) checkVersionOf(path string) {
	version := "of no known version"
	if jar, err := zip.OpenReader(path); err == nil {
		manifest, _ := fs.ReadFile(jar, "META-INF/MANIFEST.MF") // Without one, the version is not known.
		if found := manifestVersion.FindSubmatch(manifest); found != nil {
			version = string(found[1])
		}
		_ = jar.Close() // It was only read.
	}
	if version != e.Version {
		e.find("versions", Fault, "%s is %s, and this binary is %s; replace the older one", path, version, e.Version)
	}
}

func (e *examination) checkDaemon(ctx context.Context) {
	// systemctl returns before a daemon has opened its port.
	running, err := backoff.Retry(ctx, func() (Versions, error) { return e.AskDaemon(ctx, e.conf) },
		backoff.WithBackOff(backoff.NewConstantBackOff(time.Second/10)), backoff.WithMaxElapsedTime(2*time.Second))
	if err != nil {
		e.find("daemon", Fault, "it does not answer at %s, so every round would fall back; start or restart `stormbridge serve`: %v", e.conf.DaemonURL, err)
		return
	}
	switch e.find("daemon", OK, "it answers at %s", e.conf.DaemonURL); {
	case running.Daemon != e.Version:
		e.find("versions", Fault, "the running daemon is %s, and this binary is %s; restart the daemon", running.Daemon, e.Version)
	case running.Mismatch() != nil: // A restart of Nimbus is the cure, so this must not forbid one.
		e.find("versions", Warning, "%v", running.Mismatch())
	}
}
