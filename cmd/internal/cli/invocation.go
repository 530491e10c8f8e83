package cli

import (
	"path/filepath"
	"slices"

	"github.com/wasmeval/wasmeval/engine/config"
	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/hostfns/agent"
)

// invocation is how a run was started, kept in its header for `resume`. Run
// folders get shared, so it has no credentials and no absolute paths of its own.
type invocation struct {
	Request config.Request `json:"request"`
	// Redacted means that an agent's spec lost its credentials, and must be given again.
	Redacted bool `json:"redacted,omitzero"`
	// WorkDir is relative to the run folder; Project and Config are relative to WorkDir.
	WorkDir string `json:"workDir"`
	Project string `json:"project,omitempty"`
	Config  string `json:"config,omitempty"`
	// ClusterID names the run on the cluster that it was submitted to, if any.
	ClusterID string `json:"clusterId,omitempty"`
}

func describeInvocation(found *settings, flags *requestFlags, out string) invocation {
	started := invocation{Request: flags.Request, Project: relativePath(found.workDir, found.project), Config: relativePath(found.workDir, flags.configPath)}
	started.Request.Agents = nil
	for _, spec := range flags.Agents {
		started.Request.Agents = append(started.Request.Agents, agent.SafeSpec(spec))
	}
	started.Redacted = !slices.Equal(started.Request.Agents, flags.Agents)
	if out == "" {
		out = filepath.Join(store.RunsDir, "run")
	}
	started.WorkDir = relativePath(fromDir(found.workDir, out), found.workDir)
	return started
}

func relativePath(base, path string) string {
	if path == "" {
		return ""
	}
	if relative, err := filepath.Rel(base, fromDir(base, path)); err == nil {
		return filepath.ToSlash(relative)
	}
	return path
}

// fromDir resolves a path against a folder. An empty path stays empty.
func fromDir(dir, path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
