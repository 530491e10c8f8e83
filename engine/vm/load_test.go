package vm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/wasmeval/wasmeval/engine/meter"
	"github.com/wasmeval/wasmeval/engine/vm/internal/cache"
	"github.com/wasmeval/wasmeval/engine/vm/internal/wasi"
	w "github.com/wasmeval/wasmeval/engine/wasmbin"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/limits"
)

func TestLoadRefuses(t *testing.T) {
	initialising := func(body w.Code) []byte { return native().export("_initialize", ":", body).pack() }
	large := native()
	large.Memories[0].Min = 65
	for _, test := range []struct {
		module []byte
		code   fault.Code
		text   string
	}{
		{[]byte("#!/bin/sh"), fault.Usage, ""},
		{native().addImport("env", "system", "i:").pack(), fault.Usage, `imports "system" from "env"`},
		{native().addImport(nativeModule, "exec", "ii:i").pack(), fault.Usage, `imports "exec" from "wasmeval"`},
		{native().addImport(wasi.Module, "sock_open", "i:i").pack(), fault.Usage, `"sock_open"`},
		{native().addImport(meter.ImportModule, meter.Refuel, ":").pack(), fault.Usage, meter.ImportModule},
		{plugin().addImport(meter.ExtismKernelModule, "spawn", ":").pack(), fault.Usage, `"spawn" from "extism:host/env"`},
		{native().addImport(nativeModule, "send", "I:I").pack(), fault.Usage, `"send" from "wasmeval" as (i64) -> (i64), but its type is (i32, i32) -> (i32)`},
		{native().addImport(extismUserModule, "send", "I:I").pack(), fault.Usage, "only one binding"},
		{native().export(ListExport, "i:").Encode(), fault.Usage, "does not export the function wasmeval_run"},
		{native().export(RunExport, "i:").Encode(), fault.Usage, "does not export the function wasmeval_list"},
		{native().export(ReportExport, ":").pack(), fault.Usage, "wasmeval_report as () -> (), but its type must be (i32) -> ()"},
		{native().export(ListExport, "i:").export(RunExport, "i:").Encode(), fault.Guest, "set no output"},
		{large.pack(), fault.Memory, "memory limit"},
		{initialising(forever()), fault.Fuel, "fuel limit"},
		{initialising(forever(grow(1))), fault.Memory, "memory limit"},
		{initialising(w.Code{}.Op(w.Unreachable)), fault.Guest, "trapped"},
	} {
		options := withHost(Options{CacheDir: t.TempDir(), Key: "key", Limits: limits.Limits{limits.InitFuel: 1_000_000, limits.Memory: 4 << 20}})
		for range 2 {
			_, err := Load(context.Background(), test.module, options)
			wantFault(t, err, test.code, test.text)
		}
	}
}

type reportingHost struct {
	testHost
	err error
}

func (h *reportingHost) Err() error { return h.err }

func TestReportedFailureIsNotCached(t *testing.T) {
	reported := fault.New(fault.Guest, "SyntaxError")
	options := Options{CacheDir: t.TempDir(), Key: "key", NewInitHost: func(*limits.Tank) Host { return &reportingHost{err: reported} }}
	for _, module := range [][]byte{native().pack(), native().pack(), native().export("_initialize", ":", w.Code{}.Op(w.Unreachable)).pack()} {
		if _, err := Load(context.Background(), module, options); !errors.Is(err, reported) {
			t.Errorf("got %v", err)
		}
	}
}

// counting reports its data, and a global that initialisation set.
func counting(m *testModule, data byte) []byte {
	m.Data = append(m.Data, w.Data{Offset: 9000, Bytes: []byte{data}})
	return m.export("_initialize", ":", increment()).pack(m.report(load(9000)), m.report(w.Code{}.Op(w.GlobalGet, 0)))
}

func entries(t *testing.T, dir, kind string) []string {
	t.Helper()
	found, err := filepath.Glob(filepath.Join(dir, "vm", kind+"-*"))
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestWhatIsDoneAgain(t *testing.T) {
	dir, boots := t.TempDir(), 0
	for _, step := range []struct {
		name, key string
		data      byte
		limits    limits.Limits
		want      string
	}{
		{"cold", "a", 1, nil, "1 boots, 1 metered, 1 compiled"},
		{"warm", "a", 1, nil, "1 boots, 1 metered, 1 compiled"},
		{"new assets", "b", 1, nil, "2 boots, 1 metered, 1 compiled"},
		{"new limits", "b", 1, limits.Limits{limits.Memory: 1 << 20}, "3 boots, 1 metered, 1 compiled"},
		{"new data", "c", 2, nil, "4 boots, 2 metered, 1 compiled"},
		{"no key", "", 2, nil, "5 boots, 2 metered, 1 compiled"},
		{"no key again", "", 1, nil, "6 boots, 2 metered, 1 compiled"},
	} {
		image := mustLoad(t, counting(native(), step.data), Options{CacheDir: dir, Key: step.key, Limits: step.limits, NewInitHost: func(*limits.Tank) Host {
			boots++
			return &testHost{}
		}})
		got := fmt.Sprintf("%d boots, %d metered, %d compiled", boots, len(entries(t, dir, "module")), len(entries(t, dir, "code")))
		if numbers := attempt(image, "").numbers(); got != step.want || numbers[0] != uint64(step.data) || numbers[1] != 1 {
			t.Errorf("%s: %s and %v, want %s", step.name, got, numbers, step.want)
		}
	}
	_, err := Load(context.Background(), counting(native(), 1), withHost(Options{CacheDir: dir, Key: "a", Limits: limits.Limits{limits.Memory: 1 << 10}}))
	wantFault(t, err, fault.Memory, "1KiB")
}

func TestDamagedEntriesAreRebuilt(t *testing.T) {
	flip := func(at func(size int) int) func([]byte) []byte {
		return func(data []byte) []byte {
			data[at(len(data))] ^= 0xff
			return data
		}
	}
	damages := map[string]func([]byte) []byte{
		"deleted":   func([]byte) []byte { return nil },
		"emptied":   func(data []byte) []byte { return data[:0] },
		"truncated": func(data []byte) []byte { return data[:len(data)-1] },
		"garbage":   func(data []byte) []byte { return bytes.Repeat([]byte{0xff}, len(data)) },
		"length":    flip(func(int) int { return 3 }),
		"header":    flip(func(int) int { return 17 }),
		"middle":    flip(func(size int) int { return size * 3 / 4 }),
		"end":       flip(func(size int) int { return size - 1 }),
	}
	for _, m := range []*testModule{native(), plugin()} {
		module, options := counting(m, 7), Options{CacheDir: t.TempDir(), Key: "key"}
		want := attempt(mustLoad(t, module, options), "")
		files, err := cache.Files(options.CacheDir)
		if err != nil || len(files) < 4 {
			t.Fatal(files, err)
		}
		for _, file := range files {
			for name, damage := range damages {
				data, _ := os.ReadFile(file.Path)
				if len(data) == 0 {
					t.Fatalf("%s was not rebuilt", file.Path)
				}
				err := os.Remove(file.Path)
				if damaged := damage(data); damaged != nil {
					err = os.WriteFile(file.Path, damaged, 0o600)
				}
				if err != nil {
					t.Fatal(err)
				}
				// Without a key, the module's own entry is read too.
				for _, key := range []string{"key", ""} {
					if got := attempt(mustLoad(t, module, Options{CacheDir: options.CacheDir, Key: key}), ""); !got.equal(want) {
						t.Fatalf("%s %s: got %v, want %v", file.Path, name, got, want)
					}
				}
			}
		}
		if got := attempt(mustLoad(t, nil, options), ""); !got.equal(want) {
			t.Errorf("the rebuilt cache gave %v, want %v", got, want)
		}
	}
}

// On another CPU, wazero looks for the machine code under another name.
func TestOutlineIsNeverCompiled(t *testing.T) {
	module, options := counting(native(), 7), Options{CacheDir: t.TempDir(), Key: "key"}
	want := attempt(mustLoad(t, module, options), "")
	files, err := cache.Files(filepath.Join(entries(t, options.CacheDir, "code")[0], machineCodeDir))
	if err != nil || len(files) != 1 || os.Rename(files[0].Path, files[0].Path+"0") != nil {
		t.Fatal(files, err)
	}
	if got := attempt(mustLoad(t, module, options), ""); !got.equal(want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestLoadsShareAColdCache(t *testing.T) {
	module, options := counting(native(), 7), withHost(Options{CacheDir: t.TempDir(), Key: "key"})
	want := attempt(mustLoad(t, module, Options{}), "")
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			image, err := Load(context.Background(), module, options)
			if err != nil {
				t.Error(err)
				return
			}
			defer image.Close()
			if got := attempt(image, ""); !got.equal(want) {
				t.Errorf("got %v, want %v", got, want)
			}
		})
	}
	group.Wait()
	if all := entries(t, options.CacheDir, "*"); len(all) != 3 {
		t.Errorf("the cache holds %v", all)
	}
}

func TestUnusableCacheIsLeftAlone(t *testing.T) {
	file, shared := filepath.Join(t.TempDir(), "file"), t.TempDir()
	vmDir := filepath.Join(shared, "vm")
	if err := errors.Join(os.WriteFile(file, nil, 0o600), os.Mkdir(vmDir, 0o700), os.Chmod(vmDir, 0o777)); err != nil {
		t.Fatal(err)
	}
	for _, dir := range []string{file, shared} {
		if got := attempt(mustLoad(t, counting(native(), 7), Options{CacheDir: dir, Key: "key"}), ""); got.err != nil {
			t.Error(got.err)
		}
	}
	if found := entries(t, shared, "*"); len(found) > 0 && runtime.GOOS != "windows" {
		t.Errorf("a folder that anyone can write holds %v", found)
	}
}

func TestCancelledLoad(t *testing.T) {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	if _, err := Load(ctx, native().pack(), withHost(Options{})); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}
