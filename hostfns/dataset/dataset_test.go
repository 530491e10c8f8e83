package dataset_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/wasmeval/wasmeval/hostfns/dataset"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

func read(name, text string) (string, error) {
	document, err := dataset.Document(name, dataset.File{Data: []byte(text)})
	return string(document), err
}

func TestSavedFilesReadLikeCleanOnes(t *testing.T) {
	const want = `[{"q":"Café, \"hot\"","a":"1"},{"q":"b","a":"2"}]`
	const rows = "\"Café, \"\"hot\"\"\",1\nb,2\n"
	for name, text := range map[string]string{
		"clean.csv":         "q,a\n" + rows,
		"semicolons.csv":    "q;a\n\"Café, \"\"hot\"\"\";1\nb;2",
		"named.csv":         "sep=|\nq|a\n\"Café, \"\"hot\"\"\"|1\nb|2",
		"empty-rows.csv":    "\n,\nq,a\n\n" + rows + ",\n  \n",
		"title.csv":         "Spring questions\nq,a\n" + rows,
		"padded-title.csv":  "Questions,\n,\nq,a\n" + rows,
		"comment.csv":       "# made by hand, with care, in May\nq,a\n" + rows,
		"empty-columns.csv": "q,a,,\n\"Café, \"\"hot\"\"\",1,,\nb,2,,\n",
		"data-frame.csv":    ",q,a\n0,\"Café, \"\"hot\"\"\",1\n1,b,2\n",
		"spaced.csv":        "q, a\n\"Café, \"\"hot\"\"\", \"1\"\nb, 2\n",
		"joined.csv":        "q,a\n\"Café, \"\"hot\"\"\",1\nq,a\nb,2\n",
		"plain.tsv":         "q\ta\nCafé, \"hot\"\t1\nb\t2\n",
		"quoted.tsv":        "q\ta\n\"Café, \"\"hot\"\"\"\t1\nb\t2\n",
		"commas.tsv":        "q,a\n" + rows,
		"pretty.json":       "[\n {\"q\": \"Café, \\\"hot\\\"\", \"a\": \"1\"},\n {\"q\": \"b\", \"a\": \"2\"}\n]\n",
		"gaps.jsonl":        "\n{\"q\": \"Café, \\\"hot\\\"\", \"a\": \"1\"}\n\n{\"q\": \"b\", \"a\": \"2\"}",
		"array.jsonl":       want,
		"list.YML":          "- q: Café, \"hot\"\n  a: '1'\n- {q: b, a: '2'}\n",
		"documents.yaml":    "---\nq: Café, \"hot\"\na: '1'\n---\nq: b\na: '2'\n---\n",
	} {
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		for saved, variant := range map[string]string{
			"as is": text, "with a mark": "\ufeff" + text, "as UTF-16": wide,
			"with CRLF": strings.ReplaceAll(text, "\n", "\r\n"), "with CR": strings.ReplaceAll(text, "\n", "\r"),
		} {
			if got, err := read(name, variant); err != nil || got != want {
				t.Errorf("%s %s: got %s, %v", name, saved, got, err)
			}
		}
	}
}

func TestValuesKeepTheirMeaning(t *testing.T) {
	for _, c := range [][3]string{
		{"a.json", `{"n": 12345678901234567890123, "z": 1.50}`, `{"n":12345678901234567890123,"z":1.50}`},
		{"a.json", "[]", "[]"},
		{"a.yaml", "n: 12345678901234567890123\nz: 010\nh: 0x10\nno: no\nday: 2024-01-02\nnil: ~", `{"n":12345678901234567890123,"z":10,"h":16,"no":"no","day":"2024-01-02","nil":null}`},
		{"a.yaml", "- &base {a: 1, b: 2}\n- {<<: *base, b: 3}", `[{"a":1,"b":2},{"b":3,"a":1}]`},
		{"a.csv", "prompt\nfirst; second\nthird\n", `[{"prompt":"first; second"},{"prompt":"third"}]`},
		{"a.csv", "q,a\n\"two\r\nlines\",007\n", `[{"q":"two\nlines","a":"007"}]`},
		// Rows of units and totals cannot be told from data, so they are never dropped.
		{"a.csv", "item,mass\n,kg\ntea,2\nTotal,2\n", `[{"item":"","mass":"kg"},{"item":"tea","mass":"2"},{"item":"Total","mass":"2"}]`},
		{"a.csv", "a;b\n1,5;2,5\n", `[{"a":"1,5","b":"2,5"}]`},
		{"a.tsv", "prompt\nred, green\nblue\n", `[{"prompt":"red, green"},{"prompt":"blue"}]`},
		{"a.txt", "one \r\n\r\n  two\r\n", `["one","  two"]`},
	} {
		if got, err := read(c[0], c[1]); err != nil || got != c[2] {
			t.Errorf("%q: got %s, %v", c[1], got, err)
		}
	}
}

func TestProblemsNameTheFileLineAndCause(t *testing.T) {
	bomb, merges := "a0: &a0 [x, x]\n", "a0: &a0 {k: v}\n"
	for i := 1; i < 60; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
		merges += fmt.Sprintf("a%d: &a%[1]d {<<: [*a%d, *a%[2]d]}\n", i, i-1)
	}
	for _, c := range [][3]string{
		{"a.csv", "q,a\nok,1\ncaf\xe9,2\n", "a.csv:3: this is not UTF-8"},
		{"a.csv", "q\x00,\x00a\x00", "a.csv:1: this is not UTF-8"},
		{"a.csv", "q,a\n1,2\n1,2,3\n", "a.csv:3: this row has 3 cells, but the header has 2"},
		{"a.csv", "q,a\n1,2\nTotal\n", "a.csv:3: this row has 1 cells"},
		{"a.csv", "q,a\n1,\"open\n2,3\n", "a.csv:2: extraneous or missing"},
		{"a.csv", "q,q\n1,2\n", `a.csv:1: two columns are called "q"`},
		{"a.csv", "q,,a\n1,2,3\n", "a.csv:2: column 2"},
		{"a.csv", "colours\nred,green\nblue,yellow\n", "a.csv:1: cannot tell whether this line is a title"},
		{"a.csv", "q,a\n", "a.csv has no rows"},
		{"a.csv", strings.Repeat("q", 1<<20) + "\n" + strings.Repeat("x\n", 100), "far larger"},
		{"a.jsonl", "", "a.jsonl has no rows"},
		{"a.jsonl", "{}\n\n{\"cut\": 1\n{}\n", "a.jsonl:3: invalid JSON"},
		{"a.jsonl", "{}\n1 2\n", "a.jsonl:2: more text follows"},
		{"a.json", "[\n1,\n2,\n]", "invalid JSON"},
		{"a.json", "{}\n{}", "a.json:2: more text follows"},
		{"a.json", strings.Repeat("[", 999) + strings.Repeat("]", 999), "nested"},
		{"a.yaml", "a: 1\na: 2\n", `a.yaml:2: the key "a" appears twice`},
		{"a.yaml", "a: 1\nb: .nan\n", "a.yaml:2: .nan is not a finite number"},
		{"a.yaml", "a: 1\nb: c: d\n", "a.yaml:2: "},
		{"a.yaml", "a:\n\tb: 1\n", "indent line 2 with spaces"},
		{"a.yaml", "```yaml\na: 1\n```\n", "code fence on line 1"},
		{"a.yaml", "a: 1\nb:\u00a02\nc: 3\n", "line 2 has a no-break space"},
		{"a.yaml", "&a [*a]", "nested"},
		{"a.yaml", bomb, "aliases"},
		{"a.yaml", merges, "aliases"},
		{"a.yaml", "[" + strings.Repeat("0,", 2e6) + "]", "a.yaml is too large"},
		{"a.txt", strings.Repeat("\n", 4e6+1), "a.txt is too large"},
		{"a.xlsx", "", "cannot tell how to read a.xlsx"},
	} {
		if got, err := read(c[0], c[1]); err == nil || !strings.Contains(err.Error()+" | "+fault.From(err, fault.Usage).Hint, c[2]) {
			t.Errorf("%.80q: got %.80s, %v; want %s", c[1], got, err, c[2])
		}
	}
}

func TestRowsKnowTheirLines(t *testing.T) {
	for format, text := range map[string]string{
		"json": "[\n1,\n\n2]", "jsonl": "\n1\n\n2", "yaml": "\n- 1\n\n- 2", "csv": "a\n\"1\n\"\n2", "text": "\n1\n\n2",
	} {
		rows, err := dataset.Rows("data", dataset.File{Data: []byte(text), Format: format})
		if err != nil || len(rows) != 2 || rows[0].Line != 2 || rows[1].Line != 4 {
			t.Errorf("%s: got %v, %v", format, rows, err)
		}
	}
}

// countingSource has one file, whose format is not the one its name implies.
type countingSource struct{ opened int }

func (*countingSource) Paths() []string                { return []string{"data.jsonl"} }
func (*countingSource) Size(path string) (int64, bool) { return 4, path == "data.jsonl" }

func (s *countingSource) Open(string) (dataset.File, error) {
	s.opened++
	return dataset.File{Data: []byte("a\n1\n"), Format: "csv"}, nil
}

func TestALibraryReadsAFileOnceInItsOwnFormat(t *testing.T) {
	source := &countingSource{}
	library := dataset.NewLibrary(source)
	for _, format := range []string{"", "jsonl", ""} {
		if rows, err := library.Rows(t.Context(), "./data.jsonl", format); err != nil || string(rows[0].Value) != `{"a":"1"}` || source.opened != 1 {
			t.Errorf("got %v, %v after %d openings", rows, err, source.opened)
		}
	}
}

// FuzzParse requires whatever is accepted to be JSON, row by row.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{"Title here\nq;a\n\"x\";1\n", ",q\n0,a\n", "q\ta\n\"\t1", "- &a {k: 1}\n- <<: *a\n---\n0x1F", "[1, {\"a\": []}]\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, format := range []string{"json", "jsonl", "yaml", "csv", "tsv", "text"} {
			file := dataset.File{Data: []byte(text), Format: format}
			if document, err := dataset.Document("data", file); err == nil && !document.IsValid(wire.Options) {
				t.Errorf("%s: got %q", format, document)
			}
			rows, _ := dataset.Rows("data", file)
			for _, row := range rows {
				if !row.Value.IsValid(wire.Options) {
					t.Errorf("%s: got the row %q", format, row.Value)
				}
			}
		}
	})
}
