package cli

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/engine/remote"
	"github.com/wasmeval/wasmeval/hostfns/fault"
)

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
