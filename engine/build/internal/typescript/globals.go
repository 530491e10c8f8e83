package typescript

import (
	"bytes"
	"maps"
	"slices"
)

// optionalGlobals lists, for each module in the SDK's globals/, the words that
// call for it. A word in a comment costs only a little time.
var optionalGlobals = map[string][]string{
	"abort":    {"Abort", "signal"},
	"buffer":   {"Buffer", "downloadFile"},
	"clone":    {"structuredClone"},
	"crypto":   {"randomUUID", "getRandomValues"},
	"encoding": {"TextEncoder", "TextDecoder"},
	"url":      {"URL"},
}

func globalsNamedIn(name string, source []byte) []string {
	var modules []string
	for _, module := range slices.Sorted(maps.Keys(optionalGlobals)) {
		// A package that finds a Buffer takes it for the whole of Node's.
		if module == "buffer" && isDependency(name) {
			continue
		}
		if slices.ContainsFunc(optionalGlobals[module], func(word string) bool { return bytes.Contains(source, []byte(word)) }) {
			modules = append(modules, module)
		}
	}
	return modules
}
