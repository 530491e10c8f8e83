// Package cluster spreads a run over workers. A Temporal workflow deals out
// batches of attempts, each with a share of the budget, and everything large
// travels through a blob store.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/spf13/pflag"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"

	"github.com/wasmeval/wasmeval/engine"
	"github.com/wasmeval/wasmeval/engine/config"
	"github.com/wasmeval/wasmeval/hostfns/fault"
)

const storeVariable = "WASMEVAL_STORE"

// Temporal is a cli.Cluster. Its flags fill it in.
type Temporal struct {
	address, namespace, queue, store string
	// models are those that a worker offers.
	models []string
	// patience is how long a submitter lets a worker stay silent.
	patience time.Duration
}

func (t *Temporal) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&t.store, "store", "", "the shared `FOLDER` or s3://BUCKET/PREFIX for packs and results (default $"+storeVariable+")")
	flags.StringVar(&t.address, "address", "", "Temporal's `HOST:PORT` (default $TEMPORAL_ADDRESS, or "+client.DefaultHostPort+")")
	flags.StringVar(&t.namespace, "namespace", "", "the Temporal namespace's `NAME` (default $TEMPORAL_NAMESPACE, or default)")
	flags.StringVar(&t.queue, "queue", "wasmeval", "the task queue's `NAME`; its workers must be set up alike")
}

// AddWorkerFlags implements cli.Cluster.
func (t *Temporal) AddWorkerFlags(flags *pflag.FlagSet) {
	t.addFlags(flags)
	flags.StringArrayVar(&t.models, "model", nil, "let runs choose this `MODEL` with --model; repeat to offer several")
}

// AddRunFlags implements cli.Cluster.
func (t *Temporal) AddRunFlags(flags *pflag.FlagSet) {
	t.addFlags(flags)
	flags.DurationVar(&t.patience, "worker-timeout", 30*time.Second, "give a worker's batch to another after this `DURATION` of silence")
}

// link is a connection to both services.
type link struct {
	client client.Client
	shelf  *shelf
}

func (t *Temporal) connect(ctx context.Context, options engine.Options) (*link, error) {
	settings, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return nil, fault.Within("Temporal's settings", err)
	}
	settings.HostPort = cmp.Or(t.address, settings.HostPort, client.DefaultHostPort)
	settings.Namespace = cmp.Or(t.namespace, settings.Namespace)
	settings.Logger = log.NewStructuredLogger(slog.New(slog.NewTextHandler(options.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})))
	blobs, err := openShelf(ctx, cmp.Or(t.store, config.Environ(options.Environ).Get(storeVariable)))
	if err != nil {
		return nil, err
	}
	connected, err := client.DialContext(ctx, settings)
	if err != nil {
		return nil, errors.Join(blobs.Close(), fault.New(fault.Usage, "Temporal at %s: %w", settings.HostPort, err).
			WithHint("give its --address, or try one out with `temporal server start-dev`"))
	}
	return &link{connected, blobs}, nil
}

func (l *link) close() {
	l.client.Close()
	_ = l.shelf.Close()
}
