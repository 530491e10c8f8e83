// Package rust compiles a crate with cargo into an Extism plugin.
package rust

import (
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wasmeval/wasmeval/engine/build/internal/guest"
	"github.com/wasmeval/wasmeval/engine/build/internal/toolchain"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

const target = "wasm32-unknown-unknown"

// Compile builds the library of the project's Cargo.toml.
func Compile(ctx context.Context, project guest.Project) (*guest.Compiled, error) {
	workshop, release, err := toolchain.Workshop(ctx, project.CacheDir, "rust")
	if err != nil {
		return nil, err
	}
	defer release()
	staged, err := newStage(project, workshop)
	if err != nil {
		return nil, err
	}
	flags, err := compilerFlags(ctx, rustTool("rustc", staged.dir, project.Environ))
	if err != nil {
		return nil, err
	}
	cargo := rustTool("cargo", staged.dir, append(slices.Clip(project.Environ),
		"CARGO_TARGET_DIR="+filepath.Join(workshop, "target"),
		"CARGO_ENCODED_RUSTFLAGS="+strings.Join(flags, "\x1f"),
		"CARGO_PROFILE_RELEASE_LTO=fat", "CARGO_PROFILE_RELEASE_STRIP=symbols",
		// An overflow that wrapped would be a wrong verdict.
		"CARGO_PROFILE_RELEASE_OVERFLOW_CHECKS=true",
	))
	if project.Only != "" {
		cargo.Environ = append(cargo.Environ, "WASMEVAL_ONLY_FILE="+project.Only)
	}
	messages, err := cargo.Run(ctx, "rustc", "--quiet", "--lib", "--crate-type=cdylib", "--release", "--target", target,
		"--color=never", "--message-format=json-render-diagnostics")
	if err := staged.keepLock(); err != nil {
		return nil, err
	}
	if err != nil {
		return nil, err
	}
	output := builtModule(messages)
	module, err := toolchain.ReadPack(output, "name the function that defines them: `wasmeval::evals!(define);`")
	if err != nil {
		return nil, err
	}
	compiled := &guest.Compiled{Needs: map[string][]string{}}
	if compiled.Module, err = guardStack(module); err != nil {
		return nil, err
	}
	return compiled, addSources(compiled, project, staged, strings.TrimSuffix(output, ".wasm")+".d")
}

func rustTool(name, dir string, environ []string) toolchain.Tool {
	return toolchain.Tool{
		Name: name, Dir: dir, Environ: environ,
		Install: "install Rust from https://rustup.rs, then run `rustup target add " + target + "`",
	}
}

// compilerFlags keep this machine's paths out of the module, where they would be in panic messages.
func compilerFlags(ctx context.Context, rustc toolchain.Tool) ([]string, error) {
	sysroot, err := rustc.Run(ctx, "--print=sysroot")
	if err != nil {
		return nil, err
	}
	libraries := filepath.Join(sysroot, "lib", "rustlib")
	if _, err := os.Stat(filepath.Join(libraries, target)); err != nil {
		return nil, fault.New(fault.Usage, "the Rust toolchain in %s lacks the target %s", sysroot, target).
			WithHint("run `rustup target add %s`, or install your distribution's package for that target", target)
	}
	version, err := rustc.Run(ctx, "-vV")
	if err != nil {
		return nil, err
	}
	_, rest, _ := strings.Cut(version, "commit-hash: ")
	commit, _, _ := strings.Cut(rest, "\n")
	return []string{
		"--remap-path-prefix=" + cargoHome(rustc.Environ) + "=/cargo",
		// This is what the standard library's files are called where its source is not installed.
		"--remap-path-prefix=" + filepath.Join(libraries, "src", "rust") + "=/rustc/" + commit,
	}, nil
}

func cargoHome(environ []string) string {
	variables := map[string]string{}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		variables[name] = value
	}
	return cmp.Or(variables["CARGO_HOME"], filepath.Join(cmp.Or(variables["USERPROFILE"], variables["HOME"]), ".cargo"))
}

// builtModule is the last module in cargo's messages, since dependencies come first.
func builtModule(messages string) (module string) {
	for line := range strings.Lines(messages) {
		var artifact struct {
			Filenames []string `json:"filenames"`
		}
		if wire.Unmarshal([]byte(line), &artifact) != nil {
			continue
		}
		for _, name := range artifact.Filenames {
			if filepath.Ext(name) == ".wasm" {
				module = name
			}
		}
	}
	return module
}

// addSources reads cargo's list of what the module was built from, which is a rule for make.
func addSources(compiled *guest.Compiled, project guest.Project, staged *stage, ruleFile string) error {
	rule, err := os.ReadFile(ruleFile)
	if err != nil {
		return err
	}
	_, list, _ := strings.Cut(string(rule), ": ")
	for _, name := range project.Files {
		if base := path.Base(name); strings.HasPrefix(base, "Cargo.") || strings.HasPrefix(base, "rust-toolchain") || path.Dir(name) == ".cargo" {
			compiled.Inputs = append(compiled.Inputs, filepath.Join(project.Root, name))
		}
	}
	for _, field := range strings.Fields(strings.ReplaceAll(list, `\ `, "\x00")) {
		file := strings.ReplaceAll(field, "\x00", " ")
		name, inProject := toolchain.ProjectFile(project, staged.dir, file)
		if inProject {
			compiled.Inputs = append(compiled.Inputs, filepath.Join(project.Root, name))
		} else if !strings.HasPrefix(file, filepath.Dir(staged.dir)) {
			compiled.Inputs = append(compiled.Inputs, file, manifestOf(file))
		}
		if inProject && path.Ext(name) == ".rs" {
			compiled.Sources = append(compiled.Sources, name)
			scan(compiled, name, string(staged.files[name]))
		}
	}
	return nil
}

// manifestOf returns the nearest Cargo.toml, which cargo leaves out of its list.
func manifestOf(file string) string {
	for dir := filepath.Dir(file); ; dir = filepath.Dir(dir) {
		manifest := filepath.Join(dir, "Cargo.toml")
		if _, err := os.Stat(manifest); err == nil || dir == filepath.Dir(dir) {
			return manifest
		}
	}
}
