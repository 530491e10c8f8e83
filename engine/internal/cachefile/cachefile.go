// Package cachefile writes files that only save time.
package cachefile

import (
	"errors"
	"os"
	"path/filepath"
)

// Keep writes parts, one after another, to a file that no reader sees half
// written. It fails in silence, since a miss is all that this costs.
func Keep(path string, parts ...[]byte) {
	dir := filepath.Dir(path)
	if os.MkdirAll(dir, 0o700) != nil {
		return
	}
	file, err := os.CreateTemp(dir, "pending-")
	if err != nil {
		return
	}
	for _, part := range parts {
		if _, err = file.Write(part); err != nil {
			break
		}
	}
	if errors.Join(err, file.Close()) != nil || os.Rename(file.Name(), path) != nil {
		_ = os.Remove(file.Name())
	}
}
