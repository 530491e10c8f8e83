// Package remote fetches packs from https URLs and OCI registries, and pushes them to registries.
package remote

import (
	"context"
	"io"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/hostfns/fault"
)

const ociScheme = "oci"

// Options says how to transfer packs.
type Options struct {
	// CacheDir keeps downloads by their content. If empty, nothing is kept.
	CacheDir string
	// Progress, if set, is told how much of a download has come. Total is -1 until it is known.
	Progress func(done, total int64)
}

// Source is where a pack is published.
type Source struct {
	url *url.URL
	// pin is the digest that the source must have, or "".
	pin string
}

// Handles reports whether text is meant as a Source.
func Handles(text string) bool {
	scheme, _, found := strings.Cut(strings.ToLower(text), "://")
	return found && (scheme == ociScheme || scheme == "https" || scheme == "http")
}

// Parse reads oci://REGISTRY/REPOSITORY[:TAG][@DIGEST] or https://…[#DIGEST].
func Parse(text string) (Source, error) {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Host == "" || !Handles(text) {
		// The text is left out, as there is no telling which part of it is a password.
		return Source{}, fault.New(fault.Usage, "the pack's address is not a valid URL").
			WithHint("give oci://REGISTRY/REPOSITORY:TAG or https://HOST/PATH")
	}
	source, pinned := Source{url: parsed}, strings.Contains(text, "#")
	if parsed.Scheme == ociScheme {
		if parsed.User != nil || parsed.RawQuery != "" || pinned {
			return Source{}, fault.New(fault.Usage, "an oci:// address takes no credentials, query or fragment").
				WithHint("sign in with `docker login %s`, and pin a digest with @sha256:HEX", parsed.Host)
		}
		parsed.Path, source.pin, pinned = strings.Cut(parsed.Path, "@")
	} else {
		source.pin, parsed.Fragment = strings.Replace(parsed.Fragment, "=", ":", 1), ""
	}
	if source.pin = strings.ToLower(source.pin); pinned && !isDigest(source.pin) {
		return Source{}, fault.New(fault.Usage, "%s is pinned to something that is not a digest", source).
			WithHint("give sha256: and 64 hexadecimal digits, as `wasmeval inspect` prints them")
	}
	return source, nil
}

func isDigest(text string) bool {
	matched, _ := regexp.MatchString(`^sha256:[0-9a-f]{64}$`, text)
	return matched
}

// String leaves out the pin, and the user and the query, which may hold credentials.
func (s Source) String() string {
	return (&url.URL{Scheme: s.url.Scheme, Host: s.url.Host, Path: s.url.Path}).String()
}

// Pinned is String with a digest.
func (s Source) Pinned(digest string) string {
	if s.url.Scheme == ociScheme {
		return s.String() + "@" + digest
	}
	return s.String() + "#" + digest
}

// Name is the last part of the source's path, without a tag.
func (s Source) Name() string {
	name, _, _ := strings.Cut(path.Base(s.url.Path), ":")
	return name
}

// Fetch returns the file at a source. If the source is pinned and the file is
// in the cache, it makes no request.
func Fetch(ctx context.Context, source Source, options Options) ([]byte, error) {
	fetch := fetchURL
	if source.url.Scheme == ociScheme {
		fetch = fetchArtifact
	}
	data, err := fetch(ctx, source, options)
	return data, explain(source, err)
}

// receive reads a download of the given size, or of -1, and caches it. A digest of "" accepts any content.
func (o Options) receive(body io.Reader, size int64, digest string) ([]byte, error) {
	if err := pack.CheckSize(size); err != nil {
		return nil, err
	}
	if o.Progress != nil {
		body = io.TeeReader(body, &progress{tell: o.Progress, total: size})
	}
	data, err := io.ReadAll(io.LimitReader(body, pack.MaxBytes+1))
	if err == nil {
		err = pack.CheckSize(int64(len(data)))
	}
	if err != nil {
		return nil, err
	}
	got := pack.DigestOf(data)
	if digest != "" && got != digest {
		return nil, fault.New(fault.Denied, "the download has the digest %s, not %s", got, digest).
			WithHint("it is not the file that was pinned or published; ask its author")
	}
	o.keep(got, data)
	return data, nil
}

type progress struct {
	tell        func(done, total int64)
	done, total int64
}

func (p *progress) Write(data []byte) (int, error) {
	p.done += int64(len(data))
	p.tell(p.done, p.total)
	return len(data), nil
}
