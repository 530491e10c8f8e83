// Package golang compiles a Go project with the standard toolchain.
package golang

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wasmeval/wasmeval/engine/build/internal/guest"
	"github.com/wasmeval/wasmeval/engine/build/internal/toolchain"
	guestsdk "github.com/wasmeval/wasmeval/guest-sdk"
	"github.com/wasmeval/wasmeval/hostfns/fault"
)

const sdkPackage = guestsdk.GoModule + "/eval"

// Compile builds the main package in the project's evals folder, or else at its
// root, as a WASI reactor.
func Compile(ctx context.Context, project guest.Project) (*guest.Compiled, error) {
	workshop, release, err := toolchain.Workshop(ctx, project.CacheDir, "go")
	if err != nil {
		return nil, err
	}
	defer release()
	module, err := findModule(project.Root)
	if err != nil {
		return nil, err
	}
	overlay, err := module.writeOverlay(workshop)
	if err != nil {
		return nil, err
	}
	tool := toolchain.Tool{
		Name: "go", Install: "install Go " + guestsdk.GoVersion + " or later from https://go.dev/dl", Dir: project.Root,
		// A blank GOFLAGS, unlike an empty one, overrides `go env -w`.
		Environ: append(slices.Clip(project.Environ), "GOOS=wasip1", "GOARCH=wasm", "GOWASM=", "CGO_ENABLED=0", "GOWORK=off", "GOFLAGS= "),
	}
	common := []string{"-overlay", overlay, "-mod=readonly", "-trimpath", "-buildvcs=false"}
	target, output := "./"+packageDir(project), filepath.Join(workshop, "evals.wasm")

	listing, err := tool.Run(ctx, slices.Concat([]string{"list"}, common, []string{"-deps", "-e", "-f", listFormat, target})...)
	if err != nil {
		return nil, err
	}
	linkerFlags := strings.Join([]string{
		"-s -w -buildid= -checklinkname=0", setString("projectPrefix", module.prefix), setString("onlyFile", project.Only),
	}, " ")
	if err := os.RemoveAll(output); err != nil {
		return nil, err
	}
	_, err = tool.Run(ctx, slices.Concat([]string{"build"}, common, []string{"-buildmode=c-shared", "-ldflags", linkerFlags, "-o", output, target})...)
	if err != nil {
		return nil, explain(err, module)
	}
	compiled := &guest.Compiled{Needs: map[string][]string{}, Inputs: []string{filepath.Join(module.dir, "go.mod"), filepath.Join(module.dir, "go.sum")}}
	if compiled.Module, err = toolchain.ReadPack(output, "import "+sdkPackage+", and call eval.Add in func main"); err != nil {
		return nil, err
	}
	return compiled, addSources(compiled, project, module, listing)
}

// listFormat prints each source file that can change: those of the main module,
// and of modules that it replaces with a folder.
const listFormat = `{{if and .Module (or .Module.Main (and .Module.Replace (not .Module.Replace.Version)))}}` +
	`{{range .GoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}` +
	`{{range .SFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}` +
	`{{range .EmbedFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}` +
	`{{else if eq .ImportPath "runtime"}}{{.Root}}/VERSION{{end}}`

func packageDir(project guest.Project) string {
	if project.Only != "" {
		return path.Dir(project.Only)
	}
	if slices.ContainsFunc(project.Files, func(file string) bool { return path.Dir(file) == guest.EvalsDir && path.Ext(file) == ".go" }) {
		return guest.EvalsDir
	}
	return "."
}

func setString(variable, value string) string {
	quote := "'"
	if strings.Contains(value, quote) {
		quote = `"`
	}
	return "-X " + quote + sdkPackage + "." + variable + "=" + value + quote
}

func explain(err error, module *module) error {
	coded, ok := errors.AsType[*fault.Error](err)
	switch {
	case !ok:
		return err
	case strings.Contains(coded.Message, "requires exactly one main package"):
		return fault.New(fault.Usage, "the evals are not in package main").WithHint("write `package main`, and call eval.Add in func main")
	case strings.Contains(coded.Message, "function main is undeclared"):
		return fault.New(fault.Usage, "the evals' package has no func main").WithHint("add one; it may be empty")
	case strings.Contains(coded.Message, "go.mod") || strings.Contains(coded.Message, "go.sum") || strings.Contains(coded.Message, "providing package"):
		if module.onDisk {
			return coded.WithHint("run `go mod tidy` in %s", module.dir)
		}
		return coded.WithHint("to use other modules, the project needs a go.mod; `wasmeval init --lang go` writes one")
	}
	return err
}

func addSources(compiled *guest.Compiled, project guest.Project, module *module, listing string) error {
	sdkDir := filepath.Join(module.dir, guestsdk.GoDir) + string(filepath.Separator)
	for line := range strings.Lines(listing) {
		file := filepath.Clean(strings.TrimSpace(line))
		if !filepath.IsAbs(file) || strings.HasPrefix(file, sdkDir) {
			continue
		}
		compiled.Inputs = append(compiled.Inputs, file)
		name, inside := toolchain.ProjectFile(project, project.Root, file)
		if !inside {
			compiled.Inputs = append(compiled.Inputs, filepath.Dir(file))
		}
		if !inside || path.Ext(name) != ".go" {
			continue
		}
		source, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		compiled.Sources = append(compiled.Sources, name)
		if err := scan(compiled, name, source); err != nil {
			return err
		}
	}
	return nil
}
