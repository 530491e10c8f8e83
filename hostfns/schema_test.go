package hostfns_test

import (
	"encoding/json"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/wasmeval/wasmeval/hostfns"
	"github.com/wasmeval/wasmeval/hostfns/check"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
)

// abiSchema is docs/abi.schema.json, with each message resolved on first use.
type abiSchema struct {
	defs     map[string]*jsonschema.Schema
	resolved map[string]*jsonschema.Resolved
}

func loadABISchema(t *testing.T) *abiSchema {
	t.Helper()
	text, err := os.ReadFile("../docs/abi.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	var root jsonschema.Schema
	if err := json.Unmarshal(text, &root); err != nil {
		t.Fatal(err)
	}
	return &abiSchema{root.Defs, map[string]*jsonschema.Resolved{}}
}

func (s *abiSchema) require(t *testing.T, name, message string) {
	t.Helper()
	if s.resolved[name] == nil {
		resolved, err := (&jsonschema.Schema{Ref: "#/$defs/" + name, Defs: s.defs}).Resolve(nil)
		if err != nil {
			t.Fatal(err)
		}
		s.resolved[name] = resolved
	}
	var value any
	if err := json.Unmarshal([]byte(message), &value); err != nil || s.resolved[name].Validate(value) != nil {
		t.Errorf("this is no %s: %.500s", name, message)
	}
}

// requireExchanges checks every reply, and every request that was not refused.
func (s *abiSchema) requireExchanges(t *testing.T, script, replies []string) {
	t.Helper()
	for i, reply := range replies {
		function, request, _ := splitStep(script[i])
		s.require(t, function+"Reply", reply)
		if !strings.HasPrefix(reply, `{"error"`) {
			s.require(t, function+"Request", request)
		}
	}
}

func TestTheSchemaDescribesEveryExchange(t *testing.T) {
	schema := loadABISchema(t)
	for _, s := range allScenarios() {
		_, replies := execute(t.Context(), standardConfig(), s.steps)
		schema.requireExchanges(t, s.steps, replies)
	}
}

func TestTheSchemaDescribesTheDocumentsExamples(t *testing.T) {
	text, err := os.ReadFile("../docs/abi.md")
	if err != nil {
		t.Fatal(err)
	}
	names := []string{"listing", "attempt", "judgeRequest"}
	examples := regexp.MustCompile("(?s)```json\\s(.*?)```").FindAllStringSubmatch(string(text), -1)
	if len(examples) != len(names) {
		t.Fatalf("found %d examples", len(examples))
	}
	schema := loadABISchema(t)
	for i, name := range names {
		schema.require(t, name, examples[i][1])
	}
}

func TestTheSchemaHasTheKeysThatTheHostTakes(t *testing.T) {
	types := map[string]reflect.Type{"matcher": reflect.TypeFor[check.Matcher](), "inputRequest": reflect.TypeFor[transcript.InputRequest]()}
	for function, request := range hostfns.RequestTypes {
		types[function+"Request"] = request
	}
	schema := loadABISchema(t)
	for name, decoded := range types {
		described := slices.Collect(maps.Keys(schema.defs[name].Properties))
		for _, variant := range schema.defs[name].AnyOf {
			described = slices.AppendSeq(described, maps.Keys(variant.Properties))
		}
		slices.Sort(described)
		if taken := slices.Sorted(slices.Values(hostfns.KeysOf(decoded))); !slices.Equal(slices.Compact(described), taken) {
			t.Errorf("%s: the schema has %v, and the host takes %v", name, described, taken)
		}
	}
}
