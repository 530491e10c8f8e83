package sandbox

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/limits"
)

// Config is the operator's choice of sandbox.
type Config struct {
	Backend string   `json:"backend,omitempty" jsonschema:"auto (the default), bubblewrap, docker or podman"`
	Image   string   `json:"image,omitempty" jsonschema:"The container image; it needs bash, tar and coreutils. With auto, naming one selects Docker or Podman"`
	Mounts  []string `json:"mounts,omitempty" jsonschema:"Absolute host paths, such as a toolchain, that the sandbox may read at the same path. A bin folder in one joins PATH under bubblewrap"`
}

// settings is what every backend is made from.
type settings struct {
	Config
	// program is the path of bwrap, docker or podman.
	program string
	limits  limits.Limits
	network bool
}

const imageHint = "name one that has bash and your evals' tools, such as --sandbox-image docker.io/library/node:22"

// NewBackend finds the backend's program. It starts nothing.
func NewBackend(config Config, allowed limits.Limits, grants limits.Grants) (Backend, error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	chosen := settings{Config: config, limits: allowed, network: grants.Has(limits.AllowNetwork)}
	for _, name := range config.candidates() {
		program, err := exec.LookPath(strings.Replace(name, "bubblewrap", "bwrap", 1))
		if err != nil {
			continue
		}
		chosen.Backend, chosen.program = name, program
		if name == "bubblewrap" {
			return newBubblewrap(chosen)
		}
		if config.Image == "" {
			return nil, fault.New(fault.Sandbox, "the %s sandbox needs an image", name).WithHint(imageHint)
		}
		return &containers{chosen}, nil
	}
	missing := fault.New(fault.Sandbox, "the sandbox needs %s, which is not installed", strings.Join(config.candidates(), " or "))
	if slices.Contains(config.candidates(), "bubblewrap") {
		return nil, missing.WithHint("install bubblewrap (apt install bubblewrap, dnf install bubblewrap), or use Docker or Podman with --sandbox-image")
	}
	return nil, missing.WithHint("install Docker or Podman, and choose an image with --sandbox-image")
}

func (c Config) candidates() []string {
	switch {
	case c.Backend != "" && c.Backend != "auto":
		return []string{c.Backend}
	case c.Image == "" && runtime.GOOS == "linux":
		return []string{"bubblewrap"}
	default:
		return []string{"docker", "podman"}
	}
}

func (c Config) validate() error {
	if valid := []string{"auto", "bubblewrap", "docker", "podman"}; c.Backend != "" && !slices.Contains(valid, c.Backend) {
		return fault.New(fault.Usage, "there is no sandbox backend called %q", c.Backend).WithHint("%s", fault.Suggest(c.Backend, valid))
	}
	if c.Backend == "bubblewrap" && c.Image != "" {
		return fault.New(fault.Usage, "bubblewrap cannot run an image").WithHint("drop --sandbox-image, or use --sandbox docker or --sandbox podman")
	}
	if strings.HasPrefix(c.Image, "-") {
		return fault.New(fault.Usage, "%q is not the name of an image", c.Image).WithHint(imageHint)
	}
	for _, mount := range c.Mounts {
		if !filepath.IsAbs(mount) {
			return fault.New(fault.Usage, "the sandbox mount %q is not an absolute path", mount)
		}
		if _, err := os.Stat(mount); err != nil {
			return fault.New(fault.Usage, "cannot mount into the sandbox: %w", err)
		}
	}
	return nil
}

// Check starts a sandbox and runs in it the programs that every eval relies on.
func Check(ctx context.Context, backend Backend) error {
	box, err := backend.Start(ctx)
	if err != nil {
		return err
	}
	defer box.Close()
	result, err := box.Run(ctx, Command{Args: []string{"bash", "-c", "tar -cf - . | cat >/dev/null; exit ${PIPESTATUS[0]}"}}, time.Minute)
	if err == nil && result.ExitCode != 0 {
		return fault.New(fault.Sandbox, "the sandbox needs bash, tar and coreutils: %s", strings.TrimSpace(result.Stderr))
	}
	return err
}

// notStarted is fatal, since every other attempt would meet the same fault.
func notStarted(backend, reason, hint string) error {
	return fault.New(fault.Sandbox, "the %s sandbox did not start: %s", backend, strings.TrimSpace(reason)).WithHint("%s", hint).AsFatal()
}
