package cli

import (
	"errors"
	"slices"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/wasmeval/wasmeval/engine"
	"github.com/wasmeval/wasmeval/engine/report"
	"github.com/wasmeval/wasmeval/engine/stats"
	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/hostfns/fault"
)

// outputFlags says how to show a run, and when it counts as a success.
type outputFlags struct {
	report.TerminalOptions
	out         string
	json        bool
	junit       string
	minPassRate *float64
}

func (f *outputFlags) add(flags *pflag.FlagSet) {
	flags.BoolVar(&f.json, "json", false, "print the summary as one JSON object")
	flags.StringVar(&f.junit, "junit", "", "write a JUnit report to this `FILE`")
	flags.BoolVarP(&f.Quiet, "quiet", "q", false, "print only problems and the summary")
	flags.BoolVarP(&f.Verbose, "verbose", "v", false, "print every attempt")
	flags.Func("min-pass-rate", "succeed if each agent passes this `RATE`, from 0 to 1, of its scored attempts", func(text string) error {
		rate, err := strconv.ParseFloat(text, 64)
		f.minPassRate = &rate
		return badNumber(err != nil || !(rate >= 0 && rate <= 1), "--min-pass-rate", text, "a number from 0 to 1, such as 0.9")
	})
}

func (f *outputFlags) addOut(flags *pflag.FlagSet) {
	flags.StringVarP(&f.out, "out", "o", "", "the `RUN` folder to make (default: a new one in "+store.RunsDir+")")
}

// observer shows a run's progress.
type observer struct {
	*report.Terminal
	// started, if set, sees the run folder before anything is in it.
	started func(*store.Run)
}

func (o observer) Start(run *store.Run, attempts int) {
	if o.started != nil {
		o.started(run)
	}
	o.Terminal.Start(run.Header, attempts)
}

// conduct shows something that fills a run folder, and turns its results into an exit code.
func (a *app) conduct(output *outputFlags, options engine.Options, started func(*store.Run), fill func(engine.Options) (*engine.Result, error)) error {
	out := a.Stdout
	if output.json {
		out = a.Stderr
	}
	terminal := a.terminal(out, output.TerminalOptions)
	options.Out, options.Observer = output.out, observer{terminal, started}
	result, stopped := fill(options)
	if result == nil {
		return stopped
	}
	dir := result.Run.Dir
	if output.out == "" {
		dir = shortPath(dir)
	}
	interrupted := stopped != nil && a.Context.Err() != nil
	if interrupted {
		stopped = nil
	}
	terminal.Summary(result.Summary, dir)
	problems := errors.Join(stopped, terminal.Err())
	if output.junit != "" {
		problems = errors.Join(problems, engine.WriteReport("junit", output.junit, result.Run))
	}
	if output.json {
		problems = errors.Join(problems, a.printSummary(dir, result.Summary, problems))
	}
	if problems != nil {
		a.printError(problems)
	}
	switch {
	case interrupted:
		return exitInterrupted
	case problems != nil:
		return exitErrored
	}
	return a.verdict(result.Summary, output.minPassRate)
}

func (a *app) printSummary(dir string, summary *stats.Summary, problems error) error {
	printed := struct {
		Run string `json:"run"`
		*stats.Summary
		Error *fault.Error `json:"error,omitzero"`
	}{Run: dir, Summary: summary}
	if problems != nil {
		printed.Error = fault.From(problems, fault.Usage)
	}
	return report.WriteJSON(a.Stdout, printed)
}

func (a *app) verdict(summary *stats.Summary, minPassRate *float64) error {
	if summary.Counts.Errored+summary.Counts.Unrun > 0 {
		return exitErrored
	}
	short := slices.IndexFunc(summary.Agents, func(agent stats.Agent) bool {
		return agent.Counts.Failed > 0 && (minPassRate == nil || agent.PassRate.Value < *minPassRate)
	})
	if short < 0 {
		return nil
	}
	if agent := summary.Agents[short]; minPassRate != nil {
		a.note("%s passed %.4g of its attempts, below --min-pass-rate %g", report.Inline(agent.Name), agent.PassRate.Value, *minPassRate)
	}
	return exitFailed
}
