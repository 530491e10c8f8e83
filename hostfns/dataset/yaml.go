package dataset

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/internal/nesting"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// yamlWriter turns YAML nodes into JSON, keeping the order of keys and the digits of numbers.
type yamlWriter struct {
	listWriter
	name string
	// allowance is the room for output, less the work spent on merge keys.
	allowance int
}

type yamlMember struct {
	key   string
	value *yaml.Node
}

func parseYAML(name string, text []byte) (content, error) {
	documents, err := yamlDocuments(text)
	if err != nil {
		reason := strings.TrimPrefix(err.Error(), "yaml: ")
		if located, found := strings.CutPrefix(reason, "line "); found {
			reason = located
		} else {
			reason = " " + reason
		}
		return content{}, fault.New(fault.Usage, "%s:%s", name, reason).WithHint("%s", yamlHint(text))
	}
	writer := yamlWriter{name: name, allowance: mostOutput(text)}
	rows := documents
	if len(documents) == 1 {
		if documents[0].Kind != yaml.SequenceNode {
			err := writer.write(documents[0], 1)
			return content{document: writer.out}, err
		}
		rows = documents[0].Content
	}
	for _, row := range rows {
		writer.startRow(row.Line)
		if err := writer.write(row, 1); err != nil {
			return content{}, err
		}
	}
	return writer.finish(), nil
}

// yamlHint names the likeliest cause of a syntax error, which the parser's words seldom do.
func yamlHint(text []byte) string {
	for _, slip := range [][2]string{
		{"(?m)^```", "delete the code fence on line %d"},
		{`(?m)^ *\t`, "indent line %d with spaces, not tabs"},
		{`(?m)(^ *|:|^ *-)\x{A0}`, "line %d has a no-break space; type an ordinary one"},
	} {
		if at := regexp.MustCompile(slip[0]).FindIndex(text); at != nil {
			return fmt.Sprintf(slip[1], bytes.Count(text[:at[0]], []byte("\n"))+1)
		}
	}
	return `check the indentation, and put quotes around text that holds ": " or starts with a symbol`
}

// yamlDocuments leaves out empty documents, such as the one after a final "---".
func yamlDocuments(text []byte) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		if root := document.Content[0]; root.ShortTag() != "!!null" || root.Value != "" {
			documents = append(documents, root)
		}
	}
}

// enter follows an alias, and refuses a node that is too deep or too late.
func (w *yamlWriter) enter(node *yaml.Node, depth int) (*yaml.Node, error) {
	if depth > nesting.Limit {
		return nil, errorAt(w.name, node.Line, "%w", nesting.ErrTooDeep)
	}
	if w.allowance--; len(w.out) > w.allowance {
		return nil, errorAt(w.name, node.Line, "aliases make this file far larger than it looks").
			WithHint("write the data out without aliases of aliases")
	}
	if node.Kind == yaml.AliasNode {
		return node.Alias, nil
	}
	return node, nil
}

func (w *yamlWriter) write(node *yaml.Node, depth int) error {
	node, err := w.enter(node, depth)
	if err != nil {
		return err
	}
	switch node.Kind {
	case yaml.SequenceNode:
		w.out = append(w.out, '[')
		for i, item := range node.Content {
			w.separate(i)
			if err := w.write(item, depth+1); err != nil {
				return err
			}
		}
		w.out = append(w.out, ']')
	case yaml.MappingNode:
		members, err := w.members(node, depth)
		if err != nil {
			return err
		}
		w.out = append(w.out, '{')
		for i, member := range members {
			w.separate(i)
			w.out = append(wire.AppendString(w.out, member.key), ':')
			if err := w.write(member.value, depth+1); err != nil {
				return err
			}
		}
		w.out = append(w.out, '}')
	default:
		return w.scalar(node)
	}
	return nil
}

func (w *yamlWriter) separate(index int) {
	if index > 0 {
		w.out = append(w.out, ',')
	}
}

// members lists a mapping's own keys, then those that "<<" brings in.
func (w *yamlWriter) members(mapping *yaml.Node, depth int) ([]yamlMember, error) {
	var members []yamlMember
	var merged []*yaml.Node
	seen := map[string]bool{}
	for i := 0; i < len(mapping.Content); i += 2 {
		key, err := w.enter(mapping.Content[i], depth)
		switch value := mapping.Content[i+1]; {
		case err != nil:
			return nil, err
		case key.Kind != yaml.ScalarNode:
			return nil, errorAt(w.name, key.Line, "a key must be plain text").WithHint("put quotes around text that starts with { or [")
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.ShortTag() == "!!merge":
			merged = append(merged, value)
		case seen[key.Value]:
			return nil, errorAt(w.name, key.Line, "the key %.80q appears twice", key.Value)
		default:
			seen[key.Value] = true
			members = append(members, yamlMember{key.Value, value})
		}
	}
	for _, reference := range merged {
		source, err := w.enter(reference, depth+1)
		if err != nil {
			return nil, err
		}
		if source.Kind != yaml.MappingNode {
			return nil, errorAt(w.name, reference.Line, "<< can merge only mappings")
		}
		inherited, err := w.members(source, depth+1)
		if err != nil {
			return nil, err
		}
		for _, member := range inherited {
			if w.allowance -= len(member.key) + 1; !seen[member.key] {
				seen[member.key] = true
				members = append(members, member)
			}
		}
	}
	return members, nil
}

func (w *yamlWriter) scalar(node *yaml.Node) error {
	tag := node.ShortTag()
	if written := wire.Raw(node.Value); (tag == "!!int" || tag == "!!float") && written.Kind() == '0' && written.IsValid() {
		w.out = append(w.out, written...)
		return nil
	}
	var value any = node.Value
	switch tag {
	case "!!int", "!!float", "!!bool", "!!null":
		w.allowance -= len(node.Value)
		if err := node.Decode(&value); err != nil {
			return errorAt(w.name, node.Line, "%.80q is not a valid %s", node.Value, tag)
		}
	}
	if digits := strings.TrimLeft(node.Value, "+-"); tag == "!!int" && len(digits) > 1 && digits[0] == '0' && digits[1] <= '9' {
		// The library reads 010 as octal; YAML 1.2, and people, read it as ten.
		if decimal, err := strconv.ParseInt(node.Value, 10, 64); err == nil {
			value = decimal
		}
	}
	if number, ok := value.(float64); ok && (math.IsNaN(number) || math.IsInf(number, 0)) {
		return errorAt(w.name, node.Line, "%s is not a finite number", node.Value).WithHint("put quotes around it to load it as text")
	}
	encoded, err := wire.Marshal(value)
	w.out = append(w.out, encoded...)
	return err
}
