package view_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wasmeval/wasmeval/engine/internal/runtest"
	"github.com/wasmeval/wasmeval/engine/stats"
	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/engine/view"
	"github.com/wasmeval/wasmeval/hostfns/record"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// get returns a response's status and body. A header called Host sets the request's host.
func get(t testing.TB, url string, headers ...string) (int, string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	runtest.Must(t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	runtest.Must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	runtest.Must(t, err)
	if policy := response.Header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("%s has the policy %q", url, policy)
	}
	return response.StatusCode, string(body)
}

type state struct {
	Summary *stats.Summary `json:"summary"`
	Problem string         `json:"problem"`
	Slots   []int          `json:"slots"`
}

// follow reads a run as the page does.
func follow(t testing.TB, url string) (all state) {
	t.Helper()
	for all.Summary == nil {
		var next state
		_, body := get(t, fmt.Sprint(url, "api/state?run=run&after=", len(all.Slots)))
		runtest.Must(t, wire.Unmarshal([]byte(body), &next))
		all = state{next.Summary, next.Problem, append(all.Slots, next.Slots...)}
	}
	return all
}

func TestOnlyItsOwnPagesAreAnswered(t *testing.T) {
	url := serve(t, only(runtest.Write(t, sums(1)).Dir))
	if !strings.HasPrefix(url, "http://127.0.0.1:") {
		t.Errorf("listening at %s", url)
	}
	for _, test := range []struct {
		path, header, value string
		want                int
	}{
		{"", "Host", "localhost:9", http.StatusOK},
		{"", "Host", "[::1]:9", http.StatusOK},
		{"", "Host", "rebound.test", http.StatusForbidden},
		{"api/runs", "Host", "localhost.rebound.test", http.StatusForbidden},
		{"api/runs", "Host", "127.0.0.1.rebound.test:80", http.StatusForbidden},
		{"", "Sec-Fetch-Site", "cross-site", http.StatusOK},
		{"api/runs", "Sec-Fetch-Site", "cross-site", http.StatusForbidden},
		{"api/runs", "Sec-Fetch-Site", "same-site", http.StatusForbidden},
		{"api/runs", "Sec-Fetch-Site", "same-origin", http.StatusOK},
	} {
		if status, _ := get(t, url+test.path, test.header, test.value); status != test.want {
			t.Errorf("%+v: status %d", test, status)
		}
	}
}

func TestRequestsReachOnlyListedRuns(t *testing.T) {
	listed, other := runtest.Write(t, support()), runtest.Write(t, sums(1))
	url := serve(t, only(listed.Dir, filepath.Join(t.TempDir(), "run")))
	for path, want := range map[string]string{
		"api/runs":                                     `{"key":"run-2","problem":`,
		"api/layout?run=" + other.Dir:                  "no run called",
		"api/source?run=run&path=run.json":             "null",
		"api/source?run=run&path=../run/run.json":      "null",
		"api/source?run=run&path=evals/refund.eval.ts": "defineEval",
		"api/attempt?run=run&slot=x":                   "no record",
	} {
		if _, body := get(t, url+path); !strings.Contains(body, want) {
			t.Errorf("%s gave %.200s, want %s", path, body, want)
		}
	}
}

func TestARetriedAttemptCountsOnce(t *testing.T) {
	run := runtest.Write(t, sums(10))
	url := serve(t, only(run.Dir))
	if counts := follow(t, url).Summary.Counts; counts != (record.Counts{Passed: 9, Failed: 1}) {
		t.Errorf("at first: %+v", counts)
	}
	writer, err := run.Append()
	runtest.Must(t, err)
	runtest.Must(t, writer.Append(&record.Attempt{Result: record.Result{ID: "sums/0000", Agent: "calculator", Outcome: record.Skipped, SkipReason: "again"}}))
	runtest.Must(t, writer.Close(""))
	for _, url := range []string{url, serve(t, only(run.Dir))} {
		if counts := follow(t, url).Summary.Counts; counts != (record.Counts{Passed: 9, Skipped: 1}) {
			t.Errorf("after a retry: %+v", counts)
		}
		if _, body := get(t, url+"api/attempt?run=run&slot=0"); !strings.Contains(body, "again") {
			t.Errorf("the old record: %s", body)
		}
	}
}

func TestAShardHasOnlyItsOwnRows(t *testing.T) {
	spec := sums(7)
	spec.Shard.Index, spec.Shard.Count, spec.Runs = 2, 3, 2
	url := serve(t, only(runtest.Write(t, spec).Dir))
	if slots := fmt.Sprint(follow(t, url).Slots); slots != "[0 1 2 3]" {
		t.Errorf("slots are %s", slots)
	}
	_, layout := get(t, url+"api/layout?run=run")
	_, attempt := get(t, url+"api/attempt?run=run&slot=3")
	if !strings.Contains(layout, `"ids":["sums/0001","sums/0004"]`) || !strings.Contains(attempt, `"id":"sums/0004","agent":"calculator","attempt":2`) {
		t.Errorf("%s\n%s", layout, attempt)
	}
}

func TestDamageIsShown(t *testing.T) {
	cut := func(run *store.Run) error {
		journal := filepath.Join(run.Dir, "journal.jsonl.zst")
		info, err := os.Stat(journal)
		runtest.Must(t, err)
		return os.Truncate(journal, info.Size()-10)
	}
	stray := func(run *store.Run) error {
		writer, err := run.Append()
		runtest.Must(t, err)
		runtest.Must(t, writer.Append(&record.Attempt{Result: record.Result{Seq: 1 << 30, Outcome: record.Passed}}))
		return writer.Close("")
	}
	for want, damage := range map[string]func(*store.Run) error{"records that were written": cut, "not in the run's plan": stray} {
		run := runtest.Write(t, sums(1000))
		runtest.Must(t, damage(run))
		if got := follow(t, serve(t, only(run.Dir))); !strings.Contains(got.Problem, want) || len(got.Slots) == 0 {
			t.Errorf("%d slots, and the problem %q; want %q", len(got.Slots), got.Problem, want)
		}
		if err := view.Export(t.Context(), &bytes.Buffer{}, []string{run.Dir}); err == nil {
			t.Errorf("exported a run whose journal has %s", want)
		}
	}
}

func TestExportReturnsWriteErrors(t *testing.T) {
	reader, closed := io.Pipe()
	reader.Close()
	if err := view.Export(t.Context(), closed, []string{runtest.Write(t, sums(1)).Dir}); err == nil {
		t.Error("no error")
	}
}

// BenchmarkOpen100k is the server's share of opening a large run, from its start to the summary.
func BenchmarkOpen100k(b *testing.B) {
	run := runtest.Write(b, sums(100_000))
	for b.Loop() {
		url := serve(b, only(run.Dir))
		get(b, url+"api/layout?run=run")
		if got := follow(b, url); len(got.Slots) != 100_000 || got.Summary.Counts.Failed != 10_000 {
			b.Fatalf("%d slots, %+v", len(got.Slots), got.Summary.Counts)
		}
	}
}
