package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

func holdsCredential(flag string, value any) bool {
	const shortestKey = 12
	word := strings.ToLower(strings.NewReplacer("_", "", "-", "", ".", "").Replace(flag))
	endsIn := func(endings ...string) bool {
		return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(word, ending) })
	}
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			if holdsCredential(key, inner) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return holdsCredential(flag, item) })
	case string:
		// The name alone does not tell openaiKey from sortKey.
		if endsIn("key", "token") && len(value) >= shortestKey && strings.ContainsAny(value, "0123456789") {
			return true
		}
	}
	return word == "token" || endsIn("apikey", "accesskey", "secretkey", "privatekey", "secret", "password", "apitoken", "authtoken", "accesstoken", "authorization")
}

func overlay(layers ...map[string]any) map[string]any {
	merged := map[string]any{}
	for _, layer := range layers {
		maps.Copy(merged, layer)
	}
	return merged
}

func describeFlags(flags map[string]any) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(flags)) {
		pairs = append(pairs, fmt.Sprintf("%s=%v", key, flags[key]))
	}
	return "[" + strings.Join(pairs, ",") + "]"
}
