// Package wire is the one JSON dialect of ABI messages, manifests and journals:
// case-sensitive keys, sorted maps, and U+FFFD for bytes that are not text.
package wire

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Raw is a JSON value kept as it was written.
type Raw = jsontext.Value

// Options is the dialect, for code that streams with the json package itself.
var Options = json.JoinOptions(
	jsontext.AllowInvalidUTF8(true),
	jsontext.AllowDuplicateNames(true),
	json.Deterministic(true),
)

var strictOptions = json.JoinOptions(Options, json.RejectUnknownMembers(true))

// Marshal encodes a value. Equal values give equal bytes.
func Marshal(value any) ([]byte, error) { return json.Marshal(value, Options) }

// Unmarshal decodes data, ignoring keys that the target lacks.
func Unmarshal(data []byte, target any) error { return json.Unmarshal(data, target, Options) }

// UnmarshalStrict decodes data, refusing keys that the target lacks.
func UnmarshalStrict(data []byte, target any) error {
	return json.Unmarshal(data, target, strictOptions)
}

// Encode is Marshal for a value that JSON is known to hold. Any other becomes null.
func Encode(value any) Raw {
	encoded, err := Marshal(value)
	if err != nil {
		return Raw("null")
	}
	return encoded
}

// AppendString appends text as a JSON string.
func AppendString[T ~string | ~[]byte](out []byte, text T) []byte {
	// The only error is for bytes that are not UTF-8, which become U+FFFD.
	out, _ = jsontext.AppendQuote(out, text)
	return out
}
