package config

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/joho/godotenv"

	"github.com/wasmeval/wasmeval/hostfns/dataset"
	"github.com/wasmeval/wasmeval/hostfns/fault"
)

const (
	dotenvFile   = ".env"
	maxFileBytes = 1 << 20
)

// Folder is the settings found in a folder. They count only once it is trusted.
type Folder struct {
	// Config is nil if the folder has none.
	Config *Config
	Dotenv map[string]string
}

// SettingsFiles lists the files in a folder that need trust.
func SettingsFiles(dir string) (names []string) {
	for _, name := range []string{FileName, dotenvFile} {
		// A .env may also be a Python environment.
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && !info.IsDir() {
			names = append(names, name)
		}
	}
	return names
}

// ReadFolder reads a folder's settings, and acts on none of them.
func ReadFolder(dir string) (*Folder, error) {
	folder := &Folder{}
	for _, name := range SettingsFiles(dir) {
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > maxFileBytes) {
			return nil, fault.New(fault.Usage, "%s is not a regular file of at most 1 MiB", path)
		}
		data, err := os.ReadFile(path)
		if err == nil && name == FileName {
			folder.Config, err = parse(path, data)
		} else if err == nil {
			folder.Dotenv, err = parseDotenv(path, data)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return folder, nil
}

func parseDotenv(path string, data []byte) (map[string]string, error) {
	text, err := dataset.Text(path, data)
	if err != nil {
		return nil, err
	}
	// The parser ends a comment only at a line feed.
	variables, err := godotenv.Unmarshal(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)))
	if err != nil {
		// The parser's own message quotes the file, keys and all.
		return nil, fault.New(fault.Usage, "%s cannot be read", path).WithHint("write one NAME=value on each line, and close every quote")
	}
	return variables, nil
}
