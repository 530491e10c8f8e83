package engine

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"github.com/wasmeval/wasmeval/engine/plan"
	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/record"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

const mostNamedShards = 20

// Merge joins every shard of a run into one run folder.
func Merge(ctx context.Context, shards []*store.Run, options Options) (*Result, error) {
	if err := checkShards(shards); err != nil {
		return nil, err
	}
	loaded, err := shards[0].Pack()
	if err != nil {
		return nil, err
	}
	header := shards[0].Header
	header.Shard = plan.Shard{}
	whole, err := header.Plan(&loaded.Manifest.Listing)
	if err != nil {
		return nil, err
	}
	header.Count(whole)
	var longestMs float64
	for _, shard := range shards {
		status, err := shard.Status()
		if err != nil {
			return nil, err
		}
		longestMs = max(longestMs, status.ElapsedMs)
		if shard.Header.Started.Before(header.Started) {
			header.Started = shard.Header.Started
		}
	}
	writer, err := createRun(loaded, header, options)
	if err != nil {
		return nil, err
	}
	writer.ElapsedMs = longestMs
	return fill(ctx, writer, header.Planned, options, func(emit func(*record.Attempt) error) error {
		for _, shard := range shards {
			if err := copyShard(ctx, shard, emit); err != nil {
				return err
			}
		}
		return nil
	})
}

func copyShard(ctx context.Context, shard *store.Run, emit func(*record.Attempt) error) error {
	stored, err := openRecords(shard)
	if err != nil {
		return err
	}
	defer stored.Close()
	return inParallel(ctx, runtime.GOMAXPROCS(0), stored.all(), func(_ context.Context, job storedAttempt) error {
		attempt, err := job.read()
		if err != nil {
			return err
		}
		if !stored.plan.Holds(attempt.Seq) {
			return fault.New(fault.Usage, "%s holds %s, which is not in its shard", shard.Dir, attempt.ID)
		}
		return emit(attempt)
	})
}

func checkShards(shards []*store.Run) error {
	if len(shards) == 0 {
		return fault.New(fault.Usage, "there is nothing to merge")
	}
	first, seen := shards[0], map[int]*store.Run{}
	for _, shard := range shards {
		part := shard.Header.Shard
		if part.Count == 0 {
			return fault.New(fault.Usage, "%s is not a shard", shard.Dir).WithHint("merge joins runs made with --shard I/N")
		}
		if what := mismatch(&first.Header, &shard.Header); what != "" {
			return fault.New(fault.Usage, "%s and %s differ in their %s", first.Dir, shard.Dir, what).
				WithHint("run every shard with the same pack and flags")
		}
		if twin := seen[part.Index]; twin != nil {
			return fault.New(fault.Usage, "%s and %s are both shard %s", twin.Dir, shard.Dir, part)
		}
		seen[part.Index] = shard
	}
	var missing []string
	for index, count := 1, first.Header.Shard.Count; index <= count && len(missing) <= mostNamedShards; index++ {
		if seen[index] == nil {
			missing = append(missing, fmt.Sprintf("%d/%d", index, count))
		}
	}
	if len(missing) > mostNamedShards {
		missing[mostNamedShards] = "…"
	}
	if len(missing) > 0 {
		return fault.New(fault.Usage, "missing shards: %s", strings.Join(missing, ", ")).WithHint("run them, and name their folders too")
	}
	return nil
}

// mismatch names the first thing that keeps two runs from being shards of one.
func mismatch(a, b *store.Header) string {
	switch {
	case a.Pack.Digest != b.Pack.Digest:
		return "pack"
	case a.Shard.Count != b.Shard.Count:
		return "number of shards"
	case a.Meter != b.Meter || a.Rescored != b.Rescored:
		return "version of wasmeval, or only one is rescored"
	}
	settingsA, settingsB := settingsByKey(a), settingsByKey(b)
	keys := slices.AppendSeq(slices.Collect(maps.Keys(settingsA)), maps.Keys(settingsB))
	for _, key := range slices.Sorted(slices.Values(keys)) {
		if !reflect.DeepEqual(settingsA[key], settingsB[key]) {
			return key
		}
	}
	return ""
}

// Settings that were read from JSON always make the trip back.
func settingsByKey(header *store.Header) (settings map[string]any) {
	encoded, _ := wire.Marshal(header.Settings)
	_ = wire.Unmarshal(encoded, &settings)
	return settings
}
