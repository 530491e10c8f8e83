// Package engine loads packs, runs them against agents, and replays the results.
package engine

import (
	"io"
	"runtime/debug"
	"strings"

	"github.com/wasmeval/wasmeval/engine/config"
	"github.com/wasmeval/wasmeval/engine/stats"
	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/hostfns/record"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

const modulePath = "github.com/wasmeval/wasmeval"

// version is set by the linker in a release.
var version string

// Version is the version of wasmeval, or "dev" if the build has none.
func Version() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(info.Deps, &info.Main) {
			if module.Path == modulePath && strings.HasPrefix(module.Version, "v") {
				return strings.TrimPrefix(module.Version, "v")
			}
		}
	}
	return "dev"
}

// Options says how to run a pack. Everything in it is trusted.
type Options struct {
	// Request is what to run. It overrides Config.
	config.Request
	// Config may be nil.
	Config *config.Config
	// Environ is where agents and judges find their keys, and the environment of agents' commands.
	Environ []string
	// Dir is the working directory. Relative paths in Request start there.
	Dir string
	// CacheDir keeps compiled code and snapshots. If empty, nothing is kept.
	CacheDir string
	// Out is the run folder. If empty, a new one is made under Dir.
	Out string
	// Project and Invocation are copied to the run's header.
	Project    string
	Invocation wire.Raw
	// Observer may be nil.
	Observer Observer
	// Stderr receives what agents' commands and packs' reporters print. It may be nil.
	Stderr io.Writer
	// Spent tells Record and Continue what the run has spent in all. It may be nil.
	Spent func() store.Spent
}

// Observer follows a run. Its methods are called one at a time.
type Observer interface {
	// Start is called once the run folder exists, with the number of attempts to come.
	Start(run *store.Run, attempts int)
	// Finished is called once an attempt is in the journal.
	Finished(*record.Attempt)
	// Stop is called after the last attempt.
	Stop()
}

// Result is a run that began, whether or not it reached its end.
type Result struct {
	Run     *store.Run
	Summary *stats.Summary
}

type silent struct{}

func (silent) Start(*store.Run, int)    {}
func (silent) Finished(*record.Attempt) {}
func (silent) Stop()                    {}

func (o Options) withDefaults() Options {
	if o.Config == nil {
		o.Config = &config.Config{}
	}
	if o.Observer == nil {
		o.Observer = silent{}
	}
	if o.Stderr == nil {
		o.Stderr = io.Discard
	}
	return o
}
