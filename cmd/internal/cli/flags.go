package cli

import (
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/wasmeval/wasmeval/engine/config"
	"github.com/wasmeval/wasmeval/engine/plan"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/limits"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// requestFlags fills in a request. Each command adds the groups that apply to it.
type requestFlags struct {
	config.Request
	configPath string
	assets     map[string]string
}

func (f *requestFlags) addAgents(flags *pflag.FlagSet) {
	flags.StringArrayVarP(&f.Agents, "agent", "a", nil, "the agent to test, as a `SPEC` or a name from the config; repeat to compare")
	flags.StringVar(&f.Model, "model", "", "the `MODEL` for every agent to use")
	flags.StringVar(&f.ReasoningEffort, "reasoning-effort", "", "how hard models think: an `EFFORT` such as low or high")
	flags.Func("flag", "a value for evals and agents to read, as `KEY=VALUE`; JSON values keep their type", func(pair string) error {
		key, text, err := cutPair("--flag", pair, "KEY=VALUE")
		f.Flags = with(f.Flags, key, typedValue(text))
		return err
	})
	flags.StringVarP(&f.Experiment, "experiment", "e", "", "run the experiment of this `NAME` in the config")
}

// choose takes the prefixes from [SOURCE [ID_PREFIX…]], and returns the source.
func (f *requestFlags) choose(args []string) (source string) {
	f.Selection.Prefixes = args[min(len(args), 1):]
	return argOr(args, 0, ".")
}

func (f *requestFlags) addSelection(flags *pflag.FlagSet) {
	flags.StringArrayVarP(&f.Selection.Tags, "tag", "t", nil, "only evals with this `TAG`; repeat to need several")
}

func (f *requestFlags) addPlan(flags *pflag.FlagSet) {
	f.addSelection(flags)
	positive(flags, &f.Runs, "runs", "attempt each eval `N` times (default 1)")
	flags.BoolVar(&f.EarlyExit, "early-exit", false, "stop an eval's attempts at the first that passes")
	flags.Uint64Var(&f.Seed, "seed", 0, "the `N` that seeds evals' random numbers")
	flags.Func("shard", "run only share `I/N` of the evals, with I from 1", func(text string) (err error) {
		f.Shard, err = plan.ParseShard(text)
		return err
	})
}

func (f *requestFlags) addGrading(flags *pflag.FlagSet) {
	flags.StringVar(&f.Judge, "judge", "", "the model that grades, as a `SPEC` or a name from the config; \"skip\" skips judged attempts")
	flags.BoolVar(&f.Strict, "strict", false, "fail attempts that miss a soft threshold")
	f.addSandbox(flags)
	f.addKeys(flags)
}

func (f *requestFlags) addSandbox(flags *pflag.FlagSet) {
	flags.Func("allow", "grant a `CAPABILITY`: sandbox or network", func(text string) error {
		for name := range strings.SplitSeq(text, ",") {
			f.Allow = append(f.Allow, limits.Capability(name))
		}
		return f.Allow.Validate()
	})
	flags.StringVar(&f.Sandbox.Backend, "sandbox", "", "the sandbox `BACKEND`: auto, bubblewrap, docker or podman")
	flags.StringVar(&f.Sandbox.Image, "sandbox-image", "", "the `IMAGE` for a container sandbox")
}

func (f *requestFlags) addKeys(flags *pflag.FlagSet) {
	flags.Func("key", "require a signature by this public `KEY`, or by the one in this file; repeat to accept several", func(text string) error {
		key, err := publicKey(text)
		f.Keys = append(f.Keys, key)
		return err
	})
}

func (f *requestFlags) addPace(flags *pflag.FlagSet) {
	positive(flags, &f.Concurrency, "concurrency", "keep `N` attempts in flight (default 16)")
	flags.Func("retries", "send a failed request again up to `N` times (default 4)", func(text string) error {
		retries, err := strconv.Atoi(text)
		f.Retries = &retries
		return badNumber(err != nil, "--retries", text, "a whole number")
	})
	flags.Func("budget", "spend at most this many `USD` on agents and judges", func(text string) (err error) {
		f.BudgetUSD, err = strconv.ParseFloat(strings.TrimPrefix(text, "$"), 64)
		return badNumber(err != nil || !(f.BudgetUSD > 0), "--budget", text, "a positive amount, such as 2.50")
	})
	positive(flags, &f.MaxTokens, "max-tokens", "use at most `N` tokens in all (default 25,000,000)")
}

func (f *requestFlags) addLimits(flags *pflag.FlagSet) {
	set := func(name limits.Name, text string) error {
		value, err := name.Parse(text)
		f.Limits = f.Limits.With(name, value)
		return err
	}
	own := func(name limits.Name, usage string) {
		usage += " (default " + name.Format(limits.Limits{}.Get(name)) + ")"
		flags.Func(string(name), usage, func(text string) error { return set(name, text) })
	}
	own(limits.Fuel, "give each attempt `N` fuel, about one for each instruction")
	own(limits.Memory, "give each attempt this `SIZE` of memory")
	own(limits.Timeout, "let each attempt wait this `DURATION` for agents, judges and commands")
	flags.Func("limit", "set any other limit, as `NAME=VALUE`", func(pair string) error {
		name, text, err := cutPair("--limit", pair, "NAME=VALUE")
		if err != nil {
			return err
		}
		return set(limits.Name(name), text)
	})
}

func (f *requestFlags) addConfig(flags *pflag.FlagSet) {
	flags.StringVarP(&f.configPath, "config", "c", "", "read settings from this `FILE`, and trust it")
}

// addSource adds what it takes to load a SOURCE.
func (f *requestFlags) addSource(flags *pflag.FlagSet) {
	flags.Func("asset", "supply or replace a file that the evals load, as `NAME=FILE`", func(pair string) error {
		name, file, err := cutPair("--asset", pair, "NAME=FILE")
		f.assets = with(f.assets, name, file)
		return err
	})
	f.addConfig(flags)
	f.addLimits(flags)
}

// positive refuses 0, which a request would take for "not given".
func positive[Number int | int64](flags *pflag.FlagSet, target *Number, name, usage string) {
	flags.Func(name, usage, func(text string) error {
		number, err := strconv.ParseFloat(strings.NewReplacer(",", "", "_", "").Replace(text), 64)
		*target = Number(number)
		return badNumber(err != nil || number < 1 || float64(*target) != number, "--"+name, text, "a whole number from 1 up")
	})
}

func badNumber(bad bool, flag, text, expected string) error {
	if !bad {
		return nil
	}
	return fault.New(fault.Usage, "%q is not valid for %s", text, flag).WithHint("give %s", expected)
}

func cutPair(flag, pair, form string) (key, value string, err error) {
	key, value, found := strings.Cut(pair, "=")
	if !found || key == "" {
		return "", "", fault.New(fault.Usage, "%q is not valid for %s", pair, flag).WithHint("give %s %s", flag, form)
	}
	return key, value, nil
}

func with[Value any](pairs map[string]Value, key string, value Value) map[string]Value {
	if pairs == nil {
		pairs = map[string]Value{}
	}
	pairs[key] = value
	return pairs
}

// typedValue keeps as text a number that would not come back as it was typed, such as 1.10.
func typedValue(text string) any {
	var value any
	if wire.Unmarshal([]byte(text), &value) != nil {
		return text
	}
	if number, isNumber := value.(float64); isNumber && strconv.FormatFloat(number, 'f', -1, 64) != text {
		return text
	}
	return value
}
