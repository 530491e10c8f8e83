package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/engine/remote"
	"github.com/wasmeval/wasmeval/hostfns/fault"
)

func (a *app) pushCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "push PACK oci://REGISTRY/REPOSITORY[:TAG]",
		Short:   "Publish a pack in an OCI registry",
		Long:    "Publish a pack in an OCI registry, with the credentials of `docker login`, and print its pinned address.",
		Example: "  wasmeval push support.wasm oci://registry.example.com/evals/support:1.2.0",
		Args:    expectArgs(2, 2),
		RunE: func(command *cobra.Command, args []string) error {
			pushed, err := openBuilt(args[0])
			if err != nil {
				return err
			}
			to, err := remote.Parse(args[1])
			if err != nil {
				return err
			}
			digest, err := remote.Push(command.Context(), pushed, to)
			if err != nil {
				return err
			}
			if pushed.Manifest.Signer == "" {
				a.note("note: the pack is not signed; `wasmeval sign` lets others check that it is yours")
			}
			return a.say("%s", to.Pinned(digest))
		},
	}
}

func (a *app) pullCommand() *cobra.Command {
	var f requestFlags
	var out string
	command := &cobra.Command{
		Use:   "pull ADDRESS",
		Short: "Download a pack from an OCI registry or an https URL",
		Example: `  wasmeval pull oci://registry.example.com/evals/support:1.2.0 --key author.pub
  wasmeval pull 'https://example.com/support.wasm#sha256:HEX' -o support.wasm`,
		Args: expectArgs(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			source, err := remote.Parse(args[0])
			if err != nil {
				return err
			}
			pulled, _, err := a.openVetted(command.Context(), args[0], &f)
			if err != nil {
				return err
			}
			// The name comes from the operator's words, so that a pack cannot choose what it overwrites.
			return a.savePack(pulled, cmp.Or(out, cmp.Or(strings.Trim(strings.TrimSuffix(source.Name(), ".wasm"), `./\`), "pack")+".wasm"))
		},
	}
	command.Flags().StringVarP(&out, "out", "o", "", "the `PACK` to write (default: the address's last part, with .wasm)")
	f.addKeys(command.Flags())
	f.addConfig(command.Flags())
	return command
}

// openVetted gets a pack without running any of it, and requires one of the trusted keys if there are any.
func (a *app) openVetted(ctx context.Context, source string, flags *requestFlags) (opened *pack.Pack, keys []string, err error) {
	found, err := a.settingsFor("", flags)
	if err != nil {
		return nil, nil, err
	}
	if remote.Handles(source) {
		opened, err = a.download(ctx, source)
	} else {
		opened, err = openBuilt(source)
	}
	if keys = slices.Concat(flags.Keys, found.config.Keys); err == nil && len(keys) > 0 {
		err = opened.RequireSigner(keys)
	}
	return opened, keys, err
}

func (a *app) download(ctx context.Context, address string) (*pack.Pack, error) {
	source, err := remote.Parse(address)
	if err != nil {
		return nil, err
	}
	bar := a.downloadBar()
	defer bar.erase()
	data, err := remote.Fetch(ctx, source, remote.Options{CacheDir: a.cacheDir(), Progress: bar.draw})
	if err != nil {
		return nil, err
	}
	opened, err := pack.Open(data)
	return opened, fault.Within(source.String(), err)
}

// downloadBar redraws one line on a terminal. Elsewhere it adds a line now and then.
type downloadBar struct {
	out         io.Writer
	live, shown bool
	drawn       time.Time
}

func (a *app) downloadBar() *downloadBar {
	return &downloadBar{out: a.Stderr, live: terminalWidth(a.Stderr) > 0 && a.getenv("TERM") != "dumb"}
}

func (b *downloadBar) draw(done, total int64) {
	pause, format := 5*time.Second, "%s\n"
	if b.live {
		pause, format = 100*time.Millisecond, "\r\x1b[K%s"
	}
	if b.drawn.IsZero() {
		b.drawn = time.Now()
	}
	if time.Since(b.drawn) < pause {
		return
	}
	text := "Downloading: " + humanize.IBytes(uint64(done))
	if total >= 0 {
		text += " of " + humanize.IBytes(uint64(total))
	}
	fmt.Fprintf(b.out, format, text)
	b.drawn, b.shown = time.Now(), true
}

func (b *downloadBar) erase() {
	if b.live && b.shown {
		fmt.Fprint(b.out, "\r\x1b[K")
	}
}
