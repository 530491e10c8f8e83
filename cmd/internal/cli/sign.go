package cli

import (
	"cmp"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/wasmeval/wasmeval/engine"
	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/engine/remote"
	"github.com/wasmeval/wasmeval/hostfns/fault"
)

func (a *app) signCommand() *cobra.Command {
	var keyFile, out string
	command := &cobra.Command{
		Use:   "sign PACK",
		Short: "Sign a pack",
		Long:  "Sign a pack, replacing any signature that it has. The signature goes inside the file, which stays a valid .wasm.",
		Args:  expectArgs(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			key, err := a.privateKey(keyFile)
			if err != nil {
				return err
			}
			unsigned, err := openBuilt(args[0])
			if err != nil {
				return err
			}
			signed, err := unsigned.Sign(key)
			if err == nil {
				err = a.savePack(signed, cmp.Or(out, args[0]))
			}
			if err != nil {
				return err
			}
			return a.say("signed by %s", signed.Manifest.Signer)
		},
	}
	command.Flags().StringVar(&keyFile, "key", "", "the private key's `FILE` (default: the text of $"+keyVariable+", or else "+defaultKeyFile+")")
	command.Flags().StringVarP(&out, "out", "o", "", "the `PACK` to write (default: the same file)")
	return command
}

// openBuilt runs none of a pack's code, as it takes neither a project nor a bare module.
func openBuilt(path string) (*pack.Pack, error) {
	if remote.Handles(path) {
		return nil, fault.New(fault.Usage, "a pack file is needed here, not a URL").WithHint("download it with `wasmeval pull`")
	}
	notBuilt := fault.New(fault.Usage, "%s is not a built pack", path).WithHint("make one with `wasmeval build`")
	if engine.IsProject(path) {
		return nil, notBuilt
	}
	data, err := pack.Read(path)
	if err != nil {
		return nil, err
	}
	opened, err := pack.Open(data)
	if errors.Is(err, pack.ErrBare) {
		return nil, notBuilt
	}
	return opened, fault.Within(path, err)
}

func (a *app) verifyCommand() *cobra.Command {
	var f requestFlags
	command := &cobra.Command{
		Use:   "verify PACK",
		Short: "Check a pack's signature",
		Long: `Check that a pack is as its signer left it. With --key, or keys in the config, the
signer must be one of those. PACK may also be an https URL or oci://….`,
		Args: expectArgs(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			opened, keys, err := a.openVetted(command.Context(), args[0], &f)
			if err != nil {
				return err
			}
			signer := opened.Manifest.Signer
			if signer == "" {
				return fault.New(fault.Denied, "the pack is not signed")
			}
			standing := "a key that you trust"
			if !slices.Contains(keys, signer) {
				standing = "which anyone could have made; to check that it is the author's, give their key with --key"
			}
			return a.say("%s is signed by %s, %s", opened.Digest(), signer, standing)
		},
	}
	f.addKeys(command.Flags())
	f.addConfig(command.Flags())
	return command
}
