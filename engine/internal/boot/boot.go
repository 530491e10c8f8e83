// Package boot initialises a pack's guest, for building and for running alike.
package boot

import (
	"context"
	"strings"

	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/engine/vm"
	"github.com/wasmeval/wasmeval/hostfns"
	"github.com/wasmeval/wasmeval/hostfns/dataset"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/limits"
)

const shownLogBytes = 4 << 10

// Guest is an initialised pack.
type Guest struct {
	*vm.Image
	// Listed is what the guest says its evals are.
	Listed pack.Listing
	Assets *dataset.Library
}

// Load initialises a pack under the given limits, or takes its snapshot from the cache.
func Load(ctx context.Context, loaded *pack.Pack, options vm.Options) (*Guest, error) {
	guest := &Guest{Assets: dataset.NewLibrary(loaded)}
	var host *hostfns.Init
	options.Key = loaded.ContentKey()
	options.NewInitHost = func(tank *limits.Tank) vm.Host {
		host = hostfns.NewInit(ctx, hostfns.Config{Limits: options.Limits, Tank: tank, Assets: guest.Assets, Locate: loaded.Locate})
		return host
	}
	var err error
	if guest.Image, err = vm.Load(ctx, loaded.Module, options); err != nil {
		if ctx.Err() != nil || host == nil {
			return nil, err
		}
		return nil, failure(err, host.Log())
	}
	guest.Listed, err = pack.ParseListing(guest.Listing())
	if err == nil {
		err = guest.Listed.Within(options.Limits)
	}
	if err != nil {
		_ = guest.Close()
		return nil, err
	}
	return guest, nil
}

// failure shows the end of the log when there is no stack, as that is where runtimes print theirs.
func failure(err error, log string) error {
	explained := *fault.From(err, fault.Guest)
	explained.Message = "the evals failed to load: " + explained.Message
	if explained.Stack == "" {
		explained.Stack = strings.TrimSpace(log[max(len(log)-shownLogBytes, 0):])
	}
	return &explained
}
