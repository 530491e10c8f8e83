package remote

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/wasmeval/wasmeval/engine/pack"
)

const file = "\x00asm and the rest"

func fetch(t *testing.T, address string, options Options) (string, error) {
	source, err := Parse(address)
	if err != nil {
		return "", err
	}
	data, err := Fetch(t.Context(), source, options)
	return string(data), err
}

func TestAPinnedDownloadIsCachedAndCheckedOnEveryRead(t *testing.T) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		_, _ = w.Write([]byte(file))
	}))
	defer server.Close()
	var told [2]int64
	options := Options{CacheDir: t.TempDir(), Progress: func(done, total int64) { told = [2]int64{done, total} }}
	digest := pack.DigestOf([]byte(file))
	expect := func(pin string, wantRequests int64) {
		t.Helper()
		if got, err := fetch(t, server.URL+"/p.wasm"+pin, options); got != file || requests.Load() != wantRequests {
			t.Fatalf("got %q and %v after %d requests, want %d", got, err, requests.Load(), wantRequests)
		}
	}
	expect("", 1)
	expect("", 2)
	expect("#"+digest, 2)
	expect("#"+strings.ToUpper(strings.Replace(digest, ":", "=", 1)), 2)
	if err := os.WriteFile(options.cachePath(digest), []byte("damaged"), 0o600); err != nil {
		t.Fatal(err)
	}
	expect("#"+digest, 3)
	expect("#"+digest, 3)
	if size := int64(len(file)); told != [2]int64{size, size} {
		t.Errorf("the progress ended at %v", told)
	}
}

func TestRefusals(t *testing.T) {
	manifests := map[string]string{
		"image": `{"layers":[{"mediaType":"application/vnd.oci.image.layer.v1.tar+gzip"}]}`,
		"huge":  `{"layers":[{"mediaType":"application/wasm","size":9000000000,"digest":"` + pack.DigestOf(nil) + `"}]}`,
		"lying": `{"layers":[{"mediaType":"application/wasm","size":17,"digest":"` + pack.DigestOf(nil) + `"}]}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch tag, isManifest := strings.CutPrefix(r.URL.Path, "/v2/p/manifests/"); {
		case isManifest:
			w.Header().Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
			_, _ = w.Write([]byte(manifests[tag]))
			return
		case r.URL.Path == "/huge":
			w.Header().Set("Content-Length", strconv.Itoa(pack.MaxBytes+1))
		case r.URL.Path == "/short":
			w.Header().Set("Content-Length", "100")
		case r.URL.Path == "/loop":
			http.Redirect(w, r, "/loop?token=CANARY", http.StatusFound)
		}
		_, _ = w.Write([]byte(file))
	}))
	defer server.Close()
	repository := strings.Replace(server.URL, "http", "oci", 1) + "/p"
	for address, want := range map[string]string{
		server.URL + "/huge":                    "larger than the limit",
		server.URL + "/short":                   "unexpected EOF",
		server.URL + "/loop":                    "too many redirects",
		server.URL + "/p#" + pack.DigestOf(nil): "the download has the digest",
		server.URL + "/p#":                      "not a digest",
		server.URL + "/p#sha256:../../x":        "not a digest",
		"https://me:CANARY%zz@127.0.0.1/p":      "not a valid URL",
		repository + ":image":                   "not a Wasm artifact",
		repository + ":huge":                    "larger than the limit",
		repository + ":lying":                   "the download has the digest",
		repository + "@":                        "not a digest",
		repository + "/Upper":                   "invalid repository",
	} {
		if _, err := fetch(t, address, Options{}); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "CANARY") {
			t.Errorf("%s: got %v, want %q", address, err, want)
		}
	}
}

func TestHTTPSNeverRedirectsToHTTP(t *testing.T) {
	plain := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer plain.Close()
	secure := httptest.NewTLSServer(http.RedirectHandler(plain.URL, http.StatusFound))
	defer secure.Close()
	if _, err := fetch(t, secure.URL, Options{}); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("an unknown certificate gave %v", err)
	}
	client := newClient()
	client.Transport = secure.Client().Transport
	if _, err := client.Get(secure.URL); err == nil || !strings.Contains(err.Error(), "from https to plain http") {
		t.Errorf("got %v", err)
	}
}

var errWouldSend = errors.New("the request would be sent")

type sendsNothing struct{}

func (sendsNothing) RoundTrip(*http.Request) (*http.Response, error) { return nil, errWouldSend }

func TestPlainHTTPIsOnlyForLoopback(t *testing.T) {
	for address, allowed := range map[string]bool{
		"http://localhost:5000": true, "http://127.0.0.1": true, "http://[::1]:5000": true, "https://packs.invalid": true,
		"http://packs.invalid": false, "http://localhost.invalid": false, "http://127.0.0.1.invalid": false,
	} {
		if _, err := (secureOnly{sendsNothing{}}).RoundTrip(httptest.NewRequest(http.MethodGet, address, nil)); errors.Is(err, errWouldSend) != allowed {
			t.Errorf("%s: got %v", address, err)
		}
	}
}
