package testenv

import (
	"bytes"
	"net"
	"os/exec"
	"sync"
	"testing"
	"time"
)

// FreeAddress returns a loopback host and port that nothing listens on.
func FreeAddress(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

// Start runs a program until stop kills it or the test ends. If the test fails, it logs the end of the output.
func Start(t testing.TB, command *exec.Cmd) (stop func()) {
	t.Helper()
	var printed bytes.Buffer
	command.Stdout, command.Stderr, command.WaitDelay = &printed, &printed, time.Second
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	stop = sync.OnceFunc(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	})
	t.Cleanup(func() {
		if stop(); t.Failed() {
			t.Logf("%s printed:\n%s", command, printed.Bytes()[max(printed.Len()-2000, 0):])
		}
	})
	return stop
}

// Serve is Start for a server, and waits until that listens at an address.
func Serve(t testing.TB, command *exec.Cmd, address string) (stop func()) {
	t.Helper()
	stop = Start(t, command)
	Await(t, "a server at "+address, func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return stop
}

// Await fails the test unless something comes about within two minutes.
func Await(t testing.TB, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !happened(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
