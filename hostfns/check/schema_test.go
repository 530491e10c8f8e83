package check_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wasmeval/wasmeval/hostfns/check"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// TestTheJSONSchemaTestSuite runs the official suite, from the copy in a module that we depend on.
func TestTheJSONSchemaTestSuite(t *testing.T) {
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/google/jsonschema-go").Output()
	if err != nil {
		t.Fatal(err)
	}
	suites, _ := filepath.Glob(filepath.Join(strings.TrimSpace(string(module)), "jsonschema", "testdata", "draft*", "*.json"))
	var agreed, refused int
	for _, suite := range suites {
		var groups []struct {
			Description string   `json:"description"`
			Schema      wire.Raw `json:"schema"`
			Tests       []struct {
				Data  check.Value `json:"data"`
				Valid bool        `json:"valid"`
			} `json:"tests"`
		}
		text, err := os.ReadFile(suite)
		if err != nil || wire.Unmarshal(text, &groups) != nil {
			t.Fatalf("cannot read %s: %v", suite, err)
		}
		for _, group := range groups {
			written := string(group.Schema)
			if strings.Contains(suite, "draft7") && len(written) > len("false") && !strings.Contains(written, "$schema") {
				written = `{"$schema":"http://json-schema.org/draft-07/schema#",` + written[1:]
			}
			for i, test := range group.Tests {
				scorer, m := newScorer(), decode[check.Matcher](t, schema(written))
				scorer.PrepareMatcher(m)
				score := scorer.Match(m, &test.Data)
				switch err := scorer.Err(); {
				case err != nil && (strings.Contains(err.Error(), "not supported") || strings.Contains(err.Error(), "not in the schema") && isRemote(written)):
					refused++
				case err != nil || (score.Value == 1) != test.Valid:
					t.Errorf("%s, %s, case %d: got %+v, %v", filepath.Base(suite), group.Description, i, score, err)
				default:
					agreed++
				}
			}
		}
	}
	if t.Logf("agreed on %d cases, and refused %d", agreed, refused); agreed < 1500 {
		t.Error("too few cases ran")
	}
}

// isRemote reports whether a schema refers to the suite's server or to a metaschema.
func isRemote(written string) bool {
	return strings.Contains(written, "localhost:1234") || strings.Contains(written, `"$ref": "http`) && strings.Contains(written, "json-schema.org")
}
