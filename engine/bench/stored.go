//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

func measureStored(b *bench, f *findings) error {
	f.Columns = []column{{"Time", seconds}, {"The run took", seconds}}
	for _, r := range b.chosen() {
		if r.family != ours {
			continue
		}
		j, err := b.measure(r, b.workloadOf(10_000))
		if err != nil {
			return err
		}
		replay, err := b.repeat(func() (sample, error) {
			taken, _, err := timed(j.command(b.binary, "replay", j.lastRun))
			return taken, err
		})
		if err != nil {
			return err
		}
		f.add("Replay 10,000 attempts: "+r.name, replay.wall, j.warm.wall)
		f.atMost(1, "Replay, time over the live run's: "+r.name, replay.wall, j.warm.wall)
	}

	j, err := b.measure(typescript, b.workloadOf(100_000))
	if err != nil {
		return err
	}
	opening, err := b.repeat(j.view)
	f.add("Open 100,000 attempts in the viewer, in Chromium", opening.wall, j.warm.wall)
	f.atLeast(5, "Opening 100,000 attempts in the viewer, times faster than running them", j.warm.wall, opening.wall)
	return err
}

// view counts the server's start, and the page's load until it shows the whole run's passes, but not the browser's start.
func (j *job) view() (sample, error) {
	started := time.Now()
	output, stop, err := serve(j.command(j.binary, "view", j.lastRun, "--no-open", "--port", "0"))
	if err != nil {
		return sample{}, err
	}
	defer stop()
	greeting, err := output.ReadString('\n')
	if err != nil {
		return sample{}, fmt.Errorf("starting the viewer: %w", err)
	}
	listening := time.Since(started)
	url := regexp.MustCompile(`http://\S+`).FindString(greeting)
	_, printed, err := timed(j.command("node", filepath.Join(j.root, sourceDir, "open.cjs"), url, humanize.Comma(int64(j.passing()))))
	if err != nil {
		return sample{}, err
	}
	milliseconds, err := number(printed)
	return sample{wall: listening.Seconds() + float64(milliseconds)/1000}, err
}

// In commands, RUN is a finished run, PACK its pack, SHARD1 and SHARD2 its halves, KEY a signing key, and NEW a path that does not exist.
var commands = []struct {
	line string
	// cached commands use wasmeval's cache, so they can be cold.
	cached bool
}{
	{"--version", false},
	{"init NEW", false},
	{"trust .", false},
	{"doctor --agent echo", false},
	{"build . -o NEW.wasm", true},
	{"list .", true},
	{"inspect PACK", false},
	{"keygen --out NEW", false},
	{"sign PACK --key KEY --out SIGNED", false},
	{"verify SIGNED --key KEY.pub", false},
	{"run . --agent echo", true},
	{"run PACK --agent echo --dry", false},
	{"show RUN", false},
	{"show RUN case/0000", false},
	{"report junit RUN", false},
	{"report json RUN", false},
	{"report markdown RUN", false},
	{"view RUN --out NEW.html", false},
	{"compare RUN RUN", false},
	{"replay RUN", true},
	{"resume RUN", false},
	{"rescore RUN . --out NEW", true},
	{"merge SHARD1 SHARD2 --out NEW", false},
}

func measureCommands(b *bench, f *findings) error {
	f.Columns = []column{{"10 cases", seconds}, {"Cold", seconds}, {"10,000 cases", seconds}, {"Cold", seconds}}
	for _, command := range commands {
		f.add("`" + command.line + "`")
	}
	for _, cases := range []int{10 * b.shrink, 10_000} {
		w := b.workloadOf(cases)
		w.agent = "echo"
		j, err := b.measure(typescript, w)
		if err != nil {
			return err
		}
		outputs := filepath.Join(b.work, "outputs")
		shard, key := j.dir+"-shard", j.dir+"-key"
		if _, _, err := timed(j.command(b.binary, "keygen", "--out", key)); err != nil {
			return err
		}
		for i := range 2 {
			part := strconv.Itoa(i + 1)
			if _, _, err := timed(j.command(b.binary, "run", ".", "--agent", "echo", "--shard", part+"/2", "--out", shard+part), exitSomeFailed); err != nil {
				return err
			}
		}
		fill := strings.NewReplacer("RUN", j.lastRun, "PACK", filepath.Join(j.lastRun, "pack.wasm"), "SHARD", shard,
			"KEY", key, "SIGNED", j.dir+"-signed.wasm", "NEW", filepath.Join(outputs, "new"))
		for i, command := range commands {
			once := func(cold bool) (sample, error) {
				if err := os.RemoveAll(outputs); err != nil {
					return sample{}, err
				}
				if err := os.Mkdir(outputs, 0o777); err != nil {
					return sample{}, err
				}
				process := j.command(slices.Insert(keysOf(strings.Fields(command.line), fill.Replace), 0, b.binary)...)
				if cold {
					j.emptyCache(process)
				}
				var allowed []int
				if slices.Contains([]string{"run", "resume", "rescore", "merge"}, process.Args[1]) && w.passing() < w.cases {
					allowed = append(allowed, exitSomeFailed)
				}
				taken, _, err := timed(process, allowed...)
				return taken, err
			}
			warm, err := b.repeat(func() (sample, error) { return once(false) })
			var cold sample
			if err == nil && command.cached {
				cold, err = once(true)
			}
			if err != nil {
				return err
			}
			f.Rows[i].Values = append(f.Rows[i].Values, warm.wall, cold.wall)
		}
	}
	return nil
}
