package vm

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"

	w "github.com/wasmeval/wasmeval/engine/wasmbin"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/limits"
)

func eachEngine(t *testing.T, test func(*testing.T, Options)) {
	t.Run("compiler", func(t *testing.T) { test(t, Options{}) })
	t.Run("cached", func(t *testing.T) { test(t, Options{CacheDir: t.TempDir(), Key: "key"}) })
	t.Run("interpreter", func(t *testing.T) { test(t, Options{Interpreter: true}) })
}

func increment() w.Code {
	return w.Code{}.Op(w.GlobalGet, 0).I64(1).Op(w.I64Add).Op(w.GlobalSet, 0)
}

func TestMessagesCrossBothWays(t *testing.T) {
	m := native("send")
	image := mustLoad(t, m.pack(m.do("read", 100), m.do("log", 200, join(m.call("send", 100, local(0)), m.do("read", 200)))), Options{})
	host := &testHost{}
	host.serve = func(function string, request []byte) ([]byte, error) {
		host.requests = append(host.requests, function+" "+string(request))
		return []byte("pong!"), nil
	}
	got := attemptWith(context.Background(), image, Call{Input: []byte("ping")}, host)
	if want := []string{"send ping", "log pong!"}; got.err != nil || !slices.Equal(got.requests, want) {
		t.Errorf("got %v, want %q", got, want)
	}
	if string(image.Listing()) != testListing || !image.Has(RunExport) || image.Has(ReportExport) || got.memory != w.PageSize {
		t.Errorf("listing %s, memory %d, report %v", image.Listing(), got.memory, image.Has(ReportExport))
	}
	_, err := image.Call(context.Background(), Call{Export: ReportExport})
	wantFault(t, err, fault.Guest, "does not export wasmeval_report")
}

func TestEveryAttemptStartsFromTheSnapshot(t *testing.T) {
	const heap, grownAtInit, grownLater = 1000, w.PageSize + 8, 3*w.PageSize - 8
	for _, newModule := range []func(...string) *testModule{native, plugin} {
		eachEngine(t, func(t *testing.T, options Options) {
			m := newModule()
			start := m.AddFunc(funcType(":"), nil, increment())
			m.Start = &start
			m.export("_initialize", ":", increment(), grow(1), store(heap, constant(10)), store(grownAtInit, constant(20)))
			module := m.pack(
				m.report(w.Code{}.Op(w.GlobalGet, 0)), m.report(widen(w.Code{}.Op(w.MemorySize, 0))), grow(1),
				m.report(load(heap)), m.report(load(grownAtInit)), m.report(load(grownLater)),
				increment(), store(heap, constant(-1)), store(grownAtInit, constant(-1)), store(grownLater, constant(-1)),
			)
			image := mustLoad(t, module, options)
			got := repeatable(t, image, "{}")
			if want := []uint64{2, 2, 10, 20, 0}; got.err != nil || !slices.Equal(got.numbers(), want) {
				t.Errorf("got %v, %v; want %v", got.numbers(), got.err, want)
			}
			if again := attempt(mustLoad(t, module, options), "{}"); !again.equal(got) {
				t.Errorf("a second load gave %v, the first %v", again, got)
			}
			if len(image.idle) != 1 {
				t.Errorf("%d idle instances; one that grew should be reused", len(image.idle))
			}
		})
	}
}

func TestGrownMemoryIsOutOfBoundsAgain(t *testing.T) {
	for _, memory := range []w.Limits{{Min: 1}, {Min: 1, Max: 2, HasMax: true}} {
		eachEngine(t, func(t *testing.T, options Options) {
			m := native()
			m.Memories[0] = memory
			image := mustLoad(t, m.pack(local(0).Open(w.If), grow(1).Op(w.End), store(w.PageSize, constant(1))), options)
			if got := repeatable(t, image, "grow"); got.err != nil {
				t.Fatal(got.err)
			}
			wantFault(t, attempt(image, "").err, fault.Guest, "out of bounds memory access")
		})
	}
}

func TestDroppedSegmentsComeBack(t *testing.T) {
	m := native()
	m.Data, m.HasDataCount = append(m.Data, w.Data{Mode: w.Passive, Bytes: []byte("kept")}), true
	image := mustLoad(t, m.pack(w.Code{}.I32(100).I32(0).I32(4).Op(w.MemoryInit, 1, 0).Op(w.DataDrop, 1), m.do("log", 100, 4)), Options{})
	if got := repeatable(t, image, ""); got.err != nil || got.requests[0] != "kept" {
		t.Error(got)
	}
}

func TestConcurrentAttemptsAreApart(t *testing.T) {
	const attempts = 256
	m := native()
	image := mustLoad(t, m.pack(m.do("read", 100), m.do("log", 0, 0), m.do("log", 100, local(0))), Options{})
	var blocked, done sync.WaitGroup
	blocked.Add(attempts)
	for i := range attempts {
		done.Go(func() {
			input, seen := []byte{byte(i)}, []byte(nil)
			got := attemptWith(context.Background(), image, Call{Input: input}, &testHost{serve: func(_ string, request []byte) ([]byte, error) {
				if seen = slices.Clone(request); len(request) == 0 {
					blocked.Done()
					blocked.Wait()
				}
				return nil, nil
			}})
			if got.err != nil || !slices.Equal(seen, input) {
				t.Errorf("attempt %d saw %v, %v", i, seen, got.err)
			}
		})
	}
	done.Wait()
}

func TestGuestFaults(t *testing.T) {
	for text, body := range map[string]func(*testModule) w.Code{
		"unreachable instruction":     func(*testModule) w.Code { return w.Code{}.Op(w.Unreachable) },
		"integer divide by zero":      func(*testModule) w.Code { return w.Code{}.I32(1).I32(0).Op(w.I32DivU).Op(w.Drop) },
		"out of bounds memory access": func(*testModule) w.Code { return store(-8, constant(1)) },
		"exited with status 0":        func(m *testModule) w.Code { return m.do("proc_exit", 0) },
		"outside its memory":          func(m *testModule) w.Code { return m.do("log", -1, 2) },
		"range outside":               func(m *testModule) w.Code { return m.do("read", w.PageSize-1) },
	} {
		t.Run(text, func(t *testing.T) {
			eachEngine(t, func(t *testing.T, options Options) {
				m := native("proc_exit")
				wantFault(t, repeatable(t, mustLoad(t, m.pack(body(m)), options), "{}").err, fault.Guest, text)
			})
		})
	}
}

func TestHostFailuresEndTheCall(t *testing.T) {
	m := native()
	image := mustLoad(t, m.pack(forever(m.do("log", 0, 0))), Options{})
	quota := limits.Limits{}.Exceeded(limits.Sends)
	serving := func(serve func(request []byte) error) error {
		return attemptWith(context.Background(), image, Call{}, &testHost{serve: func(_ string, request []byte) ([]byte, error) {
			return nil, serve(request)
		}}).err
	}
	if err := serving(func([]byte) error { return quota }); !errors.Is(err, quota) {
		t.Errorf("got %v, want the host's own error", err)
	}
	wantFault(t, serving(func([]byte) error { panic("oops") }), fault.Guest, "the host failed while serving the pack: oops")
	wantFault(t, serving(func(request []byte) error { request[1]++; return nil }), fault.Guest, "index out of range")
}

func TestCancellation(t *testing.T) {
	for name, loop := range map[string]func(*testModule) w.Code{
		"spinning":         func(*testModule) w.Code { return forever() },
		"calling the host": func(m *testModule) w.Code { return forever(m.do("log", 0, 0)) },
		"calling WASI":     func(m *testModule) w.Code { return forever(m.do("sched_yield")) },
	} {
		t.Run(name, func(t *testing.T) {
			m := native("sched_yield")
			image := mustLoad(t, m.pack(m.do("log", 0, 0), loop(m)), Options{Limits: limits.Limits{limits.Fuel: 1 << 62}})
			ctx, cancel := context.WithCancel(context.Background())
			defer cancel()
			var once sync.Once
			got := attemptWith(ctx, image, Call{}, &testHost{serve: func(string, []byte) ([]byte, error) {
				once.Do(func() { go cancel() })
				return nil, nil
			}})
			if !errors.Is(got.err, context.Canceled) {
				t.Error(got.err)
			}
		})
	}
}

func TestCloseLetsRunningCallsFinish(t *testing.T) {
	m := native()
	image := mustLoad(t, m.pack(m.do("log", 0, 0), store(100, load(0))), Options{})
	got := attemptWith(context.Background(), image, Call{}, &testHost{serve: func(string, []byte) ([]byte, error) { return nil, image.Close() }})
	if got.err != nil || len(image.idle) != 0 {
		t.Errorf("%v, with %d instances left", got.err, len(image.idle))
	}
	wantFault(t, attempt(image, "").err, fault.Usage, "closed")
}
