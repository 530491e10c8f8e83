package sandbox_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/internal/testimage"
	"github.com/wasmeval/wasmeval/hostfns/limits"
	"github.com/wasmeval/wasmeval/hostfns/sandbox"
	"github.com/wasmeval/wasmeval/hostfns/testenv"
)

// ordinaryUser owns nothing on the machine.
const ordinaryUser = 54321

// eachBackend runs one part of the contract against every backend.
func eachBackend(t *testing.T, test func(*testing.T, sandbox.Config)) {
	t.Run("bubblewrap", func(t *testing.T) { test(t, bubblewrap(t)) })
	t.Run("podman", func(t *testing.T) { test(t, testimage.Podman(t, "node")) })
}

func bubblewrap(t testing.TB) sandbox.Config {
	testenv.Need(t, "bwrap")
	return sandbox.Config{Backend: "bubblewrap"}
}

func start(t testing.TB, config sandbox.Config, allowed limits.Limits) sandbox.Sandbox {
	t.Helper()
	backend, err := sandbox.NewBackend(config, allowed, nil)
	must(t, err)
	box, err := backend.Start(t.Context())
	must(t, err)
	t.Cleanup(func() { must(t, box.Close()) })
	return box
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func bash(script string) sandbox.Command {
	return sandbox.Command{Args: []string{"bash", "-c", script}}
}

// shell returns the output of a script that must succeed.
func shell(t testing.TB, box sandbox.Sandbox, script string) string {
	t.Helper()
	result, err := box.Run(t.Context(), bash(script), time.Minute)
	if err != nil || result.ExitCode != 0 {
		t.Fatalf("%s: %+v, %v", script, result, err)
	}
	return result.Stdout
}

func wantCode(t *testing.T, err error, code fault.Code, text string) {
	t.Helper()
	if coded, ok := errors.AsType[*fault.Error](err); !ok || coded.Code != code || !strings.Contains(coded.Message+coded.Hint, text) {
		t.Errorf("got %v, want a %s error that mentions %q", err, code, text)
	}
}

// sleepers returns the host's /proc folders of the processes running `sleep seconds`.
func sleepers(seconds string) []string {
	var found []string
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		if line, _ := os.ReadFile(dir + "/cmdline"); string(line) == "sleep\x00"+seconds+"\x00" {
			found = append(found, dir)
		}
	}
	return found
}

// uniqueSeconds is a time to sleep that no other process on the machine has.
func uniqueSeconds() string { return fmt.Sprintf("120.%09d", time.Now().Nanosecond()) }

func awaitSleepers(t *testing.T, seconds string, want int) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); len(sleepers(seconds)) != want; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d processes are sleeping, want %d", len(sleepers(seconds)), want)
		}
	}
}

func TestAsOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("the other tests already run as one")
	}
	bubblewrap(t)
	dir := openDir(t)
	self, err := os.ReadFile("/proc/self/exe")
	must(t, err)
	must(t, os.WriteFile(dir+"/test", self, 0o755))
	command := exec.Command(dir+"/test", "-test.v", "-test.run", "^Test(Contract|Guard|Limit)/bubblewrap")
	command.Dir, command.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + dir}
	command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: ordinaryUser, Gid: ordinaryUser}}
	if said, err := command.CombinedOutput(); err != nil || !bytes.Contains(said, []byte("--- PASS: TestGuardHost/bubblewrap")) {
		t.Fatalf("%v\n%s", err, said)
	}
}

// openDir is a temporary folder that every user can enter and write to.
func openDir(t *testing.T) string {
	dir := t.TempDir()
	must(t, errors.Join(os.Chmod(dir, 0o777), os.Chmod(filepath.Dir(dir), 0o755)))
	return dir
}
