package sandbox_test

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/limits"
	"github.com/wasmeval/wasmeval/hostfns/sandbox"
	"github.com/wasmeval/wasmeval/hostfns/testenv"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// dial is a script that prints whether it could connect to a listener of the test's.
func dial(listener net.Listener) string {
	target := fmt.Sprintf("%q", strings.Replace(listener.Addr().String(), "@", "\x00", 1))
	if address, isTCP := listener.Addr().(*net.TCPAddr); isTCP {
		target = fmt.Sprintf(`%d, "127.0.0.1"`, address.Port)
	}
	return `node -e 'net.connect(` + target + `).on("connect", () => { console.log("reached"); process.exit() }).on("error", () => console.log("refused"))'`
}

func listen(t *testing.T, network, address string) net.Listener {
	listener, err := net.Listen(network, address)
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener
}

func startWithNode(t *testing.T, config sandbox.Config, grants ...limits.Capability) sandbox.Sandbox {
	testenv.Need(t, "node")
	backend, err := sandbox.NewBackend(config, nil, grants)
	must(t, err)
	box, err := backend.Start(t.Context(), "node")
	must(t, err)
	t.Cleanup(func() { must(t, box.Close()) })
	return box
}

func TestGuardHost(t *testing.T) {
	eachBackend(t, func(t *testing.T, config sandbox.Config) {
		secret, dir, shown := rand.Text(), openDir(t), openDir(t)
		canary := filepath.Join(dir, "canary")
		must(t, os.WriteFile(canary, []byte(secret), 0o666))
		must(t, os.WriteFile(shown+"/public", []byte("public"), 0o644))
		t.Setenv("WASMEVAL_CANARY", secret)
		t.Setenv("ftp_proxy", secret)
		// A descriptor that the operator's shell left open.
		inherited, err := syscall.Open(canary, syscall.O_RDONLY, 0)
		must(t, err)
		defer syscall.Close(inherited)
		attempts := []string{
			"env", "cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline", "cat " + canary + " ../.." + canary + " /proc/1/root" + canary,
			fmt.Sprintf("cat <&%d", inherited), "echo >" + canary, "echo >" + shown + "/public", "echo >" + shown + "/new",
		}
		if os.Geteuid() == 0 {
			must(t, os.WriteFile(shown+"/root-only", []byte(secret), 0o640))
			attempts = append(attempts, "cat "+shown+"/root-only")
		}
		config.Mounts = append([]string{shown}, config.Mounts...)
		box := startWithNode(t, config)

		for _, root := range []bool{false, true} {
			command := bash(strings.Join(attempts, "\n") + "\ncat " + shown + "/public")
			command.Root = root
			got, err := box.Run(t.Context(), command, time.Minute)
			if err != nil || strings.Contains(got.Stdout+got.Stderr, secret) || !strings.HasSuffix(got.Stdout, "public") {
				t.Errorf("root %t: %+v, %v", root, got, err)
			}
		}
		shell(t, box, "ln -s "+canary+" file; ln -s "+dir+" dir; ln -s ../../.."+dir+" up")
		for _, name := range []string{"file", "dir/canary", "up/canary", "../../.." + canary} {
			if got, err := box.ReadFile(t.Context(), name); err == nil {
				t.Errorf("read %q through %s", got, name)
			}
		}
		tree, err := box.Scan(t.Context(), sandbox.ScanOptions{Budget: 1 << 20})
		if err != nil || len(tree) != 3 || strings.Contains(fmt.Sprint(tree), secret) {
			t.Errorf("the scan followed a link: %v, %v", tree, err)
		}
		for _, name := range []string{"file", "dir/canary", "../../.." + canary} {
			_ = box.WriteFiles(t.Context(), []sandbox.File{{Path: name}}) // Whether it fails or lands inside, the canary must be whole.
		}
		if got, _ := os.ReadFile(canary); string(got) != secret {
			t.Error("the canary was overwritten")
		}
		if _, err := os.Stat(shown + "/new"); err == nil {
			t.Error("a mount was written to")
		}

		socket := listen(t, "unix", dir+"/socket")
		must(t, os.Chmod(dir+"/socket", 0o777))
		for _, listener := range []net.Listener{listen(t, "tcp", "127.0.0.1:0"), listen(t, "unix", "@"+secret), socket} {
			if got := shell(t, box, dial(listener)); got != "refused\n" {
				t.Errorf("%s: %s", listener.Addr(), got)
			}
		}
	})
}

func TestGuardFirstProcess(t *testing.T) {
	eachBackend(t, func(t *testing.T, config sandbox.Config) {
		box := start(t, config, nil)
		got := shell(t, box, `for signal in $(seq 64); do kill -$signal 1; done 2>/dev/null
			ls /proc/1/fd 2>/dev/null; grep -E '^(CapEff|CapPrm|NoNewPrivs|Seccomp):' /proc/self/status | tr -d '0\t\n'`)
		if got != "CapPrm:CapEff:NoNewPrivs:1Seccomp:2" {
			t.Errorf("got %q", got)
		}
		shell(t, box, "true")
	})
}

func TestGuardNamespaces(t *testing.T) {
	t.Run("bubblewrap", func(t *testing.T) {
		box := start(t, bubblewrap(t), nil)
		// A mount namespace would allow a file system with no size limit.
		got := shell(t, box, "for kind in -r -rm -rn -rp; do unshare $kind true 2>/dev/null; echo $?; done; ipcmk -M 4096 2>/dev/null; echo $?")
		if got != "0\n1\n1\n1\n1\n" {
			t.Errorf("got %q", got)
		}
	})
}

// This also shows that dial can succeed.
func TestGuardNetworkGrant(t *testing.T) {
	t.Run("bubblewrap", func(t *testing.T) {
		box := startWithNode(t, bubblewrap(t), limits.AllowNetwork)
		if got := shell(t, box, dial(listen(t, "tcp", "127.0.0.1:0"))); got != "reached\n" {
			t.Errorf("got %q", got)
		}
		if landlock, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION); errno == 0 && landlock >= 6 {
			if got := shell(t, box, dial(listen(t, "unix", "@"+rand.Text()))); got != "refused\n" {
				t.Errorf("an abstract socket: %q", got)
			}
		}
	})
}

func TestGuardKilledHost(t *testing.T) {
	eachBackend(t, func(t *testing.T, config sandbox.Config) {
		seconds := uniqueSeconds()
		encoded, err := wire.Marshal(config)
		must(t, err)
		host := exec.Command("/proc/self/exe", "-test.run", "^TestHostToKill$")
		host.Env = append(os.Environ(), "SANDBOX_CONFIG="+string(encoded), "SANDBOX_SLEEP="+seconds)
		must(t, host.Start())
		defer host.Wait()         //nolint:errcheck // It is killed.
		defer host.Process.Kill() //nolint:errcheck // It may be dead already.
		awaitSleepers(t, seconds, 2)
		if status, _ := os.ReadFile(sleepers(seconds)[0] + "/status"); strings.Contains(string(status), "\nUid:\t0\t") {
			t.Error("the host sees the command as root")
		}
		must(t, host.Process.Kill())
		awaitSleepers(t, seconds, 0)
	})
}

func TestHostToKill(t *testing.T) {
	var config sandbox.Config
	if wire.Unmarshal([]byte(os.Getenv("SANDBOX_CONFIG")), &config) != nil {
		t.Skip("TestGuardKilledHost runs it")
	}
	command := bash(strings.ReplaceAll("setsid sleep N & sleep N", "N", os.Getenv("SANDBOX_SLEEP")))
	command.Root = true
	_, err := start(t, config, nil).Exec(t.Context(), command)
	t.Fatalf("not killed: %v", err)
}

// Each hog is bounded, and would finish in time if nothing stopped it.
func TestLimits(t *testing.T) {
	allowed := limits.Limits{limits.SandboxProcesses: 24, limits.SandboxMemory: 48 << 20, limits.SandboxDisk: 8 << 20, limits.SandboxOutput: 1000}
	eachBackend(t, func(t *testing.T, config sandbox.Config) {
		t.Chdir(t.TempDir())
		seconds := uniqueSeconds()
		for _, hog := range []struct {
			limit  limits.Name
			script string
		}{
			{limits.SandboxProcesses, "for i in $(seq 100); do sleep " + seconds + " & done; sleep 20"},
			{limits.SandboxMemory, "(head -c 100M /dev/zero; sleep 20) | tail"},
			{limits.SandboxMemory, "for i in 1 2 3 4; do (head -c 20M /dev/zero; sleep 20) | tail & done; wait"},
			{limits.SandboxDisk, "head -c 32M /dev/zero >fill"},
			{limits.SandboxDisk, "for dir in . /tmp /dev/shm; do head -c 3M /dev/zero >$dir/fill; done"},
			{limits.SandboxDisk, "touch $(seq 10000)"},
		} {
			box := start(t, config, allowed)
			_, err := box.Run(t.Context(), bash(hog.script), time.Minute)
			wantCode(t, err, fault.Sandbox, "--limit "+string(hog.limit))
			_, err = box.ReadFile(t.Context(), "fill")
			wantCode(t, err, fault.Sandbox, string(hog.limit))
			must(t, box.Close())
		}
		awaitSleepers(t, seconds, 0)
		if left, err := os.ReadDir("."); err != nil || len(left) > 0 {
			t.Errorf("the operator's folder holds %v, %v", left, err)
		}

		box := start(t, config, allowed)
		got, err := box.Run(t.Context(), bash("yes"), 1500*time.Millisecond)
		if want := (sandbox.Result{Stdout: strings.Repeat("y\n", 500), ExitCode: 124, Truncated: true, TimedOut: true}); err != nil || got != want {
			t.Errorf("endless output: %+v, %v", got, err)
		}
		shell(t, box, "! grep -sx yes /proc/[0-9]*/comm")
		if config.Image != "" {
			_, err := box.Run(t.Context(), sandbox.Command{Args: bash("head -c 16M /dev/zero >/fill").Args, Root: true}, 0)
			wantCode(t, err, fault.Sandbox, "sandbox-disk")
		}
	})
}
