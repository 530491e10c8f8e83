package eval

import (
	"encoding/base64"
	"maps"
	"slices"
	"time"

	"github.com/wasmeval/wasmeval/guest-sdk/go/internal/codec"
	"github.com/wasmeval/wasmeval/guest-sdk/go/internal/host"
)

// Sandbox is the attempt's own machine, made on first use. Relative paths
// resolve against its working directory.
type Sandbox struct{ options CommandOptions }

// Sandbox returns the attempt's sandbox. The operator must pass --allow sandbox.
func (t *T) Sandbox() Sandbox { return Sandbox{} }

// Workdir is the absolute path of the working directory.
func (Sandbox) Workdir() string { return call(host.Sandbox, request("info")).Get("workdir").Text() }

// ID names the sandbox.
func (Sandbox) ID() string { return call(host.Sandbox, request("info")).Get("sandboxId").Text() }

// CommandOptions say how commands run.
type CommandOptions struct {
	// Env adds variables.
	Env map[string]string
	Dir string
	// Root runs the command as the sandbox's root.
	Root bool
	// Stream copies the output to the attempt's log.
	Stream  bool
	Timeout time.Duration
}

// CommandResult is how a command ended.
type CommandResult struct {
	Stdout    string `json:"stdout,omitzero"`
	Stderr    string `json:"stderr,omitzero"`
	ExitCode  int    `json:"exitCode"`
	Truncated bool   `json:"truncated,omitzero"`
	TimedOut  bool   `json:"timedOut,omitzero"`
}

// With returns the same sandbox, running commands with these options.
func (Sandbox) With(options CommandOptions) Sandbox { return Sandbox{options} }

// Run runs a program, without a shell.
func (s Sandbox) Run(command string, args ...string) CommandResult {
	return s.execute(withList(request("run").Text("command", command), "args", args))
}

// Shell runs a script in bash.
func (s Sandbox) Shell(script string) CommandResult {
	return s.execute(request("shell").Text("script", script))
}

func (s Sandbox) execute(message codec.Object) CommandResult {
	message = message.Optional("cwd", s.options.Dir).Flag("root", s.options.Root).Flag("stream", s.options.Stream)
	if s.options.Env != nil {
		message = message.JSON("env", s.options.Env)
	}
	if s.options.Timeout != 0 {
		message = message.Int("timeoutMs", milliseconds(s.options.Timeout))
	}
	return decoded[CommandResult](callSlow(host.Sandbox, message))
}

// ReadFile returns a file's text, or an error if there is no such file.
func (Sandbox) ReadFile(path string) (string, error) { return readText(host.Sandbox, path) }

// Download is ReadFile for any bytes.
func (Sandbox) Download(path string) ([]byte, error) { return readBytes(host.Sandbox, path) }

// FileExists reports whether there is a regular file at path.
func (Sandbox) FileExists(path string) bool {
	return call(host.Sandbox, pathRequest("exists", path)).Get("exists") == "true"
}

// WriteFile writes text, making folders as needed.
func (s Sandbox) WriteFile(path, text string) { s.WriteFiles("", map[string]string{path: text}) }

// WriteFiles writes texts, by path, under dir.
func (Sandbox) WriteFiles(dir string, files map[string]string) {
	paths := slices.Sorted(maps.Keys(files))
	call(host.Sandbox, request("write").Optional("dir", dir).Objects("files", len(paths), func(o codec.Object, i int) codec.Object {
		return o.Text("path", paths[i]).Text("content", files[paths[i]])
	}))
}

// Upload is WriteFile for any bytes.
func (Sandbox) Upload(path string, data []byte) {
	call(host.Sandbox, request("write").Objects("files", 1, func(o codec.Object, _ int) codec.Object {
		return o.Text("path", path).Text("base64", base64.StdEncoding.EncodeToString(data))
	}))
}

// UploadDir copies a folder of the project into dir, without the entries that have an ignored name.
func (Sandbox) UploadDir(folder, dir string, ignore ...string) {
	call(host.Sandbox, withList(request("upload").Text("asset", folder).Optional("dir", dir), "ignore", ignore))
}

// SourceFilter chooses source files. A nil field keeps its default, which suits JavaScript projects.
type SourceFilter struct{ Extensions, IgnoreDirs, IgnoreFiles []string }

// SourceFile is a file of the working directory.
type SourceFile struct {
	Path    string `json:"path"`
	Content string `json:"content,omitzero"`
}

// SourceFiles returns the source files in the working directory.
func (Sandbox) SourceFiles(filter SourceFilter) []SourceFile {
	message := withList(request("sources"), "extensions", filter.Extensions)
	message = withList(withList(message, "ignoreDirs", filter.IgnoreDirs), "ignoreFiles", filter.IgnoreFiles)
	return decoded[[]SourceFile](call(host.Sandbox, message).Get("files"))
}

// Diff is what has changed since the first Send.
type Diff struct {
	// Changed holds the full text of each added or modified file.
	Changed map[string]string `json:"changed,omitzero"`
	Deleted []string          `json:"deleted,omitzero"`
}

// Diff returns the changes so far.
func (Sandbox) Diff() Diff { return decoded[Diff](call(host.Sandbox, request("diff"))) }

// File stands for a file's text. [T.Check] and judges read it at the end of the attempt, and [T.Require] at once.
type File struct{ path string }

// File returns a reference to a file, which need not exist yet.
func (Sandbox) File(path string) File { return File{path} }

// AppendTag is how the SDK sends the reference.
func (f File) AppendTag(o codec.Object) codec.Object { return o.Text("$file", f.path) }

// text is empty for a missing file. Any other error has made the attempt errored.
func (f File) text() string {
	text, _ := readText(host.Sandbox, f.path)
	return text
}

// FileChanged asserts that a file was added or modified.
func (Sandbox) FileChanged(path string) Assertion {
	return record(host.Check, new(scope).matching("fileChanged", path, nil), unwind())
}

// FileDeleted asserts that a file was deleted.
func (Sandbox) FileDeleted(path string) Assertion {
	return record(host.Check, new(scope).matching("fileDeleted", path, nil), unwind())
}

// NotInDiff asserts that no changed path or text, and no deleted path, matches.
func (Sandbox) NotInDiff(expression Regex) Assertion {
	return record(host.Check, new(scope).assertion("notInDiff").Value("pattern", expression), unwind())
}

// NoFailedShellCommands asserts that no shell call by the agent failed, in any session.
func (Sandbox) NoFailedShellCommands() Assertion {
	return record(host.Check, new(scope).assertion("noFailedShellCommands"), unwind())
}
