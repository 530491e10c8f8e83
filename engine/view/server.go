// Package view shows runs in a browser, from a local server or a single file.
// It only reads run folders, and never runs or contacts anything that they name.
package view

import (
	"context"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

const mostPreviews = 1000

// Server is the viewer, listening on the loopback interface.
type Server struct {
	listener net.Listener
	http     http.Server
}

// Listen takes a port, or any free one for 0.
func Listen(runs Runs, port int) (*Server, error) {
	bundled, err := bundledPage()
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return nil, fault.New(fault.Usage, "the viewer cannot use port %d: %w", port, err).WithHint("choose another with --port, or let --port 0 find one")
	}
	handler := guard(bundled.policy("'self'"), routes(bundled, newCatalog(runs)))
	return &Server{listener, http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}}, nil
}

// URL is the address to open.
func (s *Server) URL() string { return "http://" + s.listener.Addr().String() + "/" }

// Serve answers requests until ctx ends.
func (s *Server) Serve(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { s.http.Close() })()
	if err := s.http.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// guard keeps other sites out. One could point its own name at 127.0.0.1, so
// the name is checked; the port is not, so that a tunnel works.
func guard(policy string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy+"; frame-ancestors 'none'")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		local := slices.Contains([]string{"127.0.0.1", "localhost", "::1"}, (&url.URL{Host: r.Host}).Hostname())
		ownRequest := r.URL.Path == "/" || slices.Contains([]string{"", "none", "same-origin"}, r.Header.Get("Sec-Fetch-Site"))
		if !local || !ownRequest {
			http.Error(w, "The viewer answers only its own pages, at 127.0.0.1 or localhost.", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func routes(bundled page, runs *catalog) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = io.WriteString(w, bundled.opening("'self'")+bundled.closing())
	})
	mux.Handle("GET /api/runs", endpoint(func(*http.Request) (any, error) { return runs.runs() }))
	ofRun := func(name string, answer func(*index, *http.Request) (any, error)) {
		mux.Handle("GET /api/"+name, endpoint(func(r *http.Request) (any, error) {
			x, err := runs.open(r.FormValue("run"))
			if err != nil {
				return nil, err
			}
			return answer(x, r)
		}))
	}
	ofRun("layout", func(x *index, _ *http.Request) (any, error) { return x.layout() })
	ofRun("summary", func(x *index, _ *http.Request) (any, error) { return x.wholeState(math.MaxInt) })
	ofRun("state", func(x *index, r *http.Request) (any, error) { return x.state(number(r.FormValue("after"))) })
	ofRun("attempt", func(x *index, r *http.Request) (any, error) { return x.detail(number(r.FormValue("slot"))) })
	ofRun("source", func(x *index, r *http.Request) (any, error) { return x.source(r.FormValue("path")) })
	ofRun("search", func(x *index, r *http.Request) (any, error) { return x.search(r.Context(), r.FormValue("q")) })
	ofRun("previews", func(x *index, r *http.Request) (any, error) {
		var slots []int
		for _, slot := range r.Form["slot"] {
			slots = append(slots, number(slot))
		}
		return x.previews(slots[:min(len(slots), mostPreviews)])
	})
	return mux
}

// number is -1, which is no slot, for text that is not a number.
func number(text string) int {
	n, err := strconv.Atoi(text)
	if err != nil {
		return -1
	}
	return n
}

// endpoint answers with JSON, or with an error as plain text.
type endpoint func(*http.Request) (any, error)

func (e endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	value, err := e(r)
	var data []byte
	if err == nil {
		data, err = wire.Marshal(value)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(data)
}
