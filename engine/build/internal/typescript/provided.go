package typescript

import (
	"strings"

	"github.com/wasmeval/wasmeval/hostfns/fault"
)

// sdkPrefix starts the name of each of the SDK's modules. No project's file is resolved to such a name.
const sdkPrefix = "wasmeval:"

var (
	sdkModules = map[string]string{
		"": "modules/index", "/expect": "modules/expect", "/loaders": "modules/loaders",
		"/reporters": "modules/reporters", "/sandbox": "modules/sandbox",
	}
	nodeModules = map[string]string{
		"fs": "node/fs", "fs/promises": "node/fs-promises", "path": "node/path", "path/posix": "node/path", "url": "node/url",
	}
)

const (
	useSandbox  = "run programs with t.sandbox.runCommand"
	useSend     = "a pack has no network; reach the agent with t.send"
	useProvided = "a pack has node:fs (which reads its assets), node:path and node:url; run other Node code in t.sandbox"
)

// insteadOf says what to use in place of each other module of Node.
var insteadOf = map[string]string{
	"assert": "use t.check or t.require", "test": "use defineEval",
	"child_process": useSandbox, "cluster": useSandbox, "worker_threads": useSandbox,
	"http": useSend, "https": useSend, "http2": useSend, "net": useSend, "tls": useSend, "dgram": useSend, "dns": useSend,
	"buffer": "use the global Buffer", "console": "use the global console", "perf_hooks": "use t.maxDuration",
	"crypto":      "use the globals crypto.randomUUID and crypto.getRandomValues, or an npm package in plain JavaScript",
	"os":          "a pack cannot see the host; pass values with --flag and read t.flags",
	"process":     "process.env is empty; pass values with --flag and read t.flags",
	"querystring": "use the global URLSearchParams", "timers": "use the global setTimeout",
	"util":        "use the globals TextEncoder, TextDecoder and structuredClone, and equals from wasmeval/expect",
	"async_hooks": useProvided, "constants": useProvided, "diagnostics_channel": useProvided, "events": useProvided,
	"inspector": useProvided, "module": useProvided, "readline": useProvided, "repl": useProvided, "stream": useProvided,
	"string_decoder": useProvided, "tty": useProvided, "v8": useProvided, "vm": useProvided, "zlib": useProvided,
}

// provided resolves the SDK and the modules of Node that it has. It returns "" for other imports.
func provided(specifier string) (string, error) {
	if module, found := nodeModules[strings.TrimPrefix(specifier, "node:")]; found {
		return sdkPrefix + module, nil
	}
	name, _, _ := strings.Cut(specifier, "/")
	if name != "wasmeval" && name != "niceeval" {
		return "", nil
	}
	if module, found := sdkModules[strings.TrimPrefix(specifier, name)]; found {
		return sdkPrefix + module, nil
	}
	var valid []string
	for subpath := range sdkModules {
		valid = append(valid, name+subpath)
	}
	hint := fault.Suggest(specifier, valid)
	if strings.HasPrefix(specifier, name+"/adapter") {
		hint = "an agent runs outside the pack: pass its file as --agent node:FILE"
	}
	return "", fault.New(fault.Usage, "an eval cannot import %q", specifier).WithHint("%s", hint)
}

// missingFromNode explains an import of one of Node's modules, and is nil for any other.
func missingFromNode(specifier string) *fault.Error {
	bare, explicit := strings.CutPrefix(specifier, "node:")
	name, _, _ := strings.Cut(bare, "/")
	instead, known := insteadOf[name]
	if !known && !explicit {
		return nil
	}
	if !known {
		instead = useProvided
	}
	return fault.New(fault.Usage, "%q is part of Node, which a pack does not run in", specifier).WithHint("%s", instead)
}
