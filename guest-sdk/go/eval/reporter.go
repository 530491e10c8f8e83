package eval

import (
	"os"
	"slices"

	"github.com/wasmeval/wasmeval/guest-sdk/go/internal/codec"
	"github.com/wasmeval/wasmeval/guest-sdk/go/internal/host"
)

// Reporter is given the results of the evals that name it in [ReportTo], in id
// order, after the last attempt. Any of its functions may be nil.
type Reporter struct {
	OnStart    func(evalIDs, agents []string)
	OnResult   func(Result)
	OnComplete func(Counts)

	kind, path string
}

// Report returns a built-in reporter: "json", "junit", "csv", "markdown" or
// "console". It writes to path under reports/ in the run folder.
func Report(kind, path string) *Reporter { return &Reporter{kind: kind, path: path} }

// Result is the verdict on one attempt.
type Result struct {
	ID         string            `json:"id"`
	Agent      string            `json:"agent"`
	Attempt    int               `json:"attempt"`
	Outcome    string            `json:"outcome"`
	Assertions []AssertionResult `json:"assertions,omitzero"`
	Error      *ResultError      `json:"error,omitzero"`
	SkipReason string            `json:"skipReason,omitzero"`
	Usage      *Usage            `json:"usage,omitzero"`
	DurationMs float64           `json:"durationMs,omitzero"`
	Model      string            `json:"model,omitzero"`
	Tags       []string          `json:"tags,omitzero"`
	Metadata   JSON              `json:"metadata,omitzero"`
}

// AssertionResult is one scored check.
type AssertionResult struct {
	Name      string   `json:"name"`
	Severity  string   `json:"severity"`
	Threshold *float64 `json:"threshold,omitzero"`
	Score     float64  `json:"score"`
	Passed    bool     `json:"passed"`
	Detail    string   `json:"detail,omitzero"`
	Group     string   `json:"group,omitzero"`
	Loc       string   `json:"loc,omitzero"`
}

// ResultError says why an attempt is errored.
type ResultError struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// Counts tallies attempts.
type Counts struct{ Passed, Failed, Errored, Skipped, Unrun int }

// WriteReport writes a file under reports/ in the run folder. Only a [Reporter] may call it.
func WriteReport(path, text string) {
	call(host.Report, pathRequest("write", path).Text("content", text))
}

// AppendReport is WriteReport, adding to the file.
func AppendReport(path, text string) {
	call(host.Report, pathRequest("write", path).Text("content", text).Flag("append", true))
}

// reporters are those of the listing, by index.
var reporters []*Reporter

func (r *Reporter) register() int {
	index := slices.IndexFunc(reporters, func(known *Reporter) bool {
		return known == r || r.kind != "" && known.kind == r.kind && known.path == r.path
	})
	if index >= 0 {
		return index
	}
	reporters = append(reporters, r)
	return len(reporters) - 1
}

func (r *Reporter) describe(o codec.Object) codec.Object {
	if r.kind == "" {
		return o.Text("kind", "custom")
	}
	return o.Text("kind", r.kind).Optional("path", r.path)
}

func runReporters() {
	failed := false
	for {
		message := call(host.Report, request("next"))
		if message.Get("event") == "" {
			break
		}
		failed = !reporters[message.Get("reporter").Int()].handle(message) || failed
	}
	if failed {
		os.Exit(1)
	}
}

// handle keeps one reporter's panic from stopping the others.
func (r *Reporter) handle(message codec.Raw) (ok bool) {
	defer func() {
		if value := recover(); value != nil {
			log("reporter: " + describePanic(value) + "\n" + stack())
		}
	}()
	switch event := message.Get("event").Text(); {
	case event == "start" && r.OnStart != nil:
		var ids []string
		for entry := range message.Get("evals").Elements() {
			ids = append(ids, entry.Get("id").Text())
		}
		r.OnStart(ids, decoded[[]string](message.Get("agents")))
	case event == "result" && r.OnResult != nil:
		r.OnResult(decoded[Result](message.Get("result")))
	case event == "complete" && r.OnComplete != nil:
		r.OnComplete(decoded[Counts](message.Get("counts")))
	}
	return true
}
