package sandbox_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/wasmeval/wasmeval/hostfns/sandbox"
	"github.com/wasmeval/wasmeval/hostfns/testenv"
)

var trueCommand = sandbox.Command{Args: []string{"true"}}

func BenchmarkTrue(b *testing.B) {
	config := bubblewrap(b)
	b.Run("bare-bwrap", func(b *testing.B) {
		args := strings.Fields("--unshare-all --die-with-parent --ro-bind /usr /usr --symlink usr/lib /lib --symlink usr/lib64 /lib64 --proc /proc --dev /dev --tmpfs /tmp /usr/bin/true")
		for b.Loop() {
			must(b, exec.Command("bwrap", args...).Run())
		}
	})
	b.Run("start-run-close", func(b *testing.B) {
		backend, err := sandbox.NewBackend(config, nil, nil)
		must(b, err)
		for b.Loop() {
			box, err := backend.Start(b.Context())
			must(b, err)
			runTrue(b, box)
			must(b, box.Close())
		}
	})
	b.Run("later-command", func(b *testing.B) {
		box := start(b, config, nil)
		for b.Loop() {
			runTrue(b, box)
		}
	})
}

func runTrue(b *testing.B, box sandbox.Sandbox) {
	if result, err := box.Run(b.Context(), trueCommand, 0); err != nil || result.ExitCode != 0 {
		b.Fatal(result, err)
	}
}

func BenchmarkDiff(b *testing.B) {
	for _, count := range []int{1000, 10_000, 40_000} {
		b.Run(fmt.Sprintf("%d-files", count), func(b *testing.B) {
			box := start(b, bubblewrap(b), nil)
			files := make([]sandbox.File, count)
			for i := range files {
				files[i] = sandbox.File{Path: fmt.Sprintf("%d/%d.txt", i/100, i), Content: fmt.Appendf(nil, "%1000d", i)}
			}
			must(b, box.WriteFiles(b.Context(), files))
			baseline, err := box.Scan(b.Context(), sandbox.ScanOptions{Budget: 8 << 20})
			must(b, err)
			shell(b, box, "echo >>0/0.txt; rm 0/1.txt")
			for b.Loop() {
				tree, err := box.Scan(b.Context(), sandbox.ScanOptions{Budget: 8 << 20, Baseline: baseline})
				if err != nil || len(tree.Changed(baseline)) != 2 {
					b.Fatal(tree.Changed(baseline), err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/file")
		})
	}
}

// The benchmark starts this small test binary as the warden. It speaks for
// wasmeval only while the warden takes over before wasmeval's other packages start.
func TestWardenStartsFirst(t *testing.T) {
	command := exec.Command(testenv.Binary(t), "--version")
	command.Env = []string{"GODEBUG=inittrace=1"}
	trace, err := command.CombinedOutput()
	must(t, err)
	if before, _, found := strings.Cut(string(trace), "sandbox/internal/warden @"); !found || strings.Contains(before, "init os @") {
		t.Errorf("these start before the warden:\n%s", before)
	}
}
