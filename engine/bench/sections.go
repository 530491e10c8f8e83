//go:build linux

package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

type section struct {
	key, title string
	measure    func(*bench, *findings) error
	// patience is the seconds after which a measurement is not repeated again.
	patience float64
}

var sections = []section{
	{"one", "One case", measureOneCase, 4},
	{"many", "10,000 cases, 64 at a time", measureMany, 4},
	{"delay", "2,000 cases, 256 at a time, 200 ms for each reply", measureDelay, 3},
	{"huge", "100,000 cases, 64 at a time", measureHuge, 3},
	{"edit", "From saving an eval to its verdict", measureEdit, 2},
	{"agents", "10,000 cases with each kind of agent", measureAgents, 1},
	{"sizes", "Long replies and long turns", measureSizes, 1},
	{"stored", "Stored runs", measureStored, 1},
	{"commands", "Commands", measureCommands, 0.5},
	{"parts", "The meter and the sandbox", measureParts, 0},
	{"cluster", "A slow agent on a cluster", measureCluster, 0},
}

var runColumns = []column{{"Time", seconds}, {"CPU", seconds}, {"Memory", bytesUnit}, {"Build", seconds}}

func (b *bench) workloadOf(count int) workload {
	return workload{cases: max(count/b.shrink, 1), concurrency: 64}
}

func (b *bench) oneCase() workload { return workload{cases: 1, concurrency: 1} }

// compare measures the chosen runners that are not skipped, and adds a row for each.
func (b *bench) compare(w workload, f *findings, skip func(*runner) bool) (jobs []*job, err error) {
	f.Columns = runColumns
	for _, r := range b.chosen() {
		if skip != nil && skip(r) {
			f.Skipped = append(f.Skipped, r.name)
			continue
		}
		j, err := b.measure(r, w)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", r.name, err)
		}
		jobs = append(jobs, j)
		f.add(r.name, j.warm.wall, j.warm.cpu, j.warm.memory, j.build.wall)
	}
	return jobs, nil
}

// bestPeer is the least that any peer has taken so far over a workload, figure by figure.
func (b *bench) bestPeer(w workload) (best sample) {
	for key, j := range b.jobs {
		if key.family != peer || key.workload != w {
			continue
		}
		if best.wall == 0 {
			best = j.warm
		}
		best.wall, best.memory = min(best.wall, j.warm.wall), min(best.memory, j.warm.memory)
	}
	return best
}

func oursAmong(jobs []*job) []*job {
	return slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool { return j.runner.family != ours })
}

func measureOneCase(b *bench, f *findings) error {
	jobs, err := b.compare(b.oneCase(), f, nil)
	if err != nil {
		return err
	}
	// The quickest end before their memory can be sampled.
	f.Columns = []column{{"Time", seconds}, {"CPU", seconds}, {"Cold", seconds}}
	for i, j := range jobs {
		cold := j.cold
		if j.runner.family == ours {
			if cold, err = j.runCold(); err != nil {
				return err
			}
			f.atLeast(10, "One case, times faster than the fastest peer: "+j.runner.name, b.bestPeer(j.workload).wall, j.warm.wall)
		}
		f.Rows[i].Values = []float64{j.warm.wall, j.warm.cpu, cold.wall}
	}
	return nil
}

// runCold starts Go and Rust from a pack, as the time of their compilers is not wasmeval's.
func (j *job) runCold() (sample, error) {
	if j.runner != golang && j.runner != rust {
		return j.run(j.emptyCache)
	}
	pack := filepath.Join(j.work, "cold.wasm")
	if _, _, err := timed(j.command(j.binary, "build", ".", "-o", pack)); err != nil {
		return sample{}, err
	}
	return j.run(j.emptyCache, func(command *exec.Cmd) { command.Args[slices.Index(command.Args, ".")] = pack })
}

func measureMany(b *bench, f *findings) error {
	w := b.workloadOf(10_000)
	jobs, err := b.compare(w, f, nil)
	for _, j := range oursAmong(jobs) {
		f.atLeast(10, "10,000 cases, times faster than the fastest peer: "+j.runner.name, b.bestPeer(w).wall, j.warm.wall)
	}
	for _, j := range oursAmong(jobs) {
		f.atLeast(5, "10,000 cases, times less memory than the leanest peer: "+j.runner.name, b.bestPeer(w).memory, j.warm.memory)
	}
	return err
}

func measureDelay(b *bench, f *findings) error {
	w := b.workloadOf(2000)
	w.concurrency, w.delay = 256, 200*time.Millisecond
	jobs, err := b.compare(w, f, func(r *runner) bool { return r.slow && !b.thorough })
	if loop := b.jobs[jobKey{bare, w}]; loop != nil {
		for _, j := range oursAmong(jobs) {
			f.atMost(1.15, "Slow agent, time over the bare loop's: "+j.runner.name, j.warm.wall, loop.warm.wall)
		}
	}
	return err
}

func measureHuge(b *bench, f *findings) error {
	jobs, err := b.compare(b.workloadOf(100_000), f, func(r *runner) bool { return r.family == peer })
	for _, j := range oursAmong(jobs) {
		tenth, err := b.measure(j.runner, b.workloadOf(10_000))
		if err != nil {
			return err
		}
		f.atMost(1.3, "100,000 cases, time per case over 10,000's: "+j.runner.name, j.warm.wall/float64(j.cases), tenth.warm.wall/float64(tenth.cases))
	}
	return err
}

func measureAgents(b *bench, f *findings) error {
	f.Columns = runColumns[:3]
	add := func(name string, r *runner, w workload) (sample, error) {
		j, err := b.measure(r, w)
		if err != nil {
			return sample{}, fmt.Errorf("%s: %w", name, err)
		}
		f.add(name, j.warm.wall, j.warm.cpu, j.warm.memory)
		return j.warm, nil
	}
	plain := b.workloadOf(10_000)
	for _, kind := range agentKinds {
		w := plain
		w.agent = kind
		taken, err := add("`"+kind+"`", typescript, w)
		if err != nil {
			return err
		}
		f.atLeast(5, "10,000 cases, times faster than the fastest peer: `"+kind+"`", b.bestPeer(plain).wall, taken.wall)
	}

	judged := wasmeval("judged", "", "judged")
	judged.judged = true
	taken, err := add("`openai`, with a judge for one check", judged, plain)
	if err != nil {
		return err
	}
	if b.jobs[jobKey{evalite, plain}] != nil {
		judgedPeer := *evalite
		judgedPeer.requests, judgedPeer.environ = 2, []string{"JUDGE_MODEL=" + judgeName}
		theirs, err := add("evalite, with a judge for one check", &judgedPeer, plain)
		if err != nil {
			return err
		}
		f.atLeast(5, "10,000 cases with a judge, times faster than evalite", theirs.wall, taken.wall)
	}

	chat, long := wasmeval("chat", "", "chat"), b.workloadOf(2000)
	chat.requests, long.promptBytes, long.replyBytes = 3, 4000, 1000
	_, err = add("`openai`, 2,000 chats: a 4 KB prompt, three 1 KB replies, checks in the eval's own code", chat, long)
	return err
}

func measureSizes(b *bench, f *findings) error {
	f.Columns = runColumns[:3]
	sized := func(cases, concurrency, replyBytes, events int) workload {
		w := b.workloadOf(cases)
		w.agent, w.concurrency, w.replyBytes, w.events = "http", concurrency, replyBytes, events
		return w
	}
	for _, pair := range []struct {
		names     [2]string
		workloads [2]workload
		runner    *runner
		target    string
		limit     float64
		figure    func(sample) float64
	}{
		{
			[2]string{"50 replies of 100 KB", "50 replies of 1 MB"}, [2]workload{sized(50, 2, 1e5, 0), sized(50, 2, 1e6, 0)},
			typescript, "A reply ten times as long, time", 12, func(s sample) float64 { return s.wall },
		},
		{
			[2]string{"50 turns of 1,000 events", "50 turns of 10,000 events"}, [2]workload{sized(50, 2, 0, 1000), sized(50, 2, 0, 10_000)},
			typescript, "A turn with ten times the events, time", 12, func(s sample) float64 { return s.wall },
		},
		{
			[2]string{"2,000 replies of 150 KB", "20,000 replies of 150 KB"}, [2]workload{sized(2000, 16, 150e3, 0), sized(20_000, 16, 150e3, 0)},
			golang, "Ten times as many replies of 150 KB, memory", 1.25, func(s sample) float64 { return s.memory },
		},
	} {
		var taken [2]sample
		for i, w := range pair.workloads {
			j, err := b.measure(pair.runner, w)
			if err != nil {
				return err
			}
			taken[i] = j.warm
			f.add(pair.names[i]+": "+pair.runner.name, j.warm.wall, j.warm.cpu, j.warm.memory)
		}
		f.atMost(pair.limit, pair.target, pair.figure(taken[1]), pair.figure(taken[0]))
	}
	return nil
}
