package cli

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

func makeKeys(t *testing.T) (public, private string) {
	t.Helper()
	stem := filepath.Join(t.TempDir(), "author")
	if code := Main(Process{Context: t.Context(), Args: []string{"keygen", "-o", stem + ".key"}, Stdout: io.Discard, Stderr: io.Discard}); code != 0 {
		t.Fatalf("keygen exited with %d", code)
	}
	read := func(path string) string {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	return read(stem + ".pub"), read(stem + ".key")
}

func TestKeyFilesAreReadAsWindowsSavesThem(t *testing.T) {
	public, private := makeKeys(t)
	for _, saved := range []encoding.Encoding{unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)} {
		save := func(text string) string {
			path := filepath.Join(t.TempDir(), "key")
			data, err := saved.NewEncoder().Bytes([]byte(strings.ReplaceAll(text, "\n", "\r\n")))
			if err == nil {
				err = os.WriteFile(path, data, 0o600)
			}
			if err != nil {
				t.Fatal(err)
			}
			return path
		}
		if got, err := publicKey(save(public)); got+"\n" != public {
			t.Errorf("the public key in %v: got %q, %v", saved, got, err)
		}
		if _, err := new(app).privateKey(save(private)); err != nil {
			t.Errorf("the private key in %v: %v", saved, err)
		}
	}
}

func TestAPrivateKeyGivenAsAFlagIsNotPrinted(t *testing.T) {
	_, private := makeKeys(t)
	for _, command := range []string{"sign", "verify", "run"} {
		var printed strings.Builder
		code := Main(Process{Context: t.Context(), Args: []string{command, "pack.wasm", "--key", private}, Stdout: &printed, Stderr: &printed})
		if code != int(exitErrored) || !strings.Contains(printed.String(), "--key") || strings.Contains(printed.String(), strings.Split(private, "\n")[1]) {
			t.Errorf("%s exited with %d: %s", command, code, &printed)
		}
	}
}
