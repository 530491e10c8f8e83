//go:build linux

package main

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wasmeval/wasmeval/hostfns/testenv"
)

// The benchmark starts itself as the bare loop, and as an agent.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && roles[os.Args[1]] != nil {
		main()
		return
	}
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func smallBench(t *testing.T) *bench {
	o, err := parseOptions([]string{
		"-runners", "ts,bare", "-repeats", "1", "-shrink", "100", "-wasmeval", testenv.Binary(t), "-cache", testenv.Cache(t), "-work", t.TempDir(),
	})
	must(t, err)
	t.Chdir(testenv.Root(t))
	b, err := newBench(t.Context(), o)
	must(t, err)
	return b
}

func TestSectionsMeasure(t *testing.T) {
	testenv.Need(t, "node")
	b := smallBench(t)
	for _, test := range []struct {
		measure func(*bench, *findings) error
		rows    int
	}{{measureMany, 2}, {measureEdit, 1}, {measureAgents, len(agentKinds) + 2}} {
		var f findings
		must(t, test.measure(b, &f))
		if len(f.Rows) != test.rows || f.Rows[0].Values[0] <= 0 || len(f.Targets) != 0 {
			t.Errorf("want %d rows, and no ratios without peers:\n%s%v", test.rows, f.markdown(), f.Targets)
		}
	}
}

func TestARunnerThatChecksNothingIsRefused(t *testing.T) {
	b := smallBench(t)
	j, err := b.newJob(bare, b.workloadOf(10_000))
	must(t, err)
	must(t, os.WriteFile(filepath.Join(j.dir, casesFile), j.jsonLines(func(c testCase) any { return testCase{Prompt: c.Prompt} }), 0o666))
	if _, err := j.run(); err == nil || !strings.Contains(err.Error(), "100 cases passed with 100 requests, not 99 with 100") {
		t.Errorf("got %v", err)
	}
}

func TestPublishingReplacesOnlyTheFigures(t *testing.T) {
	var all results
	for _, key := range []string{"many", "one"} {
		f := &findings{Key: key, Title: key, Columns: runColumns[:3]}
		for _, r := range runners {
			f.add(r.name, 1.5, 0.02, 64e6)
		}
		f.atLeast(10, "faster", 9, 1)
		all.put(f)
	}
	page, chart := filepath.Join(t.TempDir(), "page.md"), filepath.Join(t.TempDir(), "chart.svg")
	must(t, os.WriteFile(page, []byte("above\n"+startMarker+"stale\n"+endMarker+"below\n"), 0o666))
	must(t, all.publish(page, chart))

	written, err := os.ReadFile(page)
	must(t, err)
	text := strings.Join(strings.Fields(string(written)), " ")
	for _, want := range []string{"above <!--", "| evalite | 1.50 s | 20 ms | 64 MB |", "| faster | ≥ 10 | 9.00 | **missed** |", "--> below"} {
		if !strings.Contains(text, want) || strings.Contains(text, "stale") {
			t.Errorf("want %q in:\n%s", want, written)
		}
	}
	picture, err := os.ReadFile(chart)
	must(t, err)
	var svg struct {
		Bars []struct{} `xml:"rect"`
	}
	if must(t, xml.Unmarshal(picture, &svg)); len(svg.Bars) != 1+6*len(panels) {
		t.Errorf("%d rectangles", len(svg.Bars))
	}
}
