// Package tokenfile reads the files that hold tokens.
package tokenfile

import (
	"bytes"
	"fmt"
	"os"
	"regexp"

	"stormbridge/cluster"
)

var pattern = regexp.MustCompile(`^[!-~]{16,512}$`)

// Read is called for each request, so that a token can change without a restart.
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("the token's file: %w", err)
	}
	defer file.Close()
	text, err := cluster.ReadText(file, 1<<20)
	if token := bytes.TrimSpace(text); err == nil && pattern.Match(token) {
		return token, nil
	}
	return nil, fmt.Errorf("%s: want one line of 16 to 512 ASCII characters with no spaces, such as `openssl rand -hex 32` prints", path)
}
