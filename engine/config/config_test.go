package config

import (
	"bytes"
	"errors"
	"flag"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/limits"
)

var update = flag.Bool("update", false, "write wasmeval.schema.json anew")

func mustParse(t *testing.T, text string) *Config {
	t.Helper()
	config, err := parse("wasmeval.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func explained(err error) string {
	if coded, isCoded := errors.AsType[*fault.Error](err); isCoded {
		return coded.Message + " / " + coded.Hint
	}
	return "no coded error"
}

func listing(entries ...pack.Entry) *pack.Manifest {
	return &pack.Manifest{Listing: pack.Listing{Evals: entries}}
}

func names(setup *Setup) (names []string) {
	for _, subject := range setup.Agents {
		names = append(names, subject.Name)
	}
	return names
}

func TestSchemaDescribesTheConfig(t *testing.T) {
	schema, err := jsonschema.For[Config](nil)
	if err != nil {
		t.Fatal(err)
	}
	schema.Schema, schema.Title = "https://json-schema.org/draft/2020-12/schema", FileName
	limitNames := &jsonschema.Schema{}
	for _, name := range limits.Names() {
		limitNames.Enum = append(limitNames.Enum, string(name))
	}
	schema.Properties["limits"].PropertyNames = limitNames
	want, err := json.Marshal(schema, jsontext.WithIndent("  "))
	if want = append(want, '\n'); err == nil && *update {
		Schema, err = want, os.WriteFile("wasmeval.schema.json", want, 0o666)
	}
	if err != nil || !bytes.Equal(Schema, want) {
		t.Errorf("wasmeval.schema.json is out of date (%v); run go test ./engine/config -update", err)
	}
}

func TestTheManualsExample(t *testing.T) {
	page, err := os.ReadFile("../../docs/config.md")
	if err != nil {
		t.Fatal(err)
	}
	config := mustParse(t, string(regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(page)[1]))
	setup, err := config.Resolve(Request{Experiment: "prompts", Limits: limits.Limits{limits.Timeout: 5}}, listing(pack.Entry{ID: "a"}), ".")
	if err != nil {
		t.Fatal(err)
	}
	want := []string{"mini@gpt-5-mini[tone=terse]", "mini@gpt-5-mini[tone=warm]", "mini@gpt-5[tone=terse]", "mini@gpt-5[tone=warm]"}
	if !slices.Equal(names(setup), want) || setup.Agents[3].Model != "gpt-5" || setup.Agents[3].Flags["tone"] != "warm" || setup.Runs != 3 {
		t.Errorf("got %+v", setup.Settings)
	}
	if setup.Limits.Get(limits.Memory) != 512<<20 || setup.Limits.Get(limits.Timeout) != 5 || setup.Spend.BudgetUSD != 5 || setup.Concurrency != 32 {
		t.Errorf("got %+v", setup)
	}
}

func TestMistakesNameTheLineAndTheFix(t *testing.T) {
	for text, want := range map[string]string{
		"runs: 2\nconcurency: 3":                                `wasmeval.yaml:2: unknown key "concurency" / did you mean "concurrency"?`,
		"agents:\n  a:\n    spec: echo\n    baseURL: x":         `wasmeval.yaml:4: unknown key "baseURL" / did you mean "baseUrl"?`,
		"reporters:\n  - kind: csv\n  - kind: json\n    pth: x": `wasmeval.yaml:4: unknown key "pth" / did you mean "path"?`,
		"runs: many":                     "wasmeval.yaml:1: runs must be a whole number",
		"allow: sandbox":                 "allow must be a list",
		"allow: [sandbx]":                `did you mean "sandbox"?`,
		"limits: {fule: 5}":              `did you mean "fuel"?`,
		"limits: {timeout: 90}":          "a duration such as 90s",
		"agents: {a: {spec: opnai:gpt}}": `did you mean "openai"?`,
		"keys: [abc]":                    "not a public key",
		"runs: 1\nruns: 2":               "runs",
		"agents: {a: echo}":              "agents.a must be keys with values / write it as {spec: …}",
		"agents: [a]":                    "write it as {NAME: {spec: …}}",
		"reporters: junit":               "write it as [{kind: …}]",
		"agent: 4":                       "agent must be text / put it in quotes",
		"agents: {a: {model: m}}":        "agents.a has no spec",
		"- a":                            "the file must be keys with values",
	} {
		if _, err := parse("wasmeval.yaml", []byte(text)); !strings.Contains(explained(err), want) {
			t.Errorf("%q: got %s, want %s", text, explained(err), want)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	mustParse(t, "# nothing yet\n")
	if config := mustParse(t, "\ufeff---\r\nagent: echo\r\nlimits:\r\n  fuel: 5e9\r\n"); config.Agent != "echo" {
		t.Errorf("got %+v", config)
	}
}

func TestEvalsChooseOnlyAmongSelectableAgents(t *testing.T) {
	config := mustParse(t, "agent: echo\nagents: {open: {spec: demo, selectable: true}, closed: {spec: demo}}")
	setup, err := config.Resolve(Request{}, listing(pack.Entry{ID: "a", Agent: "open"}, pack.Entry{ID: "b"}), ".")
	if err != nil || !setup.AgentPerEval || !slices.Equal(names(setup), []string{"echo", "open"}) {
		t.Errorf("got %+v, %v", setup, err)
	}
	for _, wanted := range []string{"closed", "exec:touch x", "http://127.0.0.1:1"} {
		manifest := listing(pack.Entry{ID: "a", Agent: wanted})
		if _, err := config.Resolve(Request{}, manifest, "."); !strings.Contains(explained(err), "does not offer") {
			t.Errorf("%s: got %s", wanted, explained(err))
		}
		if setup, err := config.Resolve(Request{Agents: []string{"echo", "echo"}}, manifest, "."); err != nil || !slices.Equal(names(setup), []string{"echo", "echo#2"}) {
			t.Errorf("--agent must win over %s: %v", wanted, err)
		}
	}
}

func TestEvalsChooseOnlyAmongSelectableJudges(t *testing.T) {
	config := mustParse(t, `{judge: usual, judges: {usual: {spec: "openai:a"}, open: {spec: "openai:b", selectable: true}, closed: {spec: "openai:c"}}}`)
	for _, test := range []struct{ flag, wanted, want string }{
		{"", "", "usual"}, {"", "open", "open"}, {"", "b", "open"}, {"", "closed", ""}, {"", "openai:c", ""},
		{"openai:z", "", "openai:z"}, {"openai:z", "closed", "openai:z"}, {"openai:z", "open", "open"}, {"skip", "open", ""},
	} {
		setup, err := config.ResolveGrading(Request{Judge: test.flag})
		if err != nil {
			t.Fatal(err)
		}
		if got, err := setup.ChooseJudge(test.wanted); got != test.want || (err != nil) != (got == "") {
			t.Errorf("%+v: got %q, %v", test, got, err)
		}
	}
}

func TestCredentialsAreRefusedAsFlags(t *testing.T) {
	for flag, refused := range map[string]bool{"api_key": true, "openaiApiKey": true, "DB_PASSWORD": true, "max_tokens": false, "sortKey": false} {
		request := Request{Agents: []string{"echo"}, Flags: map[string]any{flag: "CANARY"}}
		if _, err := new(Config).Resolve(request, listing(pack.Entry{ID: "a"}), "."); (err != nil) != refused || strings.Contains(explained(err), "CANARY") {
			t.Errorf("%s: got %s", flag, explained(err))
		}
	}
}

func TestCredentialsAreFoundByTheirValuesAndAtAnyDepth(t *testing.T) {
	for _, flags := range []map[string]any{
		{"github_token": "ghp_CANARY0123456"}, {"openaiKey": "sk-CANARY-0123456"}, {"servers": []any{map[string]any{"apiKey": "CANARY"}}},
	} {
		if _, err := new(Config).Resolve(Request{Agents: []string{"echo"}, Flags: flags}, listing(pack.Entry{ID: "a"}), "."); err == nil {
			t.Errorf("%v was accepted", flags)
		}
	}
}

func TestTrustLapsesOnlyWhenPowersChange(t *testing.T) {
	const config = "agents:\n  a:\n    spec: openai:gpt\n"
	for _, test := range []struct {
		config, dotenv string
		want           Standing
	}{
		{"# a comment\n" + config + "    system: Be kind\nruns: 3\nlimits: {timeout: 5s}\n", "OPENAI_API_KEY=new", Trusted},
		{"agents: {a: {spec: 'anthropic:other'}}\nexperiments: {e: {agents: [a, echo]}}", "", Trusted},
		{config + "    baseUrl: http://127.0.0.1:1\n", "", Changed},
		{config + "    apiKeyEnv: OTHER\n", "", Changed},
		{config + "    headers: {X: '${HOME}'}\n", "", Changed},
		{config + "agent: exec:true\n", "", Changed},
		{config + "experiments: {e: {agents: ['node:x.js']}}\n", "", Changed},
		{config + "judges: {j: {spec: 'openai:x', baseUrl: 'http://127.0.0.1:1'}}\n", "", Changed},
		{config + "allow: [sandbox]\n", "", Changed},
		{config + "sandbox: {mounts: [/]}\n", "", Changed},
		{config + "reporters: [{kind: csv, path: ../x}]\n", "", Changed},
		{config, "OPENAI_BASE_URL=http://127.0.0.1:1", Changed},
		{config, "NODE_OPTIONS=--require=x", Changed},
	} {
		dir, trust := t.TempDir(), Trust{t.TempDir()}
		write := func(config, dotenv string) {
			if err := errors.Join(os.WriteFile(filepath.Join(dir, FileName), []byte(config), 0o666), os.WriteFile(filepath.Join(dir, dotenvFile), []byte(dotenv), 0o666)); err != nil {
				t.Fatal(err)
			}
		}
		write(config, "OPENAI_API_KEY=old")
		if folder, standing, err := trust.Folder(dir); folder != nil || standing != Unknown || err != nil {
			t.Fatalf("a new folder is %v, %v", standing, err)
		}
		folder, err := ReadFolder(dir)
		if err != nil || trust.GrantFolder(dir, folder) != nil {
			t.Fatal(err)
		}
		write(test.config, test.dotenv)
		if folder, standing, err := trust.Folder(dir); standing != test.want || (folder != nil) != (standing == Trusted) || err != nil {
			t.Errorf("%+v: got %v, %v", test, standing, err)
		}
	}
}

func TestPowersAreShownWithoutKeys(t *testing.T) {
	folder := Folder{
		Config: mustParse(t, `agents: {a: {spec: "https://me:CANARY@example.test/chat", headers: {X-Key: "CANARY ${OTHER}"}}}`),
		Dotenv: map[string]string{"DATABASE": "CANARY", "MY_KEY": "CANARY"},
	}
	var shown string
	for _, power := range folder.Powers() {
		shown += power.Text + "\n"
	}
	if strings.Contains(shown, "CANARY") || !strings.Contains(shown, "example.test") || !strings.Contains(shown, "${OTHER}") || !strings.Contains(shown, "DATABASE") {
		t.Errorf("got %s", shown)
	}
}

func TestDotenvReadsAlikeWithAnyLineEnding(t *testing.T) {
	const clean = "# keys\nA_KEY=one\n\nB=\"two\nlines\" # why\nexport C=three # too\nD=four\n"
	want := map[string]string{"A_KEY": "one", "B": "two\nlines", "C": "three", "D": "four"}
	for _, ending := range []string{"\n", "\r\n", "\r"} {
		got, err := parseDotenv(dotenvFile, []byte(strings.ReplaceAll(clean, "\n", ending)))
		if err != nil || !maps.Equal(got, want) {
			t.Errorf("with %q: got %q, %v", ending, got, err)
		}
	}
}
