package typescript

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/wasmeval/wasmeval/guest-sdk/ts"
	"github.com/wasmeval/wasmeval/hostfns/fault"
)

const mostShownErrors = 5

// publicNames rewrites the names in esbuild's messages as authors know them.
func publicNames(text string) string {
	return strings.NewReplacer(
		sdkPrefix+"modules/index", "wasmeval",
		sdkPrefix+"modules/", "wasmeval/",
		sdkPrefix+"node/fs-promises", "node:fs/promises",
		sdkPrefix+"node/", "node:",
	).Replace(strings.ReplaceAll(text, `"`+namespace+":", `"`))
}

// buildError lists the first few errors, and takes its hint from the first that has one.
func buildError(messages []api.Message) error {
	var lines []string
	var hint string
	for _, message := range messages[:min(len(messages), mostShownErrors)] {
		line, advice := publicNames(message.Text), ""
		if at := message.Location; at != nil && strings.HasPrefix(at.File, namespace+":") {
			line = fmt.Sprintf("%s:%d:%d: %s", strings.TrimPrefix(at.File, namespace+":"), at.Line, at.Column+1, line)
		}
		if cause, isError := message.Detail.(error); isError {
			advice = fault.From(cause, fault.Usage).Hint
		} else if strings.Contains(line, `No matching export in "node:`) {
			advice = useProvided
		} else if len(message.Notes) > 0 && strings.HasPrefix(message.Notes[0].Text, "Did you mean") {
			advice = message.Notes[0].Text
		} else {
			advice = suggestExport(line)
		}
		if hint == "" {
			hint = advice
		} else if advice != "" && advice != hint {
			line += " (" + advice + ")"
		}
		lines = append(lines, line)
	}
	if more := len(messages) - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return fault.New(fault.Usage, "%s", strings.Join(lines, "\n")).WithHint("%s", hint)
}

// suggestExport is the hint for an error that says that the SDK lacks an export, and "" for any other.
func suggestExport(message string) string {
	missing := regexp.MustCompile(`No matching export in "wasmeval([/a-z]*)" for import "(.+)"$`).FindStringSubmatch(message)
	if missing == nil {
		return ""
	}
	for subpath := range sdkModules {
		if slices.Contains(exportsOf(subpath), missing[2]) {
			return `import it from "wasmeval` + subpath + `"`
		}
	}
	return fault.Suggest(missing[2], exportsOf(missing[1]))
}

func exportsOf(subpath string) (names []string) {
	text, _ := ts.Source.ReadFile("src/" + sdkModules[subpath] + ".ts") // The SDK is embedded.
	for _, export := range regexp.MustCompile(`(?m)^export (?:(?:async )?function (\w+)|\{ (.+?) \})`).FindAllStringSubmatch(string(text), -1) {
		for item := range strings.SplitSeq(export[1]+export[2], ", ") {
			names = append(names, item[strings.LastIndexByte(item, ' ')+1:])
		}
	}
	return names
}
