package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/wasmeval/wasmeval/hostfns/limits"
	"github.com/wasmeval/wasmeval/hostfns/sandbox/internal/warden"
)

// lentDir holds the programs that the host lends to a sandbox.
const lentDir = "/opt/lent"

var (
	systemPaths = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"}
	// The rest of /etc stays out: files such as npmrc and pip.conf hold tokens.
	toolchainPaths = []string{"/etc/alternatives", "/etc/ld.so.cache", "/etc/java*", "/etc/R", "/etc/php"}
	networkPaths   = []string{
		"/etc/resolv.conf", "/etc/services", "/etc/protocols", "/etc/ssl/certs", "/etc/ssl/cert.pem",
		"/etc/ca-certificates/extracted", "/etc/pki/ca-trust/extracted", "/etc/pki/tls/certs", "/etc/pki/tls/cert.pem",
	}
)

// layout is what every sandbox of a run has.
type layout struct {
	args   []string
	files  []File
	filter []byte
	// path is the PATH variable.
	path string
}

func (s settings) systemLayout() layout {
	var args []string
	for _, name := range systemPaths {
		if target, err := os.Readlink(name); err == nil && name != "/usr" {
			args = append(args, "--symlink", target, name)
		} else if _, err := os.Stat(name); err == nil {
			args = append(args, "--ro-bind", name, name)
		}
	}
	args = append(args, "--proc", "/proc", "--dev", "/dev")
	for i, dir := range warden.Scratch {
		mode := "1777"
		if i < warden.Owned {
			mode = "0755"
		}
		args = append(args, "--perms", mode, "--size", strconv.FormatUint(s.limits.Get(limits.SandboxDisk), 10), "--tmpfs", dir)
	}
	patterns := toolchainPaths
	if s.network {
		patterns = slices.Concat(patterns, networkPaths)
	}
	for _, pattern := range patterns {
		names, _ := filepath.Glob(pattern)
		for _, name := range names {
			args = append(args, expose(name, name)...)
		}
	}
	dirs := []string{lentDir + "/bin"}
	for _, mount := range s.Mounts {
		args = append(args, expose(mount, mount)...)
		if _, err := os.Stat(filepath.Join(mount, "bin")); err == nil {
			dirs = append(dirs, filepath.Join(mount, "bin"))
		}
	}
	return layout{
		args: args, filter: seccompFilter(),
		path: strings.Join(append(dirs, "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"), ":"),
		files: []File{
			{"/etc/passwd", fmt.Appendf(nil, "root:x:0:0::%s:/bin/bash\nsandbox:x:%d:%[2]d::%[1]s:/bin/bash\n", Home, userID)},
			{"/etc/group", fmt.Appendf(nil, "root:x:0:\nsandbox:x:%d:\n", userID)},
			{"/etc/hosts", []byte("127.0.0.1 localhost sandbox\n::1 localhost\n")},
		},
	}
}

// expose makes the parent first, since bwrap would make it for its own user alone.
func expose(source, target string) []string {
	return []string{"--dir", filepath.Dir(target), "--ro-bind-try", source, target}
}

// lend puts host programs on the sandbox's PATH. It shows no more than the
// program's file or, for an npm package, its scope, where its native build is.
func lend(programs []string) []string {
	var args []string
	for _, name := range programs {
		found, err := exec.LookPath(name)
		if err == nil {
			found, err = filepath.EvalSymlinks(found)
		}
		if err != nil {
			continue
		}
		link := filepath.Join(lentDir, "bin", name)
		args = append(args, "--dir", filepath.Dir(link))
		before, within, inPackage := strings.Cut(found, "/node_modules/")
		switch {
		case strings.HasPrefix(found, "/usr/"):
			args = append(args, "--symlink", found, link)
		case inPackage:
			scope, _, _ := strings.Cut(within, "/")
			modules := filepath.Join(lentDir, name, "node_modules")
			args = append(args, expose(filepath.Join(before, "node_modules", scope), filepath.Join(modules, scope))...)
			args = append(args, "--symlink", filepath.Join(modules, within), link)
		default:
			args = append(args, expose(found, link)...)
		}
	}
	return args
}
