package sandbox_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/limits"
	"github.com/wasmeval/wasmeval/hostfns/sandbox"
)

func TestContractCommands(t *testing.T) {
	eachBackend(t, func(t *testing.T, config sandbox.Config) {
		box := start(t, config, nil)
		hostile := `'"$(true)' \ * -e é` + "\n"
		for name, test := range map[string]struct {
			command sandbox.Command
			want    sandbox.Result
		}{
			"streams":   {bash("echo out >/dev/stdout; echo err >&2; exit 125"), sandbox.Result{Stdout: "out\n", Stderr: "err\n", ExitCode: 125}},
			"defaults":  {bash(`echo $PWD $HOME $(id -u) $(id -G) $(ls -A . ~/ | tr -d '\n')`), sandbox.Result{Stdout: "/workspace /home/sandbox 1000 1000 .:/home/sandbox/:\n"}},
			"arguments": {sandbox.Command{Args: []string{"sh", "-c", `printf '%s|' "$@"`, "sh", hostile, ""}}, sandbox.Result{Stdout: hostile + "||"}},
			"variables": {sandbox.Command{Args: []string{"sh", "-c", `printf %s "$A$HOME"`}, Env: map[string]string{"A": hostile, "HOME": "/h"}}, sandbox.Result{Stdout: hostile + "/h"}},
			"folder":    {sandbox.Command{Args: []string{"sh", "-c", "pwd"}, Dir: "../tmp"}, sandbox.Result{Stdout: "/tmp\n"}},
			"input":     {sandbox.Command{Args: []string{"cat"}, Stdin: strings.NewReader("a\x00\x10\x11b")}, sandbox.Result{Stdout: "a\x00\x10\x11b"}},
			"root":      {sandbox.Command{Args: []string{"id", "-u"}, Root: true}, sandbox.Result{Stdout: "0\n"}},
			"signal":    {bash("kill -KILL $$"), sandbox.Result{ExitCode: 137}},
		} {
			if got, err := box.Run(t.Context(), test.command, time.Minute); err != nil || got != test.want {
				t.Errorf("%s: got %+v, %v; want %+v", name, got, err, test.want)
			}
		}
		for code, command := range map[int]sandbox.Command{127: {Args: []string{"absent"}}, 126: {Args: []string{"true"}, Dir: "absent"}} {
			if got, err := box.Run(t.Context(), command, 0); err != nil || got.ExitCode != code || !strings.Contains(got.Stderr, "absent") {
				t.Errorf("got %+v, %v; want exit code %d", got, err, code)
			}
		}
		for text, command := range map[string]sandbox.Command{
			"empty": {}, "NUL": bash("a\x00b"), "too long": bash(strings.Repeat(" ", 128<<10)),
			"variable": {Args: []string{"true"}, Env: map[string]string{"A=B": ""}},
		} {
			_, err := box.Run(t.Context(), command, 0)
			wantCode(t, err, fault.Guest, text)
		}

		var all sync.WaitGroup
		shell(t, box, "mkfifo meeting")
		for _, script := range []string{"echo hello >meeting", "grep -q hello meeting"} {
			all.Go(func() {
				if got, err := box.Run(t.Context(), bash(script), time.Minute); err != nil || got.ExitCode != 0 {
					t.Errorf("commands do not overlap: %+v, %v", got, err)
				}
			})
		}
		all.Wait()

		install, err := box.Run(t.Context(), sandbox.Command{Args: []string{"touch", "/bin/installed"}, Root: true}, 0)
		if config.Image != "" && install.ExitCode != 0 || config.Image == "" && !strings.Contains(install.Stderr, "--sandbox-image") || err != nil {
			t.Errorf("installing as root: %+v, %v", install, err)
		}
	})
}

func TestContractFiles(t *testing.T) {
	eachBackend(t, func(t *testing.T, config sandbox.Config) {
		box, ctx := start(t, config, limits.Limits{limits.MessageBytes: 1 << 20}), t.Context()
		shell(t, box, "mkfifo fifo replaced; ln -s /dev/zero endless; ln -s kept link; echo kept >kept; truncate -s 2M large")
		files := []sandbox.File{
			{Path: "a/b/-odd 'name'\n.txt", Content: []byte("text")},
			{Path: strings.Repeat("é/", 200) + "long", Content: bytes.Repeat([]byte{0, 255}, 100_000)},
			{Path: "/tmp/empty"}, {Path: "replaced", Content: []byte("x")}, {Path: "link", Content: []byte("y")},
			{Path: "run", Content: []byte("#!/bin/sh\ncat kept")},
		}
		must(t, box.WriteFiles(ctx, files))
		for _, file := range files {
			if got, err := box.ReadFile(ctx, file.Path); err != nil || !bytes.Equal(got, file.Content) {
				t.Errorf("%q: read %d bytes, %v", file.Path, len(got), err)
			}
		}
		if got := shell(t, box, "./run"); got != "kept\n" {
			t.Errorf("a write went through a link: %q", got)
		}
		for _, name := range []string{"absent", "a", "fifo", "endless"} {
			if _, err := box.ReadFile(ctx, name); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("reading %s: %v", name, err)
			}
		}
		for name, want := range map[string]bool{"run": true, "a": false, "fifo": false} {
			if got, err := box.Exists(ctx, name); err != nil || got != want {
				t.Errorf("%s exists: %v, %v", name, got, err)
			}
		}
		_, err := box.ReadFile(ctx, "large")
		wantCode(t, err, fault.Quota, "message-bytes")
		wantCode(t, box.WriteFiles(ctx, []sandbox.File{{Path: "../../bin/new"}}), fault.Sandbox, "/bin/new")
	})
}

func TestContractScan(t *testing.T) {
	eachBackend(t, func(t *testing.T, config sandbox.Config) {
		box := start(t, config, nil)
		shell(t, box, "mkdir -p d/skip; for f in same edited mode gone d/skip/x skipper; do echo $f >$f; done; seq 1000 >large")
		options := sandbox.ScanOptions{Ignore: []string{"skip", "*"}, Budget: 100}
		before, err := box.Scan(t.Context(), options)
		must(t, err)
		shell(t, box, "touch -r edited /tmp/time; echo EDITED >edited; touch -r /tmp/time edited; chmod +x mode; rm gone; echo >>large; ln -s /bin link; ln edited hard; mkfifo fifo")
		options.Baseline = before
		after, err := box.Scan(t.Context(), options)
		must(t, err)
		got := map[string]string{}
		for name, entry := range after {
			got[name] = fmt.Sprintf("%q same=%t large=%t", entry.Content, entry.Same(before[name]), entry.TooLarge)
		}
		want := map[string]string{
			"same": `"same\n" same=true large=false`, "skipper": `"skipper\n" same=true large=false`,
			"edited": `"EDITED\n" same=false large=false`, "hard": `"EDITED\n" same=false large=false`,
			"mode": `"mode\n" same=false large=false`, "link": `"/bin" same=false large=false`, "large": `"" same=false large=true`,
		}
		if !maps.Equal(got, want) {
			t.Errorf("got %v\nwant %v", got, want)
		}

		shell(t, box, "chmod 0 d")
		_, err = box.Scan(t.Context(), options)
		wantCode(t, err, fault.Sandbox, "Permission denied")
		shell(t, box, "chmod 755 d; truncate -s 1T sparse")
		_, err = box.Scan(t.Context(), options)
		wantCode(t, err, fault.Sandbox, "sandbox-disk")
	})
}

func TestContractLifetimes(t *testing.T) {
	eachBackend(t, func(t *testing.T, config sandbox.Config) {
		box, server := start(t, config, nil), uniqueSeconds()
		if got := shell(t, box, "mkfifo go; (read <go; seq 100000 && seq 100000 >&2 && exec sleep "+server+") & echo started"); got != "started\n" {
			t.Errorf("got %q", got)
		}
		shell(t, box, "echo >go")
		awaitSleepers(t, server, 1)

		child := uniqueSeconds()
		ctx, cancel := context.WithCancel(t.Context())
		ended := make(chan error, 1)
		go func() {
			_, err := box.Exec(ctx, bash(strings.ReplaceAll(`trap '' TERM HUP; sleep N & (env -i PATH=$PATH setsid sleep N &); sleep N`, " N", " "+child)))
			ended <- err
		}()
		awaitSleepers(t, child, 3)
		cancel()
		if err := <-ended; !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		if left := slices.Concat(sleepers(child), sleepers(server)); !slices.Equal(left, sleepers(server)) || len(left) != 1 {
			t.Errorf("after the kill these are left: %v; want the earlier command's alone", left)
		}
		must(t, box.Close())
		if left := sleepers(server); len(left) > 0 {
			t.Errorf("%v outlived the sandbox", left)
		}
		_, err := box.Run(t.Context(), bash("true"), 0)
		wantCode(t, err, fault.Sandbox, "has ended")
	})
}

func TestContractServe(t *testing.T) {
	eachBackend(t, func(t *testing.T, config sandbox.Config) {
		box := start(t, config, nil)
		url, err := box.Serve(t.Context(), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			size, _ := io.Copy(io.Discard, r.Body)
			w.WriteHeader(http.StatusTeapot)
			fmt.Fprintln(w, r.Method, r.URL, r.Header.Get("X-Test"), size)
		}))
		must(t, err)
		got := shell(t, box, `exec 3<>/dev/tcp/`+strings.ReplaceAll(strings.TrimPrefix(url, "http://"), ":", "/")+`
			printf 'POST /a?b HTTP/1.1\r\nHost: x\r\nX-Test: c\r\nConnection: close\r\nContent-Length: 3000000\r\n\r\n' >&3
			head -c 3000000 /dev/zero >&3; cat <&3`)
		if !strings.HasPrefix(got, "HTTP/1.1 418") || !strings.Contains(got, "POST /a?b c 3000000\n") {
			t.Errorf("got %q", got)
		}
	})
}
