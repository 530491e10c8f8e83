//go:build linux

// Command bench times whole wasmeval processes beside other eval runners.
// Run it from the repository's root; docs/performance.md gives the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// The program starts itself again in these roles.
var roles = map[string]func(ctx context.Context, args []string) error{
	"isolated": measureIsolated,
	"bare":     bareLoop,
	"agent":    execAgent,
}

type options struct {
	sections, runners      []string
	repeats, shrink        int
	thorough, keep, docs   bool
	binary, peers, results string
	cache, work            string
}

func main() {
	role, args := prepareAndMeasure, os.Args[1:]
	if len(args) > 0 && roles[args[0]] != nil {
		role, args = roles[args[0]], args[1:]
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := role(ctx, args)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func parseOptions(args []string) (o options, err error) {
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	choose := func(chosen *[]string, name string, known []string) {
		*chosen = known
		flags.Func(name, "a comma-separated `list` from: "+strings.Join(known, ","), func(list string) error {
			*chosen = strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
			for _, item := range *chosen {
				if !slices.Contains(known, item) {
					return fmt.Errorf("%q is unknown", item)
				}
			}
			return nil
		})
	}
	choose(&o.sections, "sections", keysOf(sections, func(s section) string { return s.key }))
	choose(&o.runners, "runners", keysOf(runners, func(r *runner) string { return r.key }))
	flags.IntVar(&o.repeats, "repeats", 3, "measure `N` times and take the median; more often if it is quick, less if it is slow")
	flags.IntVar(&o.shrink, "shrink", 1, "divide the number of cases by `N`, to try the harness out")
	flags.BoolVar(&o.thorough, "thorough", false, "repeat slow measurements too, and give the slowest peers the delayed workload")
	flags.BoolVar(&o.keep, "keep", false, "keep the other sections of the results file")
	flags.BoolVar(&o.docs, "docs", false, "rewrite the figures in "+pagePath+" and "+chartPath)
	flags.StringVar(&o.binary, "wasmeval", "bin/wasmeval", "the `program` to measure")
	flags.StringVar(&o.peers, "peers", ".tools/peers", "the `folder` that the peers are installed in")
	flags.StringVar(&o.results, "json", "bin/bench.json", "the `file` for the results")
	flags.StringVar(&o.cache, "cache", "bin/bench-cache", "wasmeval's warm cache `folder`")
	flags.StringVar(&o.work, "work", "", "a new `folder` for projects and runs, which is then kept")
	_ = flags.Parse(args)

	switch {
	case flags.NArg() > 0:
		return o, fmt.Errorf("%q is not a flag", flags.Arg(0))
	case o.repeats < 1 || o.shrink < 1:
		return o, errors.New("-repeats and -shrink must be at least 1")
	case o.docs && o.shrink > 1:
		return o, errors.New("-docs needs the full sizes")
	}
	for _, path := range []*string{&o.binary, &o.peers, &o.cache, &o.work} {
		if *path == "" {
			continue
		}
		if *path, err = filepath.Abs(*path); err != nil {
			return o, err
		}
	}
	return o, nil
}

func keysOf[T any](items []T, key func(T) string) (keys []string) {
	for _, item := range items {
		keys = append(keys, key(item))
	}
	return keys
}

// prepareAndMeasure does what needs the network, and then leaves it.
func prepareAndMeasure(ctx context.Context, args []string) (err error) {
	o, err := parseOptions(args)
	if err != nil {
		return err
	}
	if o.work == "" {
		if o.work, err = os.MkdirTemp("", "wasmeval-bench-"); err != nil {
			return err
		}
		defer os.RemoveAll(o.work)
	}
	b, err := newBench(ctx, o)
	if err != nil {
		return err
	}
	if err := b.checkInstalled(); err != nil {
		return err
	}
	return isolated(ctx, slices.Concat([]string{"isolated"}, args, []string{"-work", o.work}))
}

func measureIsolated(ctx context.Context, args []string) error {
	o, err := parseOptions(args)
	if err != nil {
		return err
	}
	if err := enterIsolation(); err != nil {
		return err
	}
	b, err := newBench(ctx, o)
	if err != nil {
		return err
	}
	b.environ = append(b.environ, "CARGO_NET_OFFLINE=true", "GOPROXY=off")
	var all results
	if o.keep {
		if err := all.read(o.results); err != nil {
			return err
		}
	}
	if len(o.sections) > 0 {
		all.Setting = b.describe()
	}
	// One broken section does not cost the others.
	var failures []error
	for _, s := range sections {
		if !slices.Contains(o.sections, s.key) {
			continue
		}
		b.patience = s.patience
		started, found := time.Now(), &findings{Key: s.key, Title: s.title}
		if err := s.measure(b, found); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			fmt.Printf("%s failed: %v\n\n", s.key, err)
			failures = append(failures, fmt.Errorf("the section %s failed", s.key))
			continue
		}
		all.put(found)
		fmt.Printf("%s(%s took %s)\n\n", found.markdown(), s.key, time.Since(started).Round(time.Second))
	}
	fmt.Print(all.targetsMarkdown())
	failures = append(failures, all.write(o.results))
	if err := errors.Join(failures...); err != nil || !o.docs {
		return err
	}
	return all.publish(pagePath, chartPath)
}
