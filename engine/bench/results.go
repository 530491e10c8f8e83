//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

type unit string

const (
	seconds   unit = "seconds"
	bytesUnit unit = "bytes"
)

type results struct {
	// Setting is the hardware and the versions.
	Setting  string      `json:"setting"`
	Sections []*findings `json:"sections"`
}

// findings are a section's table and targets.
type findings struct {
	Key     string   `json:"key"`
	Title   string   `json:"title"`
	Columns []column `json:"columns"`
	Rows    []row    `json:"rows"`
	Skipped []string `json:"skipped,omitempty"`
	Targets []target `json:"targets,omitempty"`
}

type column struct {
	Name string `json:"name"`
	Unit unit   `json:"unit"`
}

// row has 0 for a figure that does not apply.
type row struct {
	Name   string    `json:"name"`
	Values []float64 `json:"values"`
}

type target struct {
	Name  string  `json:"name"`
	Goal  string  `json:"goal"`
	Ratio float64 `json:"ratio"`
	Met   bool    `json:"met"`
}

func (f *findings) add(name string, values ...float64) { f.Rows = append(f.Rows, row{name, values}) }

// atLeast and atMost add no target if a figure is missing, as it is when no peer ran.
func (f *findings) atLeast(goal float64, name string, a, b float64) {
	if a > 0 && b > 0 {
		f.Targets = append(f.Targets, target{name, fmt.Sprint("≥ ", goal), a / b, a/b >= goal})
	}
}

func (f *findings) atMost(goal float64, name string, a, b float64) {
	if a > 0 && b > 0 {
		f.Targets = append(f.Targets, target{name, fmt.Sprint("≤ ", goal), a / b, a/b <= goal})
	}
}

func (r *results) section(key string) *findings {
	for _, f := range r.Sections {
		if f.Key == key {
			return f
		}
	}
	return nil
}

func (r *results) put(f *findings) {
	if old := r.section(f.Key); old != nil {
		*old = *f
	} else {
		r.Sections = append(r.Sections, f)
	}
	order := keysOf(sections, func(s section) string { return s.key })
	slices.SortFunc(r.Sections, func(a, b *findings) int { return slices.Index(order, a.Key) - slices.Index(order, b.Key) })
}

func (r *results) read(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, r)
}

func (r *results) write(path string) error {
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(data, '\n'), 0o666)
}

func (b *bench) describe() string {
	var versions []string
	ask := func(name string, args ...string) {
		_, output, _ := timed(b.command(b.work, promptfoo.environ, args...))
		if version := regexp.MustCompile(`\d+\.\d+\.\d+`).Find(output); version != nil {
			versions = append(versions, name+" "+string(version))
		}
	}
	ask("Go", "go", "version")
	ask("Rust", "rustc", "--version")
	ask("Node", "node", "--version")
	ask("Python", filepath.Join(b.peers, "inspect/bin/python"), "--version")
	for _, r := range b.chosen() {
		if r.family == peer {
			ask(r.name, filepath.Join(b.peers, r.program), "--version")
		}
	}
	return fmt.Sprintf("%d cores of %s, %s of memory, Linux on %s; %s.", runtime.NumCPU(), procField("/proc/cpuinfo", "model name"),
		humanize.IBytes(uint64(procBytes("", "meminfo", "MemTotal:"))), runtime.GOARCH, strings.Join(versions, ", "))
}
