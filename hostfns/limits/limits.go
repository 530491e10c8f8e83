// Package limits names what an attempt may use, and counts its fuel.
package limits

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/wasmeval/wasmeval/hostfns/fault"
)

// Name identifies a limit in flags, configs, manifests and run headers.
type Name string

// Every limit. All but InitFuel and Evals apply to each attempt.
const (
	Fuel             Name = "fuel"
	InitFuel         Name = "init-fuel"
	Memory           Name = "memory"
	Stack            Name = "stack"
	Timeout          Name = "timeout"
	HostCalls        Name = "host-calls"
	Sends            Name = "sends"
	JudgeCalls       Name = "judge-calls"
	MessageBytes     Name = "message-bytes"
	LogBytes         Name = "log-bytes"
	RecordBytes      Name = "record-bytes"
	Evals            Name = "evals"
	SandboxMemory    Name = "sandbox-memory"
	SandboxDisk      Name = "sandbox-disk"
	SandboxProcesses Name = "sandbox-processes"
	SandboxOutput    Name = "sandbox-output"
)

type unit int

const (
	count unit = iota
	size
	milliseconds
)

type definition struct {
	unit     unit
	standard uint64
	most     uint64
	code     fault.Code
	ownFlag  bool
}

// mostStack keeps clear of wazero's own ceiling of 50 MB, which a guest would
// reach at a depth that depends on the CPU.
const mostStack = 46 << 20

var definitions = map[Name]definition{
	Fuel:             {count, 20_000_000_000, 1 << 62, fault.Fuel, true},
	InitFuel:         {count, 60_000_000_000, 1 << 62, fault.Fuel, false},
	Memory:           {size, 256 << 20, 4<<30 - 64<<10, fault.Memory, true},
	Stack:            {size, mostStack, mostStack, fault.Stack, false},
	Timeout:          {milliseconds, 600_000, 30 * 24 * 3_600_000, fault.Timeout, true},
	HostCalls:        {count, 100_000, 1 << 31, fault.Quota, false},
	Sends:            {count, 200, 1 << 31, fault.Quota, false},
	JudgeCalls:       {count, 100, 1 << 31, fault.Quota, false},
	MessageBytes:     {size, 64 << 20, 1 << 30, fault.Quota, false},
	LogBytes:         {size, 256 << 10, 1 << 30, fault.Quota, false},
	RecordBytes:      {size, 64 << 20, 1 << 30, fault.Quota, false},
	Evals:            {count, 1_000_000, 1 << 30, fault.Quota, false},
	SandboxMemory:    {size, 2 << 30, 1 << 50, fault.Sandbox, false},
	SandboxDisk:      {size, 1 << 30, 1 << 50, fault.Sandbox, false},
	SandboxProcesses: {count, 512, 1 << 22, fault.Sandbox, false},
	SandboxOutput:    {size, 4 << 20, 1 << 30, fault.Sandbox, false},
}

// Limits holds the limits that differ from their defaults. Nil is all defaults.
// Sizes are in bytes and Timeout is in milliseconds.
type Limits map[Name]uint64

// Names lists every limit, sorted.
func Names() []Name { return slices.Sorted(maps.Keys(definitions)) }

// Get returns the limit in force.
func (l Limits) Get(name Name) uint64 {
	if value, set := l[name]; set {
		return value
	}
	return definitions[name].standard
}

// With returns a copy in which one limit is changed.
func (l Limits) With(name Name, value uint64) Limits {
	changed := Limits{}
	maps.Copy(changed, l)
	changed[name] = value
	return changed
}

// Resolved spells out every limit, so that a record of it outlives the defaults.
func (l Limits) Resolved() Limits {
	resolved := Limits{}
	for name := range definitions {
		resolved[name] = l.Get(name)
	}
	return resolved
}

// Validate refuses unknown names and values out of range.
func (l Limits) Validate() error {
	for _, name := range slices.Sorted(maps.Keys(l)) {
		if err := name.check(l[name]); err != nil {
			return err
		}
	}
	return nil
}

// Exceeded is the error for an attempt that reached the named limit.
func (l Limits) Exceeded(name Name) *fault.Error {
	defined, value := definitions[name], l.Get(name)
	err := fault.New(defined.code, "reached the %s limit of %s", name, name.Format(value))
	if value >= defined.most {
		return err
	}
	return err.WithHint("raise it with %s", name.Flag(min(2*value, defined.most)))
}

// Flag is the command-line flag that sets the limit to value.
func (n Name) Flag(value uint64) string {
	text := strings.ReplaceAll(n.Format(value), ",", "")
	if definitions[n].ownFlag {
		return "--" + string(n) + " " + text
	}
	return "--limit " + string(n) + "=" + text
}

// Format writes a value exactly, in a form that Parse reads.
func (n Name) Format(value uint64) string {
	switch definitions[n].unit {
	case milliseconds:
		return (time.Duration(value) * time.Millisecond).String()
	case size:
		suffixes := []string{"B", "KiB", "MiB", "GiB"}
		for len(suffixes) > 1 && value > 0 && value%1024 == 0 {
			value, suffixes = value/1024, suffixes[1:]
		}
		return strconv.FormatUint(value, 10) + suffixes[0]
	default:
		return humanize.Comma(int64(value))
	}
}

// Parse reads a value as people write it: 5e9, 1,000, 512MiB or 90s.
func (n Name) Parse(text string) (uint64, error) {
	var value uint64
	var err error
	var example string
	switch definitions[n].unit {
	case milliseconds:
		var duration time.Duration
		duration, err = time.ParseDuration(text)
		value, example = uint64(max(duration.Milliseconds(), 0)), "a duration such as 90s or 10m"
	case size:
		value, err = humanize.ParseBytes(text)
		example = "a size such as 512MiB"
		// Whoever writes 512 means megabytes, as no guest fits in a page.
		if isMemory := n == Memory || n == SandboxMemory; isMemory && value > 0 && value < 64<<10 && strings.Trim(text, "0123456789") == "" {
			err = strconv.ErrRange
		}
	default:
		var number float64
		number, err = strconv.ParseFloat(strings.NewReplacer(",", "", "_", "").Replace(text), 64)
		if number != math.Trunc(number) {
			err = strconv.ErrSyntax
		} else if number >= 1 {
			value = uint64(min(number, 1<<63))
		}
		example = "a whole number such as 500 or 5e9"
	}
	if _, known := definitions[n]; known && err != nil {
		return 0, fault.New(fault.Usage, "%q is not a valid %s limit", text, n).WithHint("give %s", example)
	}
	return value, n.check(value)
}

func (n Name) check(value uint64) error {
	defined, known := definitions[n]
	if !known {
		var valid []string
		for _, name := range Names() {
			valid = append(valid, string(name))
		}
		return fault.New(fault.Usage, "there is no limit called %q", n).WithHint("%s", fault.Suggest(string(n), valid))
	}
	if value == 0 || value > defined.most {
		return fault.New(fault.Usage, "the %s limit must be between %s and %s", n, n.Format(1), n.Format(defined.most))
	}
	return nil
}
