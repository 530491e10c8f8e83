package vm

import (
	"context"
	"errors"
	"strings"

	"github.com/tetratelabs/wazero/api"

	"github.com/wasmeval/wasmeval/engine/meter"
	"github.com/wasmeval/wasmeval/engine/vm/internal/wasi"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/limits"
)

type instanceKey struct{}

// instance is a copy of the guest that serves one call at a time.
type instance struct {
	program  *program
	snapshot *snapshot
	limits   limits.Limits
	budget   *budget
	// self leads host functions back to the instance. It is never cancelled.
	self context.Context

	module      api.Module
	memory      *linearMemory
	kernel      *kernel
	globals     []api.MutableGlobal
	fuel, stack api.MutableGlobal
	functions   map[string]api.Function
	wasi        wasi.System

	callState
}

// callState lasts from begin to reset.
type callState struct {
	ctx  context.Context
	tank *limits.Tank
	host Host
	// slice is what the fuel global held when it was last set.
	slice      int64
	stackGiven uint64
	claim      claim
	// reply is what the native read copies.
	reply, output []byte
	failure       error
}

func newInstance(p *program, s *snapshot, l limits.Limits, b *budget) (*instance, error) {
	in := &instance{program: p, snapshot: s, limits: l, budget: b, functions: map[string]api.Function{}}
	in.self = context.WithValue(context.Background(), instanceKey{}, in)
	in.wasi.Guest = in
	var err error
	if in.memory, err = in.newMemory(s.memory); err == nil {
		err = p.instantiate(in)
	}
	if err == nil && in.memoryBytes() > l.Get(limits.Memory) {
		err = l.Exceeded(limits.Memory)
	}
	if err != nil {
		_ = in.close()
		return nil, fault.From(err, fault.Guest)
	}
	global := func(name string) api.MutableGlobal { return in.module.ExportedGlobal(name).(api.MutableGlobal) }
	in.fuel, in.stack = global(meter.FuelGlobal), global(meter.StackGlobal)
	for _, name := range p.Globals {
		in.globals = append(in.globals, global(name))
	}
	return in, nil
}

func (in *instance) begin(ctx context.Context, call Call) {
	in.callState = callState{ctx: ctx, tank: call.Tank, host: call.Host}
	for i, value := range in.snapshot.Globals {
		in.globals[i].Set(value)
	}
	in.wasi.Elapsed = in.snapshot.Elapsed
	in.wasi.Random.Seed(call.Seed)
	in.stackGiven = min(firstStack, in.limits.Get(limits.Stack))
	in.stack.Set(in.stackGiven)
	if in.kernel != nil {
		in.kernel.begin()
	}
}

// reset reports whether the instance can serve another call.
func (in *instance) reset() bool {
	reusable := in.memory.reset(in.module.Memory()) && (in.kernel == nil || in.kernel.reset())
	if in.stackGiven > firstStack {
		// A function keeps its native stack, however far that has grown.
		clear(in.functions)
	}
	if reusable {
		in.budget.release(&in.claim)
		in.callState = callState{}
	}
	return reusable
}

func (in *instance) close() error {
	var err error
	if in.module != nil {
		err = in.module.Close(in.self)
	}
	if in.kernel != nil {
		err = errors.Join(err, in.kernel.close())
	}
	if in.memory != nil {
		err = errors.Join(err, in.memory.pages.Close())
	}
	in.budget.release(&in.claim)
	return err
}

func (in *instance) runInitialisers() error {
	for _, name := range in.program.Initialisers {
		if err := in.supervise(func() { in.invoke(name, 0) }); err != nil {
			return err
		}
	}
	return nil
}

// enter calls an export of the ABI.
func (in *instance) enter(export string, input []byte) error {
	return in.supervise(func() {
		in.checkMessage(uint64(len(input)))
		if in.kernel != nil {
			in.kernel.enter(export, input)
			return
		}
		in.reply = input
		in.invoke(export, uint64(len(input)))
	})
}

// supervise runs work that may Abort, and settles its fuel.
func (in *instance) supervise(work func()) (err error) {
	defer func() {
		if recovered := recover(); recovered != nil && in.failure == nil {
			in.failure = hostPanic(recovered)
		}
		// Code that ran past its fuel would not have reached its trap or its end.
		if err = in.settle(); err == nil || in.ctx.Err() != nil && in.failure != nil {
			err = in.failure
		}
	}()
	in.setFuel(sliceFuel)
	in.checkContext()
	work()
	return nil
}

// invoke calls an export of at most two parameters, and returns its first result.
func (in *instance) invoke(export string, argument uint64) uint64 {
	function := in.functions[export]
	if function == nil {
		function = in.module.ExportedFunction(export)
		in.functions[export] = function
	}
	return in.callFunction(function, argument)
}

func (in *instance) callFunction(function api.Function, argument uint64) uint64 {
	stack := []uint64{argument, 0}
	if err := function.CallWithStack(in.self, stack); err != nil {
		in.Abort(in.explain(err))
	}
	return stack[0]
}

// explain words an error from wazero without its trace, which has host paths in it.
func (in *instance) explain(err error) error {
	cause, _, _ := strings.Cut(err.Error(), "\n")
	cause, trapped := strings.CutPrefix(cause, "wasm error: ")
	switch {
	case cause == "stack overflow":
		return in.limits.Exceeded(limits.Stack)
	case trapped && cause == "unreachable":
		return fault.New(fault.Guest, "the pack trapped: it reached an unreachable instruction").
			WithHint("a panic or an abort ends this way; the log may have the cause")
	case trapped:
		return fault.New(fault.Guest, "the pack trapped: %s", cause)
	}
	return hostPanic(strings.TrimSuffix(cause, " (recovered by wazero)"))
}

func hostPanic(cause any) error {
	return fault.New(fault.Guest, "the host failed while serving the pack: %v", cause).WithHint("this is a bug in wasmeval")
}

var errAborted = errors.New("aborted")

// Abort ends the call with the first error that it is given. The guest cannot catch it.
func (in *instance) Abort(err error) {
	if in.failure == nil {
		in.failure = err
	}
	panic(errAborted)
}

func (in *instance) checkContext() {
	if err := in.ctx.Err(); err != nil {
		in.Abort(err)
	}
}

// checkMessage refuses a message that is too long, and charges for copying one that is not.
func (in *instance) checkMessage(length uint64) {
	if length > in.limits.Get(limits.MessageBytes) {
		in.Abort(in.limits.Exceeded(limits.MessageBytes))
	}
	in.Spend(length / bytesPerFuel)
}

func isDispatched(function string) bool {
	switch function {
	case "send", "wait", "check", "judge", "sandbox", "asset", "log", "report":
		return true
	}
	return false
}

// dispatch is where both bindings hand a request to the host.
func (in *instance) dispatch(function string, request []byte) []byte {
	left := in.pause()
	reply, err := in.host.Call(function, request)
	in.checkContext()
	if err != nil {
		in.Abort(fault.From(err, fault.Guest))
	}
	in.setFuel(left)
	in.checkMessage(uint64(len(reply)))
	return reply
}

// Print writes to the call's log.
func (in *instance) Print(text []byte) {
	in.Spend(callFuel)
	left := in.pause()
	in.host.Print(text)
	in.setFuel(left)
}
