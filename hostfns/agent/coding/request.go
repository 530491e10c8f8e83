package coding

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/wasmeval/wasmeval/hostfns/internal/nesting"
	"github.com/wasmeval/wasmeval/hostfns/spend"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// modelAPI is the one route that a broker serves.
type modelAPI struct {
	route string
	// fields are the parts of a request that are passed on. Others could reach
	// what the account has stored, or a price that the ledger does not know.
	fields, networkFields []string
	fixed                 map[string]wire.Raw
	// outputCap is the field that bounds the reply.
	outputCap string
	// lastEvents are the types of event that end a whole stream.
	lastEvents []string
	header     func(key string, sent http.Header) http.Header
}

// confine rewrites a request that came from the sandbox, where anything may have written it.
func (api modelAPI) confine(body []byte, model string, network bool) ([]byte, spend.Request, error) {
	// With a repeated key, the provider might read another value than is checked here.
	if nesting.Check(body) != nil || !wire.Raw(body).IsValid(jsontext.AllowInvalidUTF8(true)) || wire.Raw(body).Kind() != '{' {
		return nil, spend.Request{}, errors.New("the request is not a JSON object with unique keys")
	}
	var fields map[string]wire.Raw
	if err := wire.Unmarshal(body, &fields); err != nil {
		return nil, spend.Request{}, err
	}
	maps.DeleteFunc(fields, func(name string, _ wire.Raw) bool {
		return !slices.Contains(api.fields, name) && (!network || !slices.Contains(api.networkFields, name))
	})
	maps.Copy(fields, api.fixed)
	fields["model"] = wire.Encode(model)
	if err := stripTools(fields, network); err != nil {
		return nil, spend.Request{}, err
	}
	for _, name := range []string{"messages", "system", "input", "instructions"} {
		var content any
		if fields[name] != nil {
			if err := errors.Join(wire.Unmarshal(fields[name], &content), checkContent(content, network)); err != nil {
				return nil, spend.Request{}, err
			}
		}
	}
	var size spend.Request
	if limit := fields[api.outputCap]; limit != nil {
		if err := wire.Unmarshal(limit, &size.MaxOutputTokens); err != nil || size.MaxOutputTokens < 0 || size.MaxOutputTokens > mostOutputTokens {
			return nil, size, fmt.Errorf("%s is out of range", api.outputCap)
		}
	}
	confined, err := wire.Marshal(fields)
	size.InputBytes = int64(len(confined))
	return confined, size, err
}

const mostOutputTokens = 1 << 20

func stripTools(fields map[string]wire.Raw, network bool) error {
	if fields["tools"] == nil {
		return nil
	}
	var tools []wire.Raw
	if err := wire.Unmarshal(fields["tools"], &tools); err != nil {
		return errors.New("tools is not a list")
	}
	kept := slices.DeleteFunc(slices.Clone(tools), func(text wire.Raw) bool {
		var tool any
		return wire.Unmarshal(text, &tool) != nil || !toolAllowed(tool, network)
	})
	if len(kept) < len(tools) {
		fields["tools"] = wire.Encode(kept)
		if fields["tool_choice"].Kind() == '{' {
			delete(fields, "tool_choice") // It may name one that is gone.
		}
	}
	return nil
}

// toolAllowed admits the tools that the CLI runs itself, and with the network
// also those that search or fetch. Any other runs on the provider's side.
func toolAllowed(value any, network bool) bool {
	tool, isObject := value.(map[string]any)
	kind, isText := tool["type"].(string)
	switch {
	case !isObject || !isText && tool["type"] != nil:
		return false
	case kind == "namespace":
		return toolsAllowed(tool["tools"], network)
	case kind == "tool_search":
		return tool["execution"] == "client"
	case strings.HasPrefix(kind, "web_") || kind == "mcp" || kind == "mcp_toolset":
		return network
	}
	return slices.Contains([]string{"", "custom", "function", "local_shell", "apply_patch"}, kind) ||
		strings.HasPrefix(kind, "bash_") || strings.HasPrefix(kind, "text_editor_")
}

func toolsAllowed(value any, network bool) bool {
	tools, isList := value.([]any)
	return isList && !slices.ContainsFunc(tools, func(tool any) bool { return !toolAllowed(tool, network) })
}

// checkContent refuses a message that has the provider fetch a URL, open a
// stored item or take on a tool.
func checkContent(value any, network bool) error {
	var parts []any
	switch value := value.(type) {
	case []any:
		parts = value
	case map[string]any:
		if value["file_id"] != nil || value["type"] == "item_reference" || value["id"] != nil && value["type"] == nil && value["role"] == nil {
			return errors.New("the request refers to something stored with the provider")
		}
		image, _ := value["image_url"].(string)
		if !network && (value["type"] == "url" || value["file_url"] != nil || value["image_url"] != nil && !strings.HasPrefix(image, "data:")) {
			return errors.New("the request refers to a URL, and the network was not granted")
		}
		if value["tools"] != nil && !toolsAllowed(value["tools"], network) {
			return errors.New("a message brings a tool that would run on the provider's side")
		}
		for key, part := range value {
			// A tool's definition and its input are only text to the provider.
			if key != "tools" && (key != "input" || value["type"] != "tool_use") {
				parts = append(parts, part)
			}
		}
	}
	for _, part := range parts {
		if err := checkContent(part, network); err != nil {
			return err
		}
	}
	return nil
}
