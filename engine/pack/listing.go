package pack

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/limits"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// NeedsJudge is the need that is not a capability.
const NeedsJudge = "judge"

// CustomReporter is the kind of reporter that runs in the guest.
const CustomReporter = "custom"

const (
	maxIDBytes = 1024
	// An entry's text is copied to the result of each of its rows.
	maxEntryBytes = 64 << 10
	maxRows       = 1 << 30
)

var (
	validNeeds    = []string{string(limits.AllowSandbox), string(limits.AllowNetwork), NeedsJudge}
	reporterKinds = []string{"json", "junit", "csv", "markdown", "console", CustomReporter}
)

// Listing is a guest's account of its evals.
type Listing struct {
	Evals     []Entry    `json:"evals"`
	Reporters []Reporter `json:"reporters,omitempty"`
}

// Entry is one eval or, with Count, one for each row of a data set.
type Entry struct {
	ID          string   `json:"id"`
	Count       *int     `json:"count,omitzero"`
	Description string   `json:"description,omitempty"`
	Tags        []string `json:"tags,omitempty"`
	Metadata    wire.Raw `json:"metadata,omitzero"`
	Loc         string   `json:"loc,omitempty"`
	TimeoutMs   uint64   `json:"timeoutMs,omitzero"`
	Agent       string   `json:"agent,omitempty"`
	Judge       string   `json:"judge,omitempty"`
	Needs       []string `json:"needs,omitempty"`
	Reporters   []int    `json:"reporters,omitempty"`
}

// Reporter is a destination for results that evals may name.
type Reporter struct {
	Kind string `json:"kind"`
	Path string `json:"path,omitempty"`
}

// ParseListing reads and checks the output of wasmeval_list.
func ParseListing(data []byte) (Listing, error) {
	var listing Listing
	if err := decodeBounded("list of evals", data, &listing); err != nil {
		return listing, err
	}
	for i := range listing.Evals {
		if metadata := &listing.Evals[i].Metadata; len(*metadata) > 0 {
			encoded, err := wire.Marshal(metadata)
			if err != nil {
				return listing, err
			}
			*metadata = encoded
		}
	}
	return listing, listing.validate()
}

// Size is the number of evals that the entry stands for.
func (e *Entry) Size() int {
	if e.Count == nil {
		return 1
	}
	return *e.Count
}

// RowID is the id of one of the entry's evals.
func (e *Entry) RowID(row int) string {
	if e.Count == nil {
		return e.ID
	}
	return fmt.Sprintf("%s/%04d", e.ID, row)
}

// Row is the inverse of RowID, for an entry with a Count.
func (e *Entry) Row(id string) (row int, found bool) {
	row, err := strconv.Atoi(id[strings.LastIndexByte(id, '/')+1:])
	return row, err == nil && e.Count != nil && row >= 0 && row < *e.Count && e.RowID(row) == id
}

// Size is the number of evals.
func (l *Listing) Size() int {
	total := 0
	for i := range l.Evals {
		total += l.Evals[i].Size()
	}
	return total
}

// Within refuses a listing of more evals than the limit.
func (l *Listing) Within(bounds limits.Limits) error {
	if uint64(l.Size()) > bounds.Get(limits.Evals) {
		return bounds.Exceeded(limits.Evals)
	}
	return nil
}

// Agrees reports whether a guest's listing is the one in a manifest. The builder
// resolves locations and adds needs, so those may differ.
func (l *Listing) Agrees(guest Listing) bool {
	return slices.Equal(l.Reporters, guest.Reporters) && slices.EqualFunc(l.Evals, guest.Evals, func(a, b Entry) bool {
		return a.ID == b.ID && (a.Count == nil) == (b.Count == nil) && a.Size() == b.Size() &&
			a.Description == b.Description && slices.Equal(a.Tags, b.Tags) && bytes.Equal(a.Metadata, b.Metadata) &&
			a.TimeoutMs == b.TimeoutMs && a.Agent == b.Agent && a.Judge == b.Judge && slices.Equal(a.Reporters, b.Reporters)
	})
}

func (l *Listing) validate() error {
	for _, reporter := range l.Reporters {
		if !slices.Contains(reporterKinds, reporter.Kind) {
			return fault.New(fault.Usage, "there is no reporter called %.40q", reporter.Kind).
				WithHint("%s", fault.Suggest(reporter.Kind, reporterKinds))
		}
	}
	singles, families := map[string]bool{}, map[string]*Entry{}
	for i := range l.Evals {
		entry := &l.Evals[i]
		if err := entry.validate(len(l.Reporters)); err != nil {
			return err
		}
		if singles[entry.ID] || families[entry.ID] != nil {
			return repeatedID(entry.ID)
		}
		if entry.Count == nil {
			singles[entry.ID] = true
		} else {
			families[entry.ID] = entry
		}
	}
	for i := range l.Evals {
		id := l.Evals[i].ID
		if family := families[id[:max(strings.LastIndexByte(id, '/'), 0)]]; family != nil && singles[id] {
			if _, taken := family.Row(id); taken {
				return repeatedID(id)
			}
		}
	}
	return nil
}

func (e *Entry) validate(reporters int) error {
	if e.ID == "" || len(e.ID) > maxIDBytes {
		return fault.New(fault.Usage, "an eval's id must have 1 to %d bytes, and %.40q has %d", maxIDBytes, e.ID, len(e.ID))
	}
	if e.Size() < 0 || e.Size() > maxRows {
		return fault.New(fault.Usage, "eval %q has a count of %d", e.ID, e.Size())
	}
	text := len(e.Description) + len(e.Metadata) + len(e.Loc) + len(e.Agent) + len(e.Judge)
	for _, tag := range e.Tags {
		text += len(tag)
	}
	if text > maxEntryBytes {
		return fault.New(fault.Usage, "the description, tags and metadata of eval %q exceed %d KiB", e.ID, maxEntryBytes>>10).
			WithHint("keep large values in a data set")
	}
	for _, need := range e.Needs {
		if !slices.Contains(validNeeds, need) {
			return fault.New(fault.Usage, "eval %q needs %.40q, which does not exist", e.ID, need).
				WithHint("%s", fault.Suggest(need, validNeeds))
		}
	}
	for _, index := range e.Reporters {
		if index < 0 || index >= reporters {
			return fault.New(fault.Usage, "eval %q names reporter %d, which is not listed", e.ID, index)
		}
	}
	return nil
}

func repeatedID(id string) error {
	return fault.New(fault.Usage, "two evals have the id %q", id).WithHint("rename one of them")
}
