package vm

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	w "github.com/wasmeval/wasmeval/engine/wasmbin"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/limits"
)

// descend returns a function that calls itself as deep as its parameter says, and then runs bottom.
func descend(m *testModule, bottom w.Code) uint32 {
	deeper := local(0).Open(w.If).Op(w.LocalGet, 0).I32(1).Op(w.I32Sub).Op(w.Call, m.NumFuncs()).Op(w.Else)
	return m.AddFunc(funcType("i:"), nil, join(deeper, bottom).Op(w.End))
}

func TestLimitsEndTheAttempt(t *testing.T) {
	small := limits.Limits{limits.Fuel: 30_000_000, limits.Memory: 4 << 20, limits.Stack: 3 << 20, limits.MessageBytes: 1000}
	for _, test := range []struct {
		name string
		code fault.Code
		text string
		body func(*testModule) w.Code
	}{
		{"loop", fault.Fuel, "fuel limit", func(*testModule) w.Code { return forever() }},
		{"random flood", fault.Fuel, "fuel limit", func(m *testModule) w.Code { return forever(m.do("random_get", 0, 60_000)) }},
		{"print flood", fault.Fuel, "fuel limit", func(m *testModule) w.Code {
			return join(store(100, constant(1000<<32)), forever(m.do("fd_write", 1, 100, 1, 200)))
		}},
		{"grow by nothing", fault.Fuel, "fuel limit", func(*testModule) w.Code { return forever(grow(0)) }},
		{"hog", fault.Memory, "memory limit of 4MiB", func(*testModule) w.Code { return forever(grow(1)) }},
		{"negative growth", fault.Memory, "memory limit", func(*testModule) w.Code { return grow(-1) }},
		{"own maximum", fault.Memory, "own memory maximum of 128KiB", func(m *testModule) w.Code {
			m.Memories[0].Max, m.Memories[0].HasMax = 2, true
			return grow(2)
		}},
		{"recursion", fault.Stack, "stack limit", func(m *testModule) w.Code { return w.Code{}.I32(-1).Op(w.Call, descend(m, nil)) }},
		{"long request", fault.Quota, "message-bytes", func(m *testModule) w.Code { return m.do("log", 0, 1001) }},
		{"long output", fault.Quota, "message-bytes", func(m *testModule) w.Code { return m.do("output", 0, -1) }},
	} {
		t.Run(test.name, func(t *testing.T) {
			m := native("random_get", "fd_write")
			module := m.pack(test.body(m))
			image := mustLoad(t, module, Options{Limits: small})
			got := repeatable(t, image, "{}")
			wantFault(t, got.err, test.code, test.text)
			if got.memory > 4<<20 || test.code == fault.Fuel && got.fuel != small.Get(limits.Fuel) {
				t.Errorf("used %d bytes and %d fuel", got.memory, got.fuel)
			}
			if test.name != "loop" {
				wantFault(t, attempt(mustLoad(t, module, Options{Limits: small, Interpreter: true}), "{}").err, test.code, test.text)
			}
		})
	}
}

func TestFuelIsExact(t *testing.T) {
	m := native()
	countdown := w.Code{}.I64(6_000_000).Op(w.LocalSet, 1).Open(w.Loop).
		Op(w.LocalGet, 1).I64(1).Op(w.I64Sub).Op(w.LocalTee, 1).I64(0).Op(w.I64Ne).Op(w.BrIf, 0).Op(w.End)
	image := mustLoad(t, m.pack(countdown, m.do("log", 0, 8), grow(1), countdown), Options{})
	needed := repeatable(t, image, "").fuel
	if needed < 2*sliceFuel {
		t.Fatalf("%d fuel does not span slices", needed)
	}
	within := func(fuel uint64) error {
		return attemptWith(context.Background(), image, Call{Tank: limits.NewTank(limits.Limits{limits.Fuel: fuel})}, &testHost{}).err
	}
	if err := within(needed); err != nil {
		t.Error(err)
	}
	wantFault(t, within(needed-1), fault.Fuel, "")
}

func TestHostSharesTheTank(t *testing.T) {
	m := native()
	image := mustLoad(t, m.pack(m.do("log", 0, 0), m.do("log", 0, 40_000), m.do("log", 0, 0)), Options{})
	tank := limits.NewTank(limits.Limits{limits.Fuel: 1_000_000})
	var used []uint64
	got := attemptWith(context.Background(), image, Call{Tank: tank}, &testHost{serve: func(_ string, request []byte) ([]byte, error) {
		if used = append(used, tank.Used()); len(request) > 0 {
			return nil, tank.Charge(tank.Left())
		}
		return nil, nil
	}})
	wantFault(t, got.err, fault.Fuel, "")
	if len(used) != 2 || used[0] == 0 || used[1]-used[0] < 40_000/bytesPerFuel {
		t.Errorf("the host saw the tank at %v", used)
	}
}

func TestDeepStacksAreNotKept(t *testing.T) {
	m := native()
	image := mustLoad(t, m.pack(w.Code{}.I32(100_000).Op(w.Call, descend(m, nil))), Options{})
	if got := repeatable(t, image, ""); got.err != nil || len(image.idle[0].functions) != 0 {
		t.Errorf("%v; the instance keeps %d stacks", got.err, len(image.idle[0].functions))
	}
}

// hungry grows past its own share in both ways, then calls the host.
func hungry(t *testing.T) *Image {
	m := native()
	image := mustLoad(t, m.pack(grow(40), grow(160), w.Code{}.I32(50_000).Op(w.Call, descend(m, m.do("log", 0, 0)))), Options{})
	image.budget = newBudget(64 << 20)
	return image
}

func TestHungryAttemptsTakeTurns(t *testing.T) {
	image := hungry(t)
	want := attempt(image, "")
	var inside atomic.Int32
	var group sync.WaitGroup
	for range 32 {
		group.Go(func() {
			got := attemptWith(context.Background(), image, Call{}, &testHost{serve: func(string, []byte) ([]byte, error) {
				if inside.Add(1) > 1 {
					t.Error("two attempts hold memory that the budget has for one")
				}
				time.Sleep(time.Millisecond)
				inside.Add(-1)
				return nil, nil
			}})
			if got.err != nil || got.fuel != want.fuel {
				t.Errorf("got %v, want %v", got, want)
			}
		})
	}
	group.Wait()
	if image.budget.free != newBudget(image.budget.total).free {
		t.Error("the budget was not all given back")
	}
}

func TestWaitingForMemoryCanBeCancelled(t *testing.T) {
	image := hungry(t)
	first := attemptWith(context.Background(), image, Call{}, &testHost{serve: func(string, []byte) ([]byte, error) {
		ctx, cancel := context.WithTimeout(context.Background(), 10*time.Millisecond)
		defer cancel()
		if second := attemptWith(ctx, image, Call{}, &testHost{}); !errors.Is(second.err, context.DeadlineExceeded) {
			t.Errorf("the second attempt ended with %v", second.err)
		}
		return nil, nil
	}})
	if first.err != nil {
		t.Error(first.err)
	}
}

func TestConcurrencyFollowsImageSize(t *testing.T) {
	b := newBudget(8 << 30)
	if small, large, huge := b.concurrency(9<<20), b.concurrency(252<<20), newBudget(1<<30).concurrency(1<<30); small < 256 || large != 16 || huge != 1 {
		t.Error(small, large, huge)
	}
}
