// Package ts embeds the TypeScript SDK, so that authors need no published package.
package ts

import (
	"embed"
	"io/fs"
)

// Source holds the SDK's modules, under src/.
//
//go:embed src
var Source embed.FS

//go:embed types
var types embed.FS

//go:embed tsconfig.editor.json
var editorConfig string

// EditorFiles returns, by name, the files that give editors and tsc the SDK's
// types when they are put at a project's root.
func EditorFiles() map[string][]byte {
	declarations := []byte("// The types of the wasmeval SDK, written by `wasmeval init`.\n")
	// Reading files that are embedded cannot fail.
	names, _ := fs.Glob(types, "types/*.d.ts")
	for _, name := range names {
		text, _ := types.ReadFile(name)
		declarations = append(append(declarations, '\n'), text...)
	}
	return map[string][]byte{"wasmeval.d.ts": declarations, "tsconfig.json": []byte(editorConfig)}
}
