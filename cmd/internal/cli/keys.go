package cli

import (
	"cmp"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/hostfns/dataset"
	"github.com/wasmeval/wasmeval/hostfns/fault"
)

const (
	defaultKeyFile = "wasmeval.key"
	keyVariable    = "WASMEVAL_SIGNING_KEY"
	privateKeyType = "PRIVATE KEY"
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
			if err := createKeyFile(out, pem.EncodeToMemory(&pem.Block{Type: privateKeyType, Bytes: encoded}), 0o600); err != nil {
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

func (a *app) privateKey(path string) (ed25519.PrivateKey, error) {
	data, place := []byte(a.getenv(keyVariable)), "$"+keyVariable
	if strings.Contains(path, privateKeyType) {
		return nil, fault.New(fault.Usage, "--key takes a file's name, not the key itself").WithHint("put the key's text in $%s", keyVariable)
	}
	if path != "" || len(data) == 0 {
		var err error
		place = cmp.Or(path, defaultKeyFile)
		if data, err = os.ReadFile(place); err != nil {
			return nil, fault.New(fault.Usage, "reading the private key: %w", err).WithHint("name it with --key, or make one with `wasmeval keygen`")
		}
	}
	// What is not text holds no block either.
	text, _ := dataset.Text(place, data)
	if block, _ := pem.Decode(text); block != nil {
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		if key, is := parsed.(ed25519.PrivateKey); is {
			return key, nil
		}
	}
	return nil, fault.New(fault.Usage, "%s is not an unencrypted Ed25519 private key in PKCS#8 PEM form", place).
		WithHint("give the .key file that `wasmeval keygen` made")
}

// publicKey takes a key, or the name of a file that holds one.
func publicKey(word string) (string, error) {
	const hint = "a public key starts with ed25519:, and `wasmeval keygen` saves it in a .pub file"
	if strings.Contains(word, privateKeyType) {
		return "", fault.New(fault.Usage, "--key was given a private key, and takes a public one").WithHint(hint)
	}
	key := word
	if data, err := os.ReadFile(word); err == nil {
		text, _ := dataset.Text(word, data)
		key = strings.TrimSpace(string(text))
	}
	if _, valid := pack.ParseKey(key); !valid {
		return "", fault.New(fault.Usage, "%q is neither a public key nor a file that holds one", word).WithHint(hint)
	}
	return key, nil
}
