// Package testimage makes a container image for a test from the host's own
// programs, so that no registry is needed.
package testimage

import (
	"archive/tar"
	"bytes"
	"crypto/rand"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/wasmeval/wasmeval/hostfns/sandbox"
	"github.com/wasmeval/wasmeval/hostfns/testenv"
)

const basics = "bash sh tar cat chmod chown env grep head id ln ls mkdir mkfifo rm seq setsid sleep stat tail touch tr true truncate yes"

// Podman imports an image that lasts as long as the test. The large programs
// are mounted, not copied.
func Podman(t *testing.T, large ...string) sandbox.Config {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("the image is made of Linux programs")
	}
	testenv.Need(t, "podman")
	chooseRuntime(t)
	config := sandbox.Config{Backend: "podman", Image: "localhost/wasmeval-test:" + rand.Text()}
	copies, links, programs := map[string]string{}, map[string]string{"usr/bin/env": "/bin/env"}, []string{}
	for name := range strings.FieldsSeq(basics) {
		copies["bin/"+name] = testenv.Need(t, name)
		programs = append(programs, copies["bin/"+name])
	}
	for _, name := range large {
		path, err := filepath.EvalSymlinks(testenv.Need(t, name))
		if err != nil {
			t.Fatal(err)
		}
		links["bin/"+name], programs = path, append(programs, path)
		if project, _, inPackage := strings.Cut(path, "/node_modules/"); inPackage {
			path = project + "/node_modules"
		}
		config.Mounts = append(config.Mounts, path)
	}
	libraries, _ := exec.Command("ldd", programs...).Output() // It fails for a script.
	for _, match := range regexp.MustCompile(`(/\S+) \(0x`).FindAllStringSubmatch(string(libraries), -1) {
		copies[match[1][1:]] = match[1]
	}
	load := exec.Command("podman", "import", "-", config.Image)
	load.Stdin = archive(t, copies, links)
	if said, err := load.CombinedOutput(); err != nil {
		t.Fatalf("podman import: %v: %s", err, said)
	}
	t.Cleanup(func() {
		// It fails while a container is removing itself.
		for tries := 0; tries < 10 && exec.Command("podman", "rmi", "--force", config.Image).Run() != nil; tries++ {
			time.Sleep(200 * time.Millisecond)
		}
	})
	return config
}

// chooseRuntime picks runc under hybrid cgroups, which Podman's default, crun, does not support.
func chooseRuntime(t *testing.T) {
	if _, err := os.Stat("/sys/fs/cgroup/unified"); err != nil {
		return
	}
	testenv.Need(t, "runc")
	settings := filepath.Join(t.TempDir(), "containers.conf")
	if err := os.WriteFile(settings, []byte("[engine]\nruntime = \"runc\"\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	t.Setenv("CONTAINERS_CONF", settings)
}

func archive(t *testing.T, copies, links map[string]string) *bytes.Buffer {
	var written bytes.Buffer
	var problems error
	writer := tar.NewWriter(&written)
	for name, target := range links {
		problems = errors.Join(problems, writer.WriteHeader(&tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: target}))
	}
	for name, source := range copies {
		content, err := os.ReadFile(source)
		problems = errors.Join(problems, err, writer.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(content))}))
		_, _ = writer.Write(content) // Close reports it.
	}
	if err := errors.Join(problems, writer.Close()); err != nil {
		t.Fatal(err)
	}
	return &written
}
