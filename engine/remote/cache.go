package remote

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/wasmeval/wasmeval/engine/pack"
)

func (o Options) cachePath(digest string) string {
	return filepath.Join(o.CacheDir, "downloads", strings.Replace(digest, ":", "-", 1))
}

// cached finds nothing in a file that no longer matches its name.
func (o Options) cached(digest string) (data []byte, found bool) {
	if o.CacheDir == "" || !isDigest(digest) {
		return nil, false
	}
	data, err := pack.Read(o.cachePath(digest))
	return data, err == nil && pack.DigestOf(data) == digest
}

// keep does what it can: a download is as good without a cache.
func (o Options) keep(digest string, data []byte) {
	path := o.cachePath(digest)
	if o.CacheDir == "" || os.MkdirAll(filepath.Dir(path), 0o700) != nil {
		return
	}
	file, err := os.CreateTemp(filepath.Dir(path), "pending-")
	if err != nil {
		return
	}
	_, err = file.Write(data)
	if errors.Join(err, file.Close()) != nil || os.Rename(file.Name(), path) != nil {
		_ = os.Remove(file.Name())
	}
}
