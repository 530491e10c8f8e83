package config

import (
	"maps"
	"slices"
	"strings"
)

// Environ is a list of NAME=value. The last of a name counts.
type Environ []string

// Get returns a variable, or "".
func (e Environ) Get(name string) string {
	value, _ := e.lookup(name)
	return value
}

func (e Environ) lookup(name string) (string, bool) {
	for _, pair := range slices.Backward(e) {
		if key, value, _ := strings.Cut(pair, "="); key == name {
			return value, true
		}
	}
	return "", false
}

// Filled adds the variables that are not yet set.
func (e Environ) Filled(variables map[string]string) Environ {
	filled := slices.Clone(e)
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if _, set := e.lookup(name); !set {
			filled = append(filled, name+"="+variables[name])
		}
	}
	return filled
}
