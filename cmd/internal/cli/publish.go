package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/engine/remote"
)

func (a *app) pushCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "push PACK oci://REGISTRY/REPOSITORY[:TAG]",
		Short:   "Publish a pack in an OCI registry",
		Long:    "Publish a pack in an OCI registry, with the credentials of `docker login`, and print its pinned address.",
		Example: "  wasmeval push support.wasm oci://registry.example.com/evals/support:1.2.0",
		Args:    expectArgs(2, 2),
		RunE: func(command *cobra.Command, args []string) error {
			pushed, err := openBuilt(args[0])
			if err != nil {
				return err
			}
			to, err := remote.Parse(args[1])
			if err != nil {
				return err
			}
			digest, err := remote.Push(command.Context(), pushed, to)
			if err != nil {
				return err
			}
			if pushed.Manifest.Signer == "" {
				a.note("note: the pack is not signed; `wasmeval sign` lets others check that it is yours")
			}
			return a.say("%s", to.Pinned(digest))
		},
	}
}

func (a *app) pullCommand() *cobra.Command {
	var f requestFlags
	var out string
	command := &cobra.Command{
		Use:   "pull ADDRESS",
		Short: "Download a pack from an OCI registry or an https URL",
		Example: `  wasmeval pull oci://registry.example.com/evals/support:1.2.0 --key author.pub
  wasmeval pull 'https://example.com/support.wasm#sha256:HEX' -o support.wasm`,
		Args: expectArgs(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			source, err := remote.Parse(args[0])
			if err != nil {
				return err
			}
			pulled, _, err := a.openVetted(command.Context(), args[0], &f)
			if err != nil {
				return err
			}
			// The name comes from the operator's words, so that a pack cannot choose what it overwrites.
			return a.savePack(pulled, cmp.Or(out, cmp.Or(strings.Trim(strings.TrimSuffix(source.Name(), ".wasm"), `./\`), "pack")+".wasm"))
		},
	}
	command.Flags().StringVarP(&out, "out", "o", "", "the `PACK` to write (default: the address's last part, with .wasm)")
	f.addKeys(command.Flags())
	f.addConfig(command.Flags())
	return command
}

// openVetted gets a pack without running any of it, and requires one of the trusted keys if there are any.
func (a *app) openVetted(ctx context.Context, source string, flags *requestFlags) (opened *pack.Pack, keys []string, err error) {
	found, err := a.settingsFor("", flags)
	if err != nil {
		return nil, nil, err
	}
	if remote.Handles(source) {
		opened, err = a.download(ctx, source)
	} else {
		opened, err = openBuilt(source)
	}
	if keys = slices.Concat(flags.Keys, found.config.Keys); err == nil && len(keys) > 0 {
		err = opened.RequireSigner(keys)
	}
	return opened, keys, err
}
