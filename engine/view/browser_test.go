package view_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/wasmeval/wasmeval/engine/internal/runtest"
	"github.com/wasmeval/wasmeval/engine/view"
	"github.com/wasmeval/wasmeval/hostfns/testenv"
)

// TestInChromium serves some runs and hands over to testdata/browser.ts.
// With WASMEVAL_SCREENSHOTS set to a folder, it also saves every page in both themes.
func TestInChromium(t *testing.T) {
	node, chromium, modules := testenv.Need(t, "node"), testenv.Need(t, "chromium"), testenv.NodeModules(t)
	root := t.TempDir()
	write := func(name string, spec runtest.Spec) string {
		run := runtest.Start(t, filepath.Join(root, name), spec)
		run.Add(0, run.Run.Header.Planned)
		return run.Finish().Dir
	}
	dirs := []string{write("support", support()), write("sums", sums(3000))}
	for i, text := range runtest.Hostile {
		dirs = append(dirs, write(fmt.Sprint("hostile-", i), runtest.HostileSpec(text)))
	}

	file, err := os.Create(filepath.Join(root, "report.html"))
	runtest.Must(t, err)
	runtest.Must(t, view.Export(t.Context(), file, dirs))
	runtest.Must(t, file.Close())

	// So many rows would be taller than a browser lets an element be.
	tall := runtest.Start(t, filepath.Join(root, "tall"), sums(500_000))
	tall.Add(499_999, 500_000)
	live := runtest.Start(t, filepath.Join(root, "live"), sums(20))
	live.Add(0, 5)
	var finished atomic.Bool
	finish := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		live.Add(5, 20)
		live.Finish()
		finished.Store(true)
	}))
	defer finish.Close()

	script := filepath.Join(root, "browser.cjs")
	built := api.Build(api.BuildOptions{
		EntryPoints: []string{"testdata/browser.ts"}, Outfile: script, Write: true, Bundle: true, Platform: api.PlatformNode,
		External: []string{"playwright-core"}, Sourcemap: api.SourceMapInline,
	})
	if len(built.Errors) > 0 {
		t.Fatal(api.FormatMessages(built.Errors, api.FormatMessagesOptions{}))
	}
	command := exec.CommandContext(t.Context(), node, "--enable-source-maps", "--test-reporter=spec", script)
	command.Env = append(os.Environ(), "NODE_PATH="+modules, "CHROMIUM="+chromium, "FILE="+file.Name(), "FINISH_LIVE_RUN="+finish.URL,
		"VIEWER="+serve(t, only(append(dirs, tall.Finish().Dir, live.Run.Dir)...)))
	output, err := command.CombinedOutput()
	t.Logf("%s", output)
	if err != nil || !finished.Load() {
		t.Fatalf("the browser tests failed or did not run: %v", err)
	}
}
