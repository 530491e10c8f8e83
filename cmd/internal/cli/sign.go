package cli

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wasmeval/wasmeval/engine"
	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/engine/remote"
	"github.com/wasmeval/wasmeval/hostfns/fault"
)

const (
	defaultKeyFile = "wasmeval.key"
	keyVariable    = "WASMEVAL_SIGNING_KEY"
)

func (a *app) keygenCommand() *cobra.Command {
	var out string
	command := &cobra.Command{
		Use:   "keygen",
		Short: "Make a key pair for signing packs",
		Long:  "Make an Ed25519 key pair, and print the public key. That is also saved beside the private one, in a .pub file.",
		Args:  expectArgs(0, 0),
		RunE: func(*cobra.Command, []string) error {
			public, private, err := ed25519.GenerateKey(nil)
			if err != nil {
				return err
			}
			encoded, err := x509.MarshalPKCS8PrivateKey(private)
			if err != nil {
				return err
			}
			if err := createKeyFile(out, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded}), 0o600); err != nil {
				return err
			}
			publicFile := strings.TrimSuffix(out, ".key") + ".pub"
			if err := createKeyFile(publicFile, []byte(pack.FormatKey(public)+"\n"), 0o666); err != nil {
				return errors.Join(err, os.Remove(out))
			}
			a.note("Keep %s secret and out of version control. Share %s, which holds:", out, publicFile)
			return a.say("%s", pack.FormatKey(public))
		},
	}
	command.Flags().StringVarP(&out, "out", "o", defaultKeyFile, "the `FILE` for the private key")
	return command
}

func createKeyFile(path string, contents []byte, mode fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if errors.Is(err, fs.ErrExist) {
		return fault.New(fault.Usage, "%s exists, and keys are never overwritten", path).WithHint("choose another name with --out")
	}
	if err != nil {
		return err
	}
	_, err = file.Write(contents)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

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

func (a *app) privateKey(path string) (ed25519.PrivateKey, error) {
	text, place := []byte(a.getenv(keyVariable)), "$"+keyVariable
	if strings.Contains(path, "PRIVATE KEY") {
		return nil, fault.New(fault.Usage, "--key takes a file's name, not the key itself").WithHint("put the key's text in $%s", keyVariable)
	}
	if path != "" || len(text) == 0 {
		var err error
		place = cmp.Or(path, defaultKeyFile)
		if text, err = os.ReadFile(place); err != nil {
			return nil, fault.New(fault.Usage, "reading the private key: %w", err).WithHint("name it with --key, or make one with `wasmeval keygen`")
		}
	}
	if block, _ := pem.Decode(bytes.TrimPrefix(text, []byte("\ufeff"))); block != nil {
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		if key, is := parsed.(ed25519.PrivateKey); is {
			return key, nil
		}
	}
	return nil, fault.New(fault.Usage, "%s is not an unencrypted Ed25519 private key in PKCS#8 PEM form", place).
		WithHint("give the .key file that `wasmeval keygen` made")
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
