//go:build linux

package main

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// metrics holds Go benchmarks' figures, by name and then unit.
type metrics map[string]map[string]float64

func (b *bench) goBenchmarks(pkg, pattern, benchtime string) (metrics, error) {
	_, output, err := timed(b.command(b.root, []string{"CI=true"}, "go", "test", pkg, "-run", "^$", "-bench", pattern, "-benchtime", benchtime))
	if err != nil {
		return nil, err
	}
	found := metrics{}
	for _, line := range regexp.MustCompile(`(?m)^Benchmark(\S+?)(?:-\d+)?\s+\d+\s+(.*)$`).FindAllStringSubmatch(string(output), -1) {
		found[line[1]] = map[string]float64{}
		for pair := range slices.Chunk(strings.Fields(line[2]), 2) {
			if found[line[1]][pair[len(pair)-1]], err = strconv.ParseFloat(pair[0], 64); err != nil {
				return nil, err
			}
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("%s has no benchmark like %s", pkg, pattern)
	}
	return found, nil
}

func (m metrics) seconds(name string) float64 { return m[name]["ns/op"] / 1e9 }

func measureParts(b *bench, f *findings) error {
	f.Columns = []column{{"Time", seconds}}
	meter, err := b.goBenchmarks("./engine/meter", "Overhead", "20x")
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(meter)) {
		f.atMost(1.2, "Metered code, time over unmetered: "+strings.TrimPrefix(name, "Overhead/"), meter[name]["metered/plain"], 1)
	}

	box, err := b.goBenchmarks("./hostfns/sandbox", "True|Diff/^10*-files", "0.5s")
	if err != nil {
		return err
	}
	alone, started, later := box.seconds("True/bare-bwrap"), box.seconds("True/start-run-close"), box.seconds("True/later-command")
	few, many := box.seconds("Diff/1000-files"), box.seconds("Diff/10000-files")
	f.add("Bare bubblewrap runs `true`", alone)
	f.add("A sandbox starts, runs `true` and closes", started)
	f.add("A later command in the sandbox", later)
	f.add("A diff over 1,000 files", few)
	f.add("A diff over 10,000 files", many)
	f.atMost(2, "A new sandbox, time over bare bubblewrap's", started, alone)
	f.atMost(1, "A later command, time over a new sandbox's", later, started)
	f.atMost(12, "A diff over ten times the files, time", many, few)
	return nil
}

func measureCluster(b *bench, f *findings) error {
	f.Columns = []column{{"Time", seconds}}
	cluster, err := b.goBenchmarks("./cmd/wasmeval-cluster", "Scaling", "1x")
	if err != nil {
		return err
	}
	scaling := cluster["Scaling"]
	f.add("One worker", scaling["s/one-worker"])
	f.add("Three workers", scaling["s/three-workers"])
	f.atLeast(2.5, "Three workers, times faster than one", scaling["s/one-worker"], scaling["s/three-workers"])
	return nil
}
