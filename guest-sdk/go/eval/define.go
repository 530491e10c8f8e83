package eval

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wasmeval/wasmeval/guest-sdk/go/internal/codec"
	"github.com/wasmeval/wasmeval/guest-sdk/go/internal/host"
)

// definition is one entry of the listing.
type definition struct {
	id, loc, description string
	agent, judge, format string
	tags, needs          []string
	metadata             any
	timeout              time.Duration
	reporters            []*Reporter
	setups               []func(*T)
	// rows is nil for a single eval.
	rows *int
	test func(t *T, row int)
}

var (
	definitions []*definition
	listed      bool
)

// onlyFile is set by the linker when one file of a project is run.
var onlyFile string

// Add defines an eval. Call it from main or init. A "/" separates the parts of an id.
func Add(id string, test func(*T), options ...Option) {
	define(id, unwind(), options).test = func(t *T, _ int) { test(t) }
}

// Each defines an eval for each case: id/0000, id/0001 and so on.
func Each[Case any](id string, cases []Case, test func(*T, Case), options ...Option) {
	d := define(id, unwind(), options)
	d.rows, d.test = new(len(cases)), func(t *T, row int) { test(t, cases[row]) }
}

// Rows defines an eval for each row of a data set: id/0000, id/0001 and so on.
// An attempt fetches only its own row, and decodes it as [JSON.Decode] does.
func Rows[Row any](id, path string, test func(*T, Row), options ...Option) {
	d := define(id, unwind(), options)
	codec.Prepare(reflect.TypeFor[Row]())
	d.rows = new(call(host.Asset, pathRequest("count", path).Optional("format", d.format)).Get("count").Int())
	d.test = func(t *T, index int) {
		request := pathRequest("rows", path).Optional("format", d.format).Int("index", index).Int("limit", 1)
		var row Row
		for found := range call(host.Asset, request).Get("rows").Elements() {
			if err := found.Decode(&row); err != nil {
				abort(path + ", row " + strconv.Itoa(index+1) + ": " + err.Error())
			}
		}
		test(t, row)
	}
}

func define(id, loc string, options []Option) *definition {
	if listed {
		abort("define evals in main or init, not inside another eval")
	}
	d := &definition{id: id, loc: loc}
	for _, apply := range options {
		apply(d)
	}
	if onlyFile == "" || strings.HasPrefix(loc, onlyFile+":") {
		definitions = append(definitions, d)
	}
	return d
}

// Option changes how an eval is listed or run.
type Option func(*definition)

// Description is shown beside the eval's results.
func Description(text string) Option { return func(d *definition) { d.description = text } }

// Tags let --tag select the eval.
func Tags(tags ...string) Option { return func(d *definition) { d.tags = append(d.tags, tags...) } }

// Metadata is copied to the eval's results, as JSON.
func Metadata(value any) Option { return func(d *definition) { d.metadata = value } }

// Timeout lowers the operator's timeout.
func Timeout(limit time.Duration) Option { return func(d *definition) { d.timeout = limit } }

// UseAgent chooses among the agents that the operator has made selectable.
func UseAgent(name string) Option { return func(d *definition) { d.agent = name } }

// UseJudge chooses among the judges that the operator has made selectable.
func UseJudge(name string) Option { return func(d *definition) { d.judge = name } }

// Needs names any of "sandbox", "network" and "judge", so that a run that lacks
// one is refused before it starts. The build finds the use of a sandbox or judge
// in the file that defines the eval by itself.
func Needs(capabilities ...string) Option {
	return func(d *definition) { d.needs = append(d.needs, capabilities...) }
}

// Format overrides the extension of the file given to [Rows]: "json", "jsonl",
// "yaml", "csv", "tsv" or "text".
func Format(format string) Option { return func(d *definition) { d.format = format } }

// Setup runs before the test. To undo its work, it calls [T.Cleanup].
func Setup(setup func(*T)) Option { return func(d *definition) { d.setups = append(d.setups, setup) } }

// ReportTo sends the eval's results to reporters.
func ReportTo(reporters ...*Reporter) Option {
	return func(d *definition) { d.reporters = append(d.reporters, reporters...) }
}

func listing() []byte {
	return codec.NewObject().
		Objects("evals", len(definitions), func(o codec.Object, i int) codec.Object { return definitions[i].describe(o) }).
		Objects("reporters", len(reporters), func(o codec.Object, i int) codec.Object { return reporters[i].describe(o) }).
		Close()
}

func (d *definition) describe(o codec.Object) codec.Object {
	o = o.Text("id", d.id).Optional("loc", d.loc).Optional("description", d.description).
		Optional("agent", d.agent).Optional("judge", d.judge)
	o = withList(withList(o, "tags", d.tags), "needs", d.needs)
	if d.rows != nil {
		o = o.Int("count", *d.rows)
	}
	if d.metadata != nil {
		o = o.JSON("metadata", d.metadata)
	}
	if d.timeout != 0 {
		o = o.Int("timeoutMs", milliseconds(d.timeout))
	}
	var indexes []int
	for _, reporter := range d.reporters {
		if index := reporter.register(); !slices.Contains(indexes, index) {
			indexes = append(indexes, index)
		}
	}
	return withList(o, "reporters", indexes)
}

func withList[Element any](o codec.Object, key string, list []Element) codec.Object {
	if list == nil {
		return o
	}
	return o.JSON(key, list)
}

// milliseconds rounds up, since 0 would mean no limit.
func milliseconds(limit time.Duration) int { return int((limit + time.Millisecond - 1).Milliseconds()) }
