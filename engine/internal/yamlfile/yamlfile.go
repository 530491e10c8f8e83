// Package yamlfile reads settings files, refusing what it does not understand by file and line.
package yamlfile

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/wasmeval/wasmeval/hostfns/dataset"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// Decode fills a struct by its json tags. The name is for errors.
func Decode(name string, data []byte, target any) error {
	text, err := dataset.Text(name, data)
	if err != nil {
		return err
	}
	var root yaml.Node
	if yaml.Unmarshal(text, &root) == nil && len(root.Content) == 0 {
		return nil
	}
	document, err := dataset.Document(name, dataset.File{Data: text, Format: "yaml"})
	if err != nil {
		return err
	}
	err = wire.UnmarshalStrict(document, target)
	mismatch, located := errors.AsType[*json.SemanticError](err)
	if !located {
		return err
	}
	where := fmt.Sprintf("%s:%d", name, lineOf(&root, mismatch.JSONPointer))
	if errors.Is(err, json.ErrUnknownName) {
		key := mismatch.JSONPointer.LastToken()
		return fault.New(fault.Usage, "%s: unknown key %q", where, key).WithHint("%s", fault.Suggest(key, keysOf(mismatch.GoType)))
	}
	path := strings.Join(slices.Collect(mismatch.JSONPointer.Tokens()), ".")
	if path == "" {
		path = "the file"
	}
	failure := fault.New(fault.Usage, "%s: %s must be %s", where, path, describe(mismatch.GoType))
	if isNested := mismatch.JSONKind == '{' || mismatch.JSONKind == '['; !isNested && describe(mismatch.GoType) == "text" {
		return failure.WithHint("put it in quotes")
	}
	if sample := example(mismatch.GoType); sample != "…" {
		return failure.WithHint("write it as %s", sample)
	}
	return failure
}

func lineOf(root *yaml.Node, pointer jsontext.Pointer) int {
	node := root.Content[0]
	line := node.Line
	for token := range pointer.Tokens() {
		index, err := strconv.Atoi(token)
		if node.Kind == yaml.SequenceNode && err == nil && index < len(node.Content) {
			node, line = node.Content[index], node.Content[index].Line
			continue
		}
		for i := 0; node.Kind == yaml.MappingNode && i+1 < len(node.Content); i += 2 {
			if node.Content[i].Value == token {
				node, line = node.Content[i+1], node.Content[i].Line
				break
			}
		}
	}
	return line
}

func keysOf(structure reflect.Type) (keys []string) {
	if structure == nil || structure.Kind() != reflect.Struct {
		return nil
	}
	for _, field := range reflect.VisibleFields(structure) {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" {
			keys = append(keys, key)
		}
	}
	return keys
}

func describe(expected reflect.Type) string {
	if expected == nil {
		return "something else"
	}
	switch expected.Kind() {
	case reflect.Pointer:
		return describe(expected.Elem())
	case reflect.String:
		return "text"
	case reflect.Bool:
		return "true or false"
	case reflect.Float64:
		return "a number"
	case reflect.Slice:
		return "a list"
	case reflect.Map, reflect.Struct:
		return "keys with values"
	default:
		return "a whole number"
	}
}

// example shows the shape of a value, with a structure's first key.
func example(expected reflect.Type) string {
	switch keys := keysOf(expected); {
	case expected == nil:
	case len(keys) > 0:
		return "{" + keys[0] + ": …}"
	case expected.Kind() == reflect.Slice:
		return "[" + example(expected.Elem()) + "]"
	case expected.Kind() == reflect.Map:
		return "{NAME: " + example(expected.Elem()) + "}"
	}
	return "…"
}
