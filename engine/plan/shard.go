package plan

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/wasmeval/wasmeval/hostfns/fault"
)

const maxShards = 100_000

// Shard is one of Count equal shares of a plan's evals, dealt out in id order.
// Index counts from 1. The zero value is the whole plan.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

// ParseShard reads I/N.
func ParseShard(text string) (Shard, error) {
	indexText, countText, _ := strings.Cut(text, "/")
	index, indexErr := strconv.Atoi(indexText)
	count, countErr := strconv.Atoi(countText)
	if indexErr != nil || countErr != nil || count == 0 {
		return Shard{}, invalidShard(text)
	}
	return Shard{index, count}, Shard{index, count}.validate()
}

func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }

func (s Shard) validate() error {
	if s != (Shard{}) && (s.Index < 1 || s.Index > s.Count || s.Count > maxShards) {
		return invalidShard(s.String())
	}
	return nil
}

func invalidShard(text string) error {
	return fault.New(fault.Usage, "%q is not a shard", text).
		WithHint("give I/N, where I is from 1 to N and N is at most %d, such as --shard 1/3", maxShards)
}

func (s Shard) holds(eval int) bool { return s.Count == 0 || eval%s.Count == s.Index-1 }

// share is how many of the first `evals` evals the shard holds.
func (s Shard) share(evals int) int {
	if s.Count == 0 {
		return evals
	}
	return (evals + s.Count - s.Index) / s.Count
}
