package fault

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	longestComparedWord = 200
	mostListedChoices   = 24
)

// Suggest is a hint for a word that is not among the valid ones: the nearest
// of them if it looks like a slip, and otherwise a list.
func Suggest(word string, valid []string) string {
	if len(valid) == 0 {
		return ""
	}
	if len(word) <= longestComparedWord {
		nearest, least := "", len(word)/3+2
		for _, candidate := range valid {
			if distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate)); distance < least {
				nearest, least = candidate, distance
			}
		}
		if nearest != "" {
			return fmt.Sprintf("did you mean %q?", nearest)
		}
	}
	listed := slices.Sorted(slices.Values(valid))
	if len(listed) > mostListedChoices {
		listed = append(listed[:mostListedChoices], "…")
	}
	return "choose from: " + strings.Join(listed, ", ")
}
