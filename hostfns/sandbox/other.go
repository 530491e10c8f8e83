//go:build !linux

package sandbox

import "github.com/wasmeval/wasmeval/hostfns/fault"

func newBubblewrap(settings) (Backend, error) {
	return nil, fault.New(fault.Usage, "bubblewrap runs only on Linux").WithHint("use Docker or Podman, with --sandbox-image")
}

func localPodmanArgs(uint64) []string { return nil }
