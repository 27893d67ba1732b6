package bridge

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"stormbridge/bridge/profiles"
	"stormbridge/internal/tokenfile"
)

// operatorTokenName is that of the file, in the state folder, whose token lets its reader give orders.
const operatorTokenName = "operator-token"

// OpenStateDir has the daemon keep its profiles, history and decisions in a folder that exists, and makes the
// operators' token there if there is none. The version is written into decisions.
func (d *Daemon) OpenStateDir(folder, version string) (io.Closer, error) {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	d.operatorTokenFile = filepath.Join(folder, operatorTokenName)
	if _, err = os.Stat(d.operatorTokenFile); errors.Is(err, fs.ErrNotExist) {
		err = renameio.WriteFile(d.operatorTokenFile, []byte(rand.Text()+"\n"), 0o600)
	} else if err == nil {
		_, err = tokenfile.Read(d.operatorTokenFile)
	}
	if err != nil {
		return nil, err
	}
	d.decisions.stateDir, d.decisions.version = folder, version
	d.versions.Daemon = version
	d.OpenProfiles(filepath.Join(folder, profiles.FileName))
	return d.history.open(folder), nil
}
