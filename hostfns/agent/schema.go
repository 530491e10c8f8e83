package agent

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// deepestSchema bounds the rewriting of a schema, whose cost is depth times size.
const deepestSchema = 32

// member is one entry of a JSON object. Schemas are handled as lists of them,
// as a model writes properties in the schema's order.
type member struct {
	name  string
	value wire.Raw
}

// members returns nothing for a value that is not an object.
func members(value wire.Raw) []member {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(value), wire.Options)
	if token, err := decoder.ReadToken(); err != nil || token.Kind() != '{' {
		return nil
	}
	var found []member
	for decoder.PeekKind() == '"' {
		token, err := decoder.ReadToken()
		if err != nil {
			return nil
		}
		name := token.String()
		value, err := decoder.ReadValue()
		if err != nil {
			return nil
		}
		found = append(found, member{name, value.Clone()})
	}
	return found
}

func joinMembers(entries []member) wire.Raw {
	var parts []string
	for _, entry := range entries {
		parts = append(parts, string(wire.Encode(entry.name))+":"+string(entry.value))
	}
	return wire.Raw("{" + strings.Join(parts, ",") + "}")
}

// mapSubschemas applies change to each schema that a keyword's value holds.
func mapSubschemas(keyword member, change func(wire.Raw) wire.Raw) wire.Raw {
	switch keyword.name {
	case "items":
		return change(keyword.value)
	case "properties", "$defs", "definitions":
		entries := members(keyword.value)
		for i := range entries {
			entries[i].value = change(entries[i].value)
		}
		return joinMembers(entries)
	case "anyOf", "oneOf", "allOf":
		var variants []wire.Raw
		if wire.Unmarshal(keyword.value, &variants) == nil {
			for i := range variants {
				variants[i] = change(variants[i])
			}
			return wire.Encode(variants)
		}
	}
	return keyword.value
}

// shapeKeywords are those that every provider can enforce.
var shapeKeywords = []string{"type", "properties", "required", "items", "anyOf", "enum", "const", "$ref", "$defs", "definitions", "title", "description"}

// isStrict reports whether OpenAI's strict mode accepts a schema: an object
// whose objects are all closed, with every property required.
func isStrict(schema wire.Raw) bool {
	var root struct {
		Type string `json:"type"`
	}
	return wire.Unmarshal(schema, &root) == nil && root.Type == "object" && isClosed(schema, 0)
}

func isClosed(schema wire.Raw, depth int) bool {
	var shape struct {
		Type       any                 `json:"type"`
		Properties map[string]wire.Raw `json:"properties"`
		Required   []string            `json:"required"`
		Additional any                 `json:"additionalProperties"`
		Items      wire.Raw            `json:"items"`
		Ref        string              `json:"$ref"`
		AnyOf      wire.Raw            `json:"anyOf"`
	}
	closed := depth < deepestSchema && wire.Unmarshal(schema, &shape) == nil &&
		(shape.Type != nil || shape.Ref != "" || shape.AnyOf != nil) && (shape.Type != "array" || shape.Items != nil) &&
		(shape.Type != "object" && shape.Properties == nil || shape.Additional == false && len(shape.Required) == len(shape.Properties))
	limits := []string{"$schema", "additionalProperties", "pattern", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minItems", "maxItems"}
	for _, keyword := range members(schema) {
		closed = closed && (slices.Contains(shapeKeywords, keyword.name) || slices.Contains(limits, keyword.name))
		mapSubschemas(keyword, func(inner wire.Raw) wire.Raw {
			closed = closed && isClosed(inner, depth+1)
			return inner
		})
	}
	return closed
}

// anthropicSchema rewrites a schema as Anthropic's structured output requires:
// objects are closed, and constraints that it cannot enforce move to the description.
func anthropicSchema(schema wire.Raw, depth int) wire.Raw {
	keywords := members(schema)
	if keywords == nil || depth >= deepestSchema {
		return schema
	}
	var kept, described []member
	var description string
	isObject := false
	for _, keyword := range keywords {
		isObject = isObject || keyword.name == "properties" || keyword.name == "type" && bytes.Contains(keyword.value, []byte(`"object"`))
		if keyword.name == "oneOf" {
			keyword.name = "anyOf"
		}
		switch {
		case keyword.name == "$schema" || keyword.name == "additionalProperties":
		case keyword.name == "description":
			description = plainText(keyword.value)
		case keyword.name == "allOf" || slices.Contains(shapeKeywords, keyword.name):
			kept = append(kept, member{keyword.name, mapSubschemas(keyword, func(inner wire.Raw) wire.Raw { return anthropicSchema(inner, depth+1) })})
		default:
			described = append(described, keyword)
		}
	}
	if isObject {
		kept = append(kept, member{"additionalProperties", wire.Raw("false")})
	}
	if described != nil {
		description = strings.TrimSpace(description + " " + string(joinMembers(described)))
	}
	if description != "" {
		kept = append(kept, member{"description", wire.Encode(description)})
	}
	return joinMembers(kept)
}
