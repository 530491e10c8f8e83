package vm

import (
	"context"
	"slices"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	w "github.com/wasmeval/wasmeval/engine/wasmbin"
	"github.com/wasmeval/wasmeval/hostfns/fault"
)

func TestWASISignaturesAgreeWithWazero(t *testing.T) {
	engine := wazero.NewRuntime(context.Background())
	defer engine.Close(context.Background())
	reference, err := wasi_snapshot_preview1.NewBuilder(engine).Compile(context.Background())
	if err != nil || len(reference.ExportedFunctions()) < 45 {
		t.Fatal(err)
	}
	for name, definition := range reference.ExportedFunctions() {
		if function, known := wasiFunction(name); !known || !function.signature.matches(definition.ParamTypes(), definition.ResultTypes()) {
			t.Errorf("%s is %q, want %s", name, function.signature, formatType(definition.ParamTypes(), definition.ResultTypes()))
		}
	}
}

func TestVirtualClock(t *testing.T) {
	const epoch, second, realtime, monotonic = 1_767_225_600_000_000_000, 1_000_000_000, 0, 1
	const subscriptions, events, count = 1000, 2000, 3000
	m := native("clock_time_get", "poll_oneoff")
	now := func(clock int) w.Code { return join(m.do("clock_time_get", clock, 0, 200), m.report(load(200))) }
	timer := func(index int32, clock, timeout, flags int64) w.Code {
		at := subscriptions + 48*index
		return join(store(at, constant(int64(70+index))), store(at+16, constant(clock)), store(at+24, constant(timeout)), store(at+40, constant(flags)))
	}
	poll := func(timers int) w.Code { return m.do("poll_oneoff", subscriptions, events, timers, count) }
	m.export("_initialize", ":", timer(0, monotonic, second, 0), poll(1))
	image := mustLoad(t, m.pack(
		now(monotonic), now(realtime),
		timer(0, monotonic, 9*second, 0), timer(1, realtime, epoch+5*second, 1), poll(2), m.report(load(count)), m.report(load(events)), now(monotonic),
		timer(0, realtime, 0, 1), poll(1), now(monotonic),
		timer(0, monotonic, -1, 0), poll(1), poll(1), now(realtime),
	), Options{})
	want := []uint64{second + 1000, epoch + second + 2000, 1, 71, 5*second + 1000, 5*second + 2000, 1<<63 - 1}
	if got := repeatable(t, image, ""); got.err != nil || !slices.Equal(got.numbers(), want) {
		t.Errorf("got %v, %v; want %v", got.numbers(), got.err, want)
	}
}

func TestRandomFollowsTheSeed(t *testing.T) {
	m := native("random_get")
	m.export("_initialize", ":", m.do("random_get", 200, 3))
	module := m.pack(m.report(load(200)), m.do("random_get", 300, 11), m.report(load(300)))
	random := func(image *Image, seed byte) []uint64 {
		return attemptWith(context.Background(), image, Call{Seed: [32]byte{31: seed}}, &testHost{}).numbers()
	}
	image := mustLoad(t, module, Options{})
	one, two := random(image, 1), random(image, 2)
	if one[0] == 0 || one[1] == two[1] || !slices.Equal(one, random(image, 1)) || !slices.Equal(two, random(mustLoad(t, module, Options{}), 2)) {
		t.Error(one, two)
	}
}

func TestOnlyStandardStreamsExist(t *testing.T) {
	const badFile, notSupported, invalid = 8, 58, 28
	m := native("fd_write", "fd_prestat_get", "path_open", "sock_accept", "fd_seek", "environ_sizes_get", "poll_oneoff")
	errno := func(name string, args ...any) w.Code { return m.report(widen(m.call(name, args...))) }
	image := mustLoad(t, m.pack(
		store(100, constant(5<<32|2)), store(108, constant(1<<32|8)),
		errno("fd_write", 2, 100, 2, 200), m.report(load(200)), errno("fd_write", 3, 100, 2, 200),
		errno("fd_prestat_get", 3, 200), errno("path_open", 3, 0, 0, 1, 0, 0, 0, 0, 200), errno("sock_accept", 4, 0, 200),
		errno("fd_seek", 1, 0, 0, 200), errno("poll_oneoff", 0, 0, 0, 200), errno("environ_sizes_get", 100, 104), m.report(load(100)),
		m.do("fd_write", 1, 100, 1<<20, 200),
	), Options{})
	got := repeatable(t, image, "")
	wantFault(t, got.err, fault.Guest, "outside its memory")
	if want := []uint64{0, 6, badFile, badFile, badFile, badFile, notSupported, invalid, 0, 0}; got.printed != "evals:" || !slices.Equal(got.numbers(), want) {
		t.Errorf("printed %q and got %v, want %v", got.printed, got.numbers(), want)
	}
}
