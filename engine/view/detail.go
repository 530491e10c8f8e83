package view

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/wasmeval/wasmeval/engine/report"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/record"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
)

const (
	previewBytes    = 300
	mostSourceBytes = 2 << 20
)

// preview is what a cell of the grid shows of an attempt.
type preview struct {
	Slot       int     `json:"slot"`
	Prompt     string  `json:"prompt"`
	Reply      string  `json:"reply"`
	Reason     string  `json:"reason"`
	DurationMs float64 `json:"durationMs"`
}

// detail is a whole attempt.
type detail struct {
	Preview preview         `json:"preview"`
	Attempt *record.Attempt `json:"attempt"`
	// Patches stand for the contents of the files in the attempt's diff.
	Patches   []string `json:"patches"`
	HostCalls int      `json:"hostCalls"`
}

func newPreview(slot int, attempt *record.Attempt) preview {
	var prompt, reply string
	for _, effect := range attempt.Evidence.Effects {
		if effect.Input != nil {
			prompt = cmp.Or(prompt, effect.Input.Text)
		}
		if effect.Turn == nil {
			continue
		}
		for _, event := range effect.Turn.Events {
			if event.Type == transcript.Message && event.Role != transcript.User {
				reply = cmp.Or(event.Text, reply)
			}
		}
	}
	start := func(text string) string { return strings.ToValidUTF8(text[:min(len(text), previewBytes)], "") }
	return preview{slot, start(prompt), start(reply), report.Reason(&attempt.Result), attempt.DurationMs}
}

// newDetail takes over the attempt, and drops what only a replay needs.
func newDetail(slot int, attempt *record.Attempt) *detail {
	d := &detail{Preview: newPreview(slot, attempt), Attempt: attempt, HostCalls: len(attempt.Evidence.Calls)}
	attempt.Evidence.Calls = nil
	for i := range attempt.Evidence.Diff {
		change := &attempt.Evidence.Diff[i]
		d.Patches = append(d.Patches, report.Patch(*change))
		change.Before, change.After = "", ""
	}
	return d
}

func (x *index) detail(slot int) (*detail, error) {
	at, found := x.position(slot)
	if !found {
		return nil, fault.New(fault.Usage, "that attempt has no record")
	}
	attempt, err := x.run.Attempt(at)
	if err != nil {
		return nil, err
	}
	return newDetail(slot, attempt), nil
}

func (x *index) previews(slots []int) (previews []preview, err error) {
	reader, err := x.run.NewReader()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	for _, slot := range slots {
		if at, found := x.position(slot); found {
			attempt, err := reader.Attempt(at)
			if err != nil {
				return nil, err
			}
			previews = append(previews, newPreview(slot, attempt))
		}
	}
	return previews, nil
}

// source returns one of the pack's files, or nil if it has none of a size to show.
func (x *index) source(path string) (*string, error) {
	ran, err := x.run.Pack()
	if err != nil {
		return nil, err
	}
	if size, found := ran.Size(path); !found || size > mostSourceBytes {
		return nil, nil
	}
	file, err := ran.Open(path)
	return new(string(file.Data)), err
}

// eachAttempt visits the latest record of each attempt, in the order of slots.
func (x *index) eachAttempt(ctx context.Context, visit func(slot int, attempt *record.Attempt) error) error {
	for attempt, err := range x.run.Attempts() {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		slot, err := x.slot(attempt.Seq)
		if err != nil {
			return err
		}
		if err := visit(slot, attempt); err != nil {
			return err
		}
	}
	return nil
}

// search finds the attempts that hold some text, in any case.
func (x *index) search(ctx context.Context, query string) (slots []int, err error) {
	query = strings.ToLower(query)
	err = x.eachAttempt(ctx, func(slot int, attempt *record.Attempt) error {
		if slices.ContainsFunc(texts(attempt), func(text string) bool { return strings.Contains(strings.ToLower(text), query) }) {
			slots = append(slots, slot)
		}
		return nil
	})
	return slots, err
}

func texts(attempt *record.Attempt) []string {
	all := []string{attempt.SkipReason, attempt.Evidence.Log, string(attempt.Metadata)}
	if attempt.Error != nil {
		all = append(all, string(attempt.Error.Code), attempt.Error.Message)
	}
	for _, assertion := range attempt.Assertions {
		all = append(all, assertion.Name, assertion.Expected, assertion.Actual, assertion.Detail)
	}
	for _, change := range attempt.Evidence.Diff {
		all = append(all, change.Path, change.After)
	}
	for _, effect := range attempt.Evidence.Effects {
		all = append(all, string(effect.Request), string(effect.Reply))
		if effect.Input != nil {
			all = append(all, effect.Input.Text)
		}
		if effect.Turn != nil {
			all = append(all, string(effect.Turn.Data))
			for _, event := range effect.Turn.Events {
				all = append(all, event.Text, event.Name, event.Message, string(event.Input), string(event.Output))
			}
		}
	}
	return all
}
