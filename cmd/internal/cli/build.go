package cli

import (
	"io"
	"path/filepath"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/engine/report"
)

func (a *app) buildCommand() *cobra.Command {
	var f requestFlags
	var out string
	command := &cobra.Command{
		Use:   "build [SOURCE]",
		Short: "Make a .wasm pack from a project",
		Long:  "Make a .wasm pack from a project.\nFor Go and Rust this runs the toolchain on the project's code.",
		Args:  expectArgs(0, 1),
		RunE: func(command *cobra.Command, args []string) error {
			built, _, err := a.load(command.Context(), argOr(args, 0, "."), &f, true)
			if err != nil {
				return err
			}
			if out == "" {
				out = filepath.Base(built.Manifest.Name) + ".wasm"
			}
			return a.savePack(built, out)
		},
	}
	command.Flags().StringVarP(&out, "out", "o", "", "the `PACK` to write (default: its name, with .wasm)")
	f.addSource(command.Flags())
	return command
}

func (a *app) savePack(saved *pack.Pack, path string) error {
	err := replaceFile(path, func(file io.Writer) error {
		_, err := file.Write(saved.Bytes)
		return err
	})
	if err != nil {
		return err
	}
	return a.say("%s: %s, %s, %s, %s", report.Inline(path), plural(saved.Manifest.Size(), "eval"), plural(len(ownAssets(saved)), "file"),
		humanize.IBytes(uint64(len(saved.Bytes))), saved.Digest())
}
