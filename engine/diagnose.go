package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/wasmeval/wasmeval/engine/config"
	"github.com/wasmeval/wasmeval/hostfns/agent"
	"github.com/wasmeval/wasmeval/hostfns/agent/coding"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/judge"
	"github.com/wasmeval/wasmeval/hostfns/limits"
	"github.com/wasmeval/wasmeval/hostfns/sandbox"
	"github.com/wasmeval/wasmeval/hostfns/spend"
)

const checkPatience = time.Minute

// Finding is the state of one thing that runs depend on.
type Finding struct {
	Subject, Detail string
	Err             error
	// Optional means that only some packs need it.
	Optional bool
}

type check struct {
	subject  string
	optional bool
	run      func(context.Context) (detail string, err error)
}

// Diagnose checks the request's agents and judge or, if it has none, the config's; and this machine.
func Diagnose(ctx context.Context, options Options) ([]Finding, error) {
	options = options.withDefaults()
	setup, err := options.Config.ResolveGrading(options.Request)
	if err != nil {
		return nil, err
	}
	checks := append(subjectChecks(setup, options),
		check{"cache", false, func(context.Context) (string, error) { return checkCache(options.CacheDir) }},
		check{"TypeScript", true, func(context.Context) (string, error) { return "built in", nil }},
		check{"Go", true, func(ctx context.Context) (string, error) { return askTool(ctx, "to build Go packs", "go", "version") }},
		check{"Rust", true, checkRust},
		check{"Node.js", true, func(ctx context.Context) (string, error) {
			return askTool(ctx, "to use node: agents", "node", "--version")
		}},
		check{"sandbox", !setup.Grants.Has(limits.AllowSandbox), func(ctx context.Context) (string, error) {
			backend, err := sandbox.NewBackend(setup.Sandbox, setup.Limits, setup.Grants)
			if err == nil {
				err = sandbox.Check(ctx, backend)
			}
			return "runs commands", err
		}},
	)
	ctx, cancel := context.WithTimeout(ctx, checkPatience)
	defer cancel()
	findings := make([]Finding, len(checks))
	var checking sync.WaitGroup
	for i, each := range checks {
		checking.Go(func() {
			detail, err := each.run(ctx)
			findings[i] = Finding{each.subject, detail, err, each.optional}
		})
	}
	checking.Wait()
	return findings, nil
}

func subjectChecks(setup *config.Setup, options Options) (checks []check) {
	settings, env := options.Config, agentEnv(setup, options, spend.NewLedger(setup.Spend))
	env.Retries = 0
	agents, judges, dir := options.Agents, []string{options.Judge}, options.Dir
	if len(agents) == 0 && options.Judge == "" {
		agents, dir = slices.AppendSeq([]string{settings.Agent}, maps.Keys(settings.Agents)), settings.Dir
		judges = slices.AppendSeq([]string{settings.Judge}, maps.Keys(settings.Judges))
	}
	for _, word := range distinct(agents) {
		checks = append(checks, check{"agent " + agent.SafeSpec(word), false, func(ctx context.Context) (string, error) {
			source, err := settings.FindAgent(word, dir)
			if err != nil {
				return "", err
			}
			if coding.Handles(source.Spec) {
				made, err := newAgent(source, env)
				if err == nil {
					err = made.Close()
				}
				return "is configured", err
			}
			env := env
			env.Dir = source.Dir
			return "works", agent.Check(ctx, source.Config, env)
		}})
	}
	for _, word := range distinct(judges) {
		if word == config.SkipJudge {
			continue
		}
		checks = append(checks, check{"judge " + word, false, func(ctx context.Context) (string, error) {
			source, err := settings.FindJudge(word)
			if err != nil {
				return "", err
			}
			grader, err := judge.New(source, env)
			if err == nil {
				err = judge.Preflight(ctx, grader)
			}
			return "gives verdicts", err
		}})
	}
	return checks
}

func distinct(words []string) []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(words))), func(word string) bool { return word == "" })
}

func checkCache(dir string) (string, error) {
	err := errors.New("there is no home folder to keep a cache in")
	if dir != "" {
		err = os.MkdirAll(dir, 0o700)
	}
	var probe string
	if err == nil {
		probe, err = os.MkdirTemp(dir, "probe-")
	}
	if err != nil {
		return "", fault.New(fault.Usage, "every run compiles its pack anew: %w", err).WithHint("set WASMEVAL_CACHE to a folder that you can write to")
	}
	var size int64
	walkErr := filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil {
				size += info.Size()
			}
		}
		return err
	})
	return fmt.Sprintf("%s in %s; it is safe to delete", humanize.IBytes(uint64(size)), dir), errors.Join(walkErr, os.Remove(probe))
}

func checkRust(ctx context.Context) (string, error) {
	const target = "wasm32-unknown-unknown"
	version, err := askTool(ctx, "to build Rust packs", "cargo", "--version")
	if err != nil {
		return "", err
	}
	libraries, err := askTool(ctx, "to build Rust packs", "rustc", "--print", "target-libdir", "--target", target)
	if _, missing := os.Stat(libraries); err != nil || missing != nil {
		return "", fault.New(fault.Usage, "%s has no %s target", version, target).WithHint("to build Rust packs, run `rustup target add %s`", target)
	}
	return version, nil
}

func askTool(ctx context.Context, purpose, program string, args ...string) (string, error) {
	command := exec.CommandContext(ctx, program, args...)
	// In a stranger's folder, a toolchain file could choose the program that answers.
	command.Dir = string(filepath.Separator)
	output, err := command.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return "", fault.New(fault.Usage, "%s is not on PATH", program).WithHint("install it %s", purpose)
	}
	if err != nil {
		return "", fault.New(fault.Usage, "%s does not run: %w", program, err).WithHint("repair it %s", purpose)
	}
	return strings.TrimPrefix(string(bytes.TrimSpace(output)), "go version "), nil
}
