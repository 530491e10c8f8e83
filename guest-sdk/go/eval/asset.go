package eval

import (
	"encoding/base64"

	"github.com/wasmeval/wasmeval/guest-sdk/go/internal/codec"
	"github.com/wasmeval/wasmeval/guest-sdk/go/internal/host"
)

// Load parses a project file and decodes it as [JSON.Decode] does: the document
// for JSON and YAML, and otherwise the list of rows. For an eval per row, [Rows] is cheaper.
func Load[Value any](path string) (value Value) {
	if err := call(host.Asset, pathRequest("parse", path)).Get("value").Decode(&value); err != nil {
		abort(path + ": " + err.Error())
	}
	return value
}

// ReadText returns the text of a project file.
func ReadText(path string) (string, error) { return readText(host.Asset, path) }

// ReadFile returns the bytes of a project file.
func ReadFile(path string) ([]byte, error) { return readBytes(host.Asset, path) }

// ReadDir returns the names in a project folder.
func ReadDir(path string) ([]string, error) {
	reply, err := try(host.Asset, pathRequest("list", path))
	return decoded[[]string](reply.Get("names")), err
}

func pathRequest(op, path string) codec.Object { return request(op).Text("path", path) }

func readText(from host.Function, path string) (string, error) {
	reply, err := try(from, pathRequest("read", path))
	return reply.Get("content").Text(), err
}

func readBytes(from host.Function, path string) ([]byte, error) {
	reply, err := try(from, pathRequest("read", path).Flag("binary", true))
	if err != nil {
		return nil, err
	}
	return base64.StdEncoding.DecodeString(reply.Get("base64").Text())
}
