//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// A watcher takes a save that comes sooner for part of the run before.
const pauseBetweenSaves = 100 * time.Millisecond

var evalFiles = map[*runner]string{typescript: "case.eval.ts", golang: "main.go", rust: "src/lib.rs"}

func measureEdit(b *bench, f *findings) error {
	f.Columns = []column{{"Fresh process", seconds}, {"`--watch`", seconds}}
	for _, r := range b.chosen() {
		if evalFiles[r] == "" {
			continue
		}
		j, err := b.measure(r, b.oneCase())
		if err != nil {
			return err
		}
		fresh, err := b.repeat(func() (sample, error) {
			if err := j.edit(); err != nil {
				return sample{}, err
			}
			return j.run()
		})
		if err != nil {
			return err
		}
		watched, err := j.watch()
		if err != nil {
			return err
		}
		f.add(r.name, fresh.wall, watched.wall)
		if r == typescript {
			f.atLeast(3, "Save to verdict, times faster than the fastest peer's one case: fresh process", b.bestPeer(j.workload).wall, fresh.wall)
			f.atLeast(3, "Save to verdict, times faster than the fastest peer's one case: `--watch`", b.bestPeer(j.workload).wall, watched.wall)
		}
	}
	return nil
}

// edit changes a check in a way that no cache has seen.
func (j *job) edit() error {
	file := evalFiles[j.runner]
	source, err := os.ReadFile(filepath.Join(sourceDir, j.runner.source, file))
	if err != nil {
		return err
	}
	edited := strings.Replace(string(source), "sorry", fmt.Sprint("sorry ", time.Now().UnixNano()), 1)
	return os.WriteFile(filepath.Join(j.dir, file), []byte(edited), 0o666)
}

func (j *job) watch() (sample, error) {
	server, err := j.startMock()
	if err != nil {
		return sample{}, err
	}
	defer server.Close()
	output, stop, err := serve(j.command(append(j.runner.args(j), "--watch")...))
	if err != nil {
		return sample{}, err
	}
	defer stop()
	summaries := json.NewDecoder(output)
	awaitVerdict := func() error {
		// A build that fails prints no summary.
		defer time.AfterFunc(time.Minute, stop).Stop()
		var summary runSummary
		err := summaries.Decode(&summary)
		if requests := server.requests.Swap(0); err != nil || summary.Counts.Passed != 1 || requests != 1 {
			return fmt.Errorf("watching %s gave %+v with %d requests (%w)", j.runner.name, summary.Counts, requests, err)
		}
		return nil
	}
	if err := awaitVerdict(); err != nil {
		return sample{}, err
	}
	return j.repeat(func() (sample, error) {
		time.Sleep(pauseBetweenSaves)
		saved := time.Now()
		err := j.edit()
		if err == nil {
			err = awaitVerdict()
		}
		return sample{wall: time.Since(saved).Seconds()}, err
	})
}
