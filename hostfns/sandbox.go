package hostfns

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wasmeval/wasmeval/hostfns/check"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/limits"
	"github.com/wasmeval/wasmeval/hostfns/sandbox"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

const (
	// workspaceAssets is the folder of a pack that every sandbox starts with.
	workspaceAssets = "workspace"
	// maxRunningCommands bounds the output that the host holds for one attempt. More wait their turn.
	maxRunningCommands = 32
)

// sandboxState is an attempt's sandbox, which is made on first use and never in a replay.
type sandboxState struct {
	// asked means that the guest has made a request. It belongs to the guest's goroutine.
	asked bool
	// sent means that a sandbox made from now on is its own baseline.
	sent atomic.Bool

	mu       sync.Mutex
	live     sandbox.Sandbox
	running  chan struct{}
	baseline sandbox.Tree
}

type sandboxRequest struct {
	Op        string            `json:"op"`
	Command   string            `json:"command,omitempty"`
	Args      []string          `json:"args,omitempty"`
	Script    string            `json:"script,omitempty"`
	Env       map[string]string `json:"env,omitempty"`
	Cwd       string            `json:"cwd,omitempty"`
	Root      bool              `json:"root,omitzero"`
	Stream    bool              `json:"stream,omitzero"`
	TimeoutMs *float64          `json:"timeoutMs,omitzero"`
	Wait      bool              `json:"wait,omitzero"`

	Path   string        `json:"path,omitempty"`
	Binary bool          `json:"binary,omitzero"`
	Dir    string        `json:"dir,omitempty"`
	Files  []sandboxFile `json:"files,omitempty"`
	Asset  string        `json:"asset,omitempty"`
	Ignore []string      `json:"ignore,omitempty"`

	// An empty list differs from none, which means the default.
	Extensions  []string `json:"extensions,omitzero"`
	IgnoreDirs  []string `json:"ignoreDirs,omitzero"`
	IgnoreFiles []string `json:"ignoreFiles,omitzero"`
}

type sandboxFile struct {
	Path    string `json:"path"`
	Content string `json:"content,omitempty"`
	Base64  []byte `json:"base64,omitempty"`
}

// sandboxEntry is a request as the journal holds it. Digests stand for files
// that are in the pack, so that a rescore notices when they change.
type sandboxEntry struct {
	sandboxRequest
	SHA256    string `json:"sha256,omitempty"`
	Workspace string `json:"workspace,omitempty"`
}

// sandboxWork does a request and returns the reply, to be written as JSON.
type sandboxWork func(context.Context, sandbox.Sandbox) (any, error)

func (a *Attempt) serveSandbox(request []byte) ([]byte, error) {
	var r sandboxRequest
	if err := a.decode(request, &r); err != nil {
		return nil, err
	}
	if err := a.config.Grants.Require(limits.AllowSandbox); err != nil {
		return nil, err
	}
	switch r.Op {
	case "info":
		// The id is the sandbox's host name. One that varied would change the fuel from run to run.
		return wire.Marshal(map[string]string{"workdir": sandbox.Workdir, "sandboxId": "sandbox"})
	case "run", "shell":
		return a.runInSandbox(r)
	case "read":
		return a.readFromSandbox(r)
	case "exists":
		return a.inSandbox(sandboxEntry{sandboxRequest: r}, func(ctx context.Context, box sandbox.Sandbox) (any, error) {
			exists, err := box.Exists(ctx, r.Path)
			return map[string]bool{"exists": exists}, err
		})
	case "write":
		return a.writeToSandbox(r)
	case "upload":
		return a.uploadToSandbox(r)
	case "sources":
		return a.readSources(r)
	case "diff":
		return a.liveDiff()
	}
	return nil, check.Unknown("sandbox operation", r.Op, "info", "run", "shell", "read", "exists", "write", "upload", "sources", "diff")
}

func (a *Attempt) runInSandbox(r sandboxRequest) ([]byte, error) {
	command := sandbox.Command{Args: append([]string{r.Command}, r.Args...), Env: r.Env, Dir: r.Cwd, Root: r.Root}
	if r.Op == "shell" {
		command.Args = []string{"bash", "-c", "--", r.Script}
	}
	var timeout time.Duration
	if r.TimeoutMs != nil {
		if *r.TimeoutMs < 1 {
			return nil, fault.New(fault.Guest, "timeoutMs must be at least 1")
		}
		// One that the attempt's own timeout precedes must not turn that error into a result.
		if *r.TimeoutMs < float64(a.config.Limits.Get(limits.Timeout)) {
			timeout = time.Duration(*r.TimeoutMs * float64(time.Millisecond))
		}
	}
	wait, stream := r.Wait, r.Stream
	r.Wait, r.Stream = false, false
	request, work, err := a.prepareSandbox(sandboxEntry{sandboxRequest: r}, func(ctx context.Context, box sandbox.Sandbox) (any, error) {
		select {
		case a.box.running <- struct{}{}:
			defer func() { <-a.box.running }()
			return box.Run(ctx, command, timeout)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	})
	if err != nil {
		return nil, err
	}
	return a.begin(operation{effect: sandboxEffect(request, work), stream: stream}, wait)
}

func (a *Attempt) logOutput(reply wire.Raw) {
	var result sandbox.Result
	if wire.Unmarshal(reply, &result) == nil {
		a.Print([]byte(result.Stdout))
		a.Print([]byte(result.Stderr))
	}
}

// inSandbox does a request at once, or in a replay returns its stored reply.
func (a *Attempt) inSandbox(entry sandboxEntry, work sandboxWork) (wire.Raw, error) {
	request, prepared, err := a.prepareSandbox(entry, work)
	if err != nil {
		return nil, err
	}
	return a.exchange(request, prepared)
}

// askSandbox is inSandbox for a reply that the host reads itself.
func (a *Attempt) askSandbox(r sandboxRequest, reply any, work sandboxWork) error {
	encoded, err := a.inSandbox(sandboxEntry{sandboxRequest: r}, work)
	if err == nil && wire.Unmarshal(encoded, reply) != nil {
		return fault.New(fault.Diverged, "the stored sandbox effect is damaged")
	}
	return err
}

func (a *Attempt) prepareSandbox(entry sandboxEntry, work sandboxWork) (wire.Raw, func(context.Context) (wire.Raw, error), error) {
	if err := a.config.Grants.Require(limits.AllowSandbox); err != nil {
		return nil, nil, err
	}
	if !a.box.asked && a.isAssetFolder(workspaceAssets) {
		files, err := a.payForAssets(a.assetsUnder(workspaceAssets, nil), "")
		if err != nil {
			return nil, nil, err
		}
		entry.Workspace = digestOf(files)
	}
	a.box.asked = true
	request, err := wire.Marshal(entry)
	return request, func(ctx context.Context) (wire.Raw, error) {
		box, err := a.liveSandbox(ctx)
		if err != nil {
			return nil, err
		}
		reply, err := work(ctx, box)
		if err != nil {
			return nil, err
		}
		return wire.Marshal(reply)
	}, err
}

// liveSandbox returns the real sandbox, making it on first use. Any goroutine may call it.
func (a *Attempt) liveSandbox(ctx context.Context) (sandbox.Sandbox, error) {
	if err := a.config.Grants.Require(limits.AllowSandbox); err != nil {
		return nil, err
	}
	a.box.mu.Lock()
	defer a.box.mu.Unlock()
	if a.box.live != nil {
		return a.box.live, nil
	}
	if a.config.Sandbox == nil {
		return nil, fault.New(fault.Sandbox, "the run has no sandbox backend")
	}
	workspace, err := a.openAssets(a.assetsUnder(workspaceAssets, nil), "")
	if err != nil {
		return nil, err
	}
	var programs []string
	if resident, lives := a.config.Agent.(interface{ Programs() []string }); lives {
		programs = resident.Programs()
	}
	box, err := a.config.Sandbox.Start(ctx, programs...)
	if err != nil {
		return nil, err
	}
	if err = box.WriteFiles(ctx, workspace); err == nil && a.box.sent.Load() && len(workspace) > 0 {
		a.box.baseline, err = a.scanBaseline(ctx, box)
	}
	if err != nil {
		box.Close()
		return nil, err
	}
	a.box.live, a.box.running = box, make(chan struct{}, maxRunningCommands)
	return box, nil
}

func (a *Attempt) closeSandbox() {
	if a.box.live != nil {
		// The verdict cannot depend on it, since a replay has no sandbox to close.
		_ = a.box.live.Close()
	}
}
