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
	if near := DidYouMean(word, valid); near != "" {
		return near
	}
	listed := slices.Sorted(slices.Values(valid))
	if len(listed) > mostListedChoices {
		listed = append(listed[:mostListedChoices], "…")
	}
	return "choose from: " + strings.Join(listed, ", ")
}

// DidYouMean is Suggest for a caller that has a better hint than a list. It is "" unless the word looks like a slip.
func DidYouMean(word string, valid []string) string {
	if len(word) > longestComparedWord {
		return ""
	}
	nearest, least := "", len(word)/3+2
	for _, candidate := range valid {
		if distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate)); distance < least {
			nearest, least = candidate, distance
		}
	}
	if nearest == "" {
		return ""
	}
	return fmt.Sprintf("did you mean %q?", nearest)
}
