package sandbox

import (
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/limits"
)

// Config is the operator's choice of sandbox.
type Config struct {
	Backend string   `json:"backend,omitempty" jsonschema:"auto (the default), bubblewrap, docker or podman"`
	Image   string   `json:"image,omitempty" jsonschema:"The container image; it needs bash, tar and coreutils. With auto, naming one selects Docker or Podman"`
	Mounts  []string `json:"mounts,omitempty" jsonschema:"Absolute host paths, such as a toolchain, that the sandbox may read at the same path"`
}

// NewBackend finds the backend's program. It starts nothing.
func NewBackend(_ Config, _ limits.Limits, _ limits.Grants) (Backend, error) {
	return nil, fault.New(fault.Sandbox, "no sandbox backend is available")
}
