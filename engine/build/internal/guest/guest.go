// Package guest is what the builder and each language's compiler say to one another.
package guest

// Project is a folder of evals.
type Project struct {
	// Root is absolute, with links resolved.
	Root string
	// Only, if set, is the one eval file to build.
	Only string
	// Files leaves out dependencies, build output and secrets. Like every path
	// here but Root and Inputs, they are relative to Root and use slashes.
	Files Files
	// Trusted lets the build read outside Root.
	Trusted  bool
	CacheDir string
	Environ  []string
}

// Compiled is a project as a Wasm module, with what the module needs beside it.
type Compiled struct {
	Module []byte
	// Generated holds assets that the build made, all under .wasmeval/.
	Generated map[string][]byte
	// SourceMaps leads from a file name in a location to its map in Generated.
	SourceMaps map[string]string
	// Sources are packed, so that results can be read beside them.
	Sources []string
	Refs    []Ref
	// Needs lists, by source file, whether its evals use the sandbox or a judge.
	Needs map[string][]string
	// NeedsFollowHelpers means that a file's Needs include those of the helpers that
	// it calls. Otherwise any eval may be calling those in a file that defines none.
	NeedsFollowHelpers bool
	// Inputs are the absolute paths of what may change: the files that were read,
	// and the folders outside the project in which a new file would be.
	Inputs []string
}

// Ref is a string in a source file that may name a project file or folder.
type Ref struct {
	Path string
	From string
	Line int
	// Certain means that the path is surely loaded, so it must exist.
	Certain bool
}
