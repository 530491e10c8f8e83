package vm

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/limits"
)

func buildGoGuest(t testing.TB) []byte {
	t.Helper()
	path := filepath.Join(t.TempDir(), "guest.wasm")
	build := exec.Command("go", "build", "-buildmode=c-shared", "-buildvcs=false", "-o", path, "./testdata/goguest")
	build.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	module, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return module
}

func TestGoGuest(t *testing.T) {
	module := buildGoGuest(t)
	options := Options{CacheDir: t.TempDir(), Key: "go", Limits: limits.Limits{limits.Fuel: 500_000_000, limits.Memory: 64 << 20, limits.Stack: 1 << 19}}
	cold, warm := mustLoad(t, module, options), mustLoad(t, nil, options)
	for _, test := range []struct {
		input, printed string
		code           fault.Code
	}{
		{"state", "1 1\n", ""},
		{"sleep", "2026-01-02 00:00:00 24h0m0s\n", ""},
		{"world", "0 0 true 0\n", ""},
		{"panic", "panic: boom", fault.Guest},
		{"spin", "", fault.Fuel},
		{"hog", "", fault.Memory},
		{"recurse", "", fault.Stack},
	} {
		t.Run(test.input, func(t *testing.T) {
			got := repeatable(t, cold, test.input)
			if test.code != "" {
				wantFault(t, got.err, test.code, "")
			} else if got.err != nil {
				t.Fatal(got.err, got.printed)
			}
			if !strings.HasPrefix(got.printed, test.printed) {
				t.Errorf("printed %q, want %q", got.printed, test.printed)
			}
			if cached := attempt(warm, test.input); !cached.equal(got) {
				t.Errorf("from the cache: %v; cold: %v", cached, got)
			}
		})
	}
	random := func(seed byte) string {
		return attemptWith(context.Background(), warm, Call{Input: []byte("random"), Seed: [32]byte{seed}}, &testHost{}).printed
	}
	if first, again, other := random(1), random(1), random(2); first != again || first == other {
		t.Errorf("seeds 1, 1 and 2 gave %q, %q and %q", first, again, other)
	}
}
