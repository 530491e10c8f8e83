package remote

import (
	"path/filepath"
	"strings"

	"github.com/wasmeval/wasmeval/engine/internal/cachefile"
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

func (o Options) keep(digest string, data []byte) {
	if o.CacheDir != "" {
		cachefile.Keep(o.cachePath(digest), data)
	}
}
