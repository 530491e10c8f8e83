package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/hostfns/fault"
)

// Selects reports whether a prefix selects an id.
func Selects(prefix, id string) bool {
	rest, found := strings.CutPrefix(id, prefix)
	return found && (rest == "" || rest[0] == '/')
}

// match says whether the prefixes select a whole entry or only some of its
// rows, and marks the prefixes that selected something.
func match(entry *pack.Entry, prefixes []string, used []bool) (whole bool, rows []int) {
	whole = len(prefixes) == 0
	for i, prefix := range prefixes {
		if Selects(prefix, entry.ID) {
			whole, used[i] = true, true
		} else if row, found := entry.Row(prefix); found {
			rows, used[i] = append(rows, row), true
		}
	}
	slices.Sort(rows)
	return whole, slices.Compact(rows)
}

func inIDOrder(entries []pack.Entry) []int {
	order := make([]int, len(entries))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return compareIDs(entries[a].ID, entries[b].ID) })
	return order
}

// compareIDs goes part by part. Parts made of digits come first, in order of
// length, so that row 10000 follows row 9999.
func compareIDs(a, b string) int {
	for a != "" && b != "" {
		partA, restA, _ := strings.Cut(a, "/")
		partB, restB, _ := strings.Cut(b, "/")
		if partA != partB {
			return cmp.Or(cmp.Compare(rank(partA), rank(partB)), strings.Compare(partA, partB))
		}
		a, b = restA, restB
	}
	return strings.Compare(a, b)
}

func rank(part string) int {
	if strings.Trim(part, "0123456789") == "" {
		return len(part)
	}
	return 1 << 30
}

const mostSuggestions = 10_000

func suggestID(listing *pack.Listing, prefix string) string {
	prefixes := map[string]bool{}
	for i := 0; i < len(listing.Evals) && len(prefixes) < mostSuggestions; i++ {
		id := listing.Evals[i].ID
		first, _, _ := strings.Cut(id, "/")
		prefixes[id], prefixes[first] = true, true
	}
	if file, _, isFile := strings.Cut(prefix, ".eval.ts"); isFile {
		id := file[max(strings.LastIndex(file, "evals/"), 0):]
		return fmt.Sprintf("name the project, and then ids in place of files, as in `wasmeval run . %s`", strings.TrimPrefix(id, "evals/"))
	}
	return fault.Suggest(prefix, slices.Sorted(maps.Keys(prefixes)))
}

func nothingSelected(listing *pack.Listing, selection Selection) error {
	if listing.Size() == 0 {
		return fault.New(fault.Usage, "the pack has no evals").WithHint("check that its data sets have rows")
	}
	if len(selection.Tags) == 0 {
		return fault.New(fault.Usage, "nothing was selected: %s has no rows", strings.Join(selection.Prefixes, ", "))
	}
	tags := map[string]bool{}
	for i := 0; i < len(listing.Evals) && len(tags) < mostSuggestions; i++ {
		for _, tag := range listing.Evals[i].Tags {
			tags[tag] = true
		}
	}
	for _, tag := range selection.Tags {
		if !tags[tag] {
			return fault.New(fault.Usage, "no eval has the tag %q", tag).
				WithHint("%s", fault.Suggest(tag, slices.Sorted(maps.Keys(tags))))
		}
	}
	return fault.New(fault.Usage, "no eval matches all of the ids and tags given").WithHint("see them with `wasmeval list`")
}
