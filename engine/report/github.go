package report

import (
	"bufio"
	"fmt"
	"strings"

	"github.com/wasmeval/wasmeval/hostfns/record"
)

var (
	commandData     = strings.NewReplacer("%", "%25", "\n", "%0A")
	commandProperty = strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
)

// writeAnnotations writes GitHub Actions workflow commands. GitHub shows only
// a few for each step, so like problems are folded.
func writeAnnotations(out *bufio.Writer, from *source) error {
	var problems, softMisses folder
	for result := range from.finished() {
		level := "error"
		switch {
		case isProblem(result) && problems.admit(result):
		case result.Outcome == record.Passed && culprit(result) != nil && softMisses.admit(result):
			level = "warning"
		default:
			continue
		}
		properties := ""
		if file, line := from.blame(result); file != "" {
			properties = fmt.Sprintf("file=%s,line=%d,", commandProperty.Replace(Inline(file)), max(line, 1))
		}
		title := clip(Inline(from.name(result)), 150) + " " + string(result.Outcome) + " on " + clip(Inline(result.Agent), nameColumns)
		fmt.Fprintf(out, "::%s %stitle=%s::%s\n", level, properties, commandProperty.Replace(title), commandData.Replace(clipBytes(from.explain(result, true), 4000)))
	}
	level, message := "notice", totals(from.summary, false)+"."
	if hidden := problems.hidden + softMisses.hidden; hidden > 0 {
		message += " " + count(hidden) + " more have no annotation; `wasmeval show` lists them."
	}
	if unrun := from.summary.UnrunEvals; len(unrun) > 0 {
		level, message = "error", message+" Not run: "+someOf(unrun, from.summary.UnrunEvalCount, Inline)+"."
	}
	if from.summary.Biased {
		message += " " + earlyExit(from.summary)
	}
	fmt.Fprintf(out, "::%s title=%s::%s\n", level, commandProperty.Replace(Inline(from.run.Header.Pack.Name)), commandData.Replace(message))
	return nil
}
