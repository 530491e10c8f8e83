package engine

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"

	"github.com/wasmeval/wasmeval/hostfns/record"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

const shownBytes = 300

// firstDifference goes in the order that things happened. It leaves wording
// alone, which a later release may improve; the record's digest covers that.
func firstDifference(recorded, repeated *record.Attempt, withFuel bool) *Difference {
	sameCall := func(a, b record.Call) bool {
		return a.Function == b.Function && a.SHA256 == b.SHA256 && sameJSON(a.Request, b.Request) && (!withFuel || a.Fuel == b.Fuel)
	}
	sameAssertion := func(a, b record.Assertion) bool {
		a.Expected, a.Actual, a.Detail, a.Loc = b.Expected, b.Actual, b.Detail, b.Loc
		return reflect.DeepEqual(a, b)
	}
	sameKind := func(a, b record.Effect) bool { return a.Kind == b.Kind }
	differences := []*Difference{
		differs("the eval", recorded.ID, repeated.ID),
		differs("the agent", recorded.Agent, repeated.Agent),
		differs("the attempt's number", recorded.Attempt, repeated.Attempt),
		listDiffers("host call", recorded.Evidence.Calls, repeated.Evidence.Calls, sameCall),
		listDiffers("effect", recorded.Evidence.Effects, repeated.Evidence.Effects, sameKind),
		listDiffers("assertion", recorded.Assertions, repeated.Assertions, sameAssertion),
		differs("the outcome", recorded.Outcome, repeated.Outcome),
		differs("the error's code", errorCode(recorded), errorCode(repeated)),
		differs("the reason to skip", recorded.SkipReason, repeated.SkipReason),
		differs("the usage", recorded.Usage, repeated.Usage),
		differs("the judge's usage", recorded.JudgeUsage, repeated.JudgeUsage),
		listDiffers("tag", recorded.Tags, repeated.Tags, func(a, b string) bool { return a == b }),
	}
	if withFuel {
		differences = append(differences, differs("the fuel", recorded.Fuel, repeated.Fuel))
	}
	if at := slices.IndexFunc(differences, func(d *Difference) bool { return d != nil }); at >= 0 {
		return differences[at]
	}
	return nil
}

// sameJSON allows for the journal's own spelling of a request.
func sameJSON(a, b wire.Raw) bool {
	if bytes.Equal(a, b) {
		return true
	}
	spelledA, errA := wire.Marshal(a)
	spelledB, errB := wire.Marshal(b)
	return errA == nil && errB == nil && bytes.Equal(spelledA, spelledB)
}

func errorCode(attempt *record.Attempt) string {
	if attempt.Error == nil {
		return ""
	}
	return string(attempt.Error.Code)
}

func differs[Value any](what string, recorded, repeated Value) *Difference {
	if reflect.DeepEqual(recorded, repeated) {
		return nil
	}
	return &Difference{What: what + " differs", Recorded: shown(recorded), Replayed: shown(repeated)}
}

func listDiffers[Item any](what string, recorded, repeated []Item, same func(a, b Item) bool) *Difference {
	item := func(items []Item, i int) string {
		if i >= len(items) {
			return "none"
		}
		return shown(items[i])
	}
	for i := range max(len(recorded), len(repeated)) {
		if i >= len(recorded) || i >= len(repeated) || !same(recorded[i], repeated[i]) {
			return &Difference{What: fmt.Sprintf("%s %d differs", what, i+1), Recorded: item(recorded, i), Replayed: item(repeated, i)}
		}
	}
	return nil
}

func shown(value any) string {
	text, err := wire.Marshal(value)
	if err != nil {
		return err.Error()
	}
	if len(text) > shownBytes {
		return string(text[:shownBytes/2]) + "…" + string(text[len(text)-shownBytes/2:])
	}
	return string(text)
}
