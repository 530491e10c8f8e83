package vm

import (
	"context"
	"fmt"
	"testing"

	w "github.com/wasmeval/wasmeval/engine/wasmbin"
)

func benchmarkAttempts(b *testing.B, image *Image, input string) {
	b.ReportAllocs()
	host := &testHost{serve: func(string, []byte) ([]byte, error) { return []byte("{}"), nil }}
	for b.Loop() {
		if got := attemptWith(context.Background(), image, Call{Input: []byte(input)}, host); got.err != nil {
			b.Fatal(got.err)
		}
	}
}

// BenchmarkAttempt makes four host calls and writes to eight pages.
func BenchmarkAttempt(b *testing.B) {
	for _, extism := range []bool{false, true} {
		for _, mebibytes := range []int32{1, 8, 64} {
			b.Run(fmt.Sprintf("extism=%v/image=%dMiB", extism, mebibytes), func(b *testing.B) {
				m := native()
				if extism {
					m = plugin()
				}
				m.Memories[0].Min = uint32(mebibytes * 16)
				m.export("_initialize", ":", w.Code{}.I32(1024).I32(1).I32(mebibytes<<20-1024).Op(w.MemoryFill, 0))
				var run w.Code
				for page := range int32(4) {
					run = join(run, store(page*mebibytes<<18, constant(7)), store(page*mebibytes<<18+8192, constant(7)), m.report(constant(1)))
				}
				benchmarkAttempts(b, mustLoad(b, m.pack(run), Options{}), "{}")
			})
		}
	}
}

func BenchmarkGoGuest(b *testing.B) {
	module, options := buildGoGuest(b), withHost(Options{CacheDir: b.TempDir(), Key: "go"})
	image := mustLoad(b, module, options)
	b.Run("attempt", func(b *testing.B) { benchmarkAttempts(b, image, "random") })
	b.Run("warm load", func(b *testing.B) {
		for b.Loop() {
			warm, err := Load(context.Background(), module, options)
			if err != nil {
				b.Fatal(err)
			}
			warm.Close()
		}
	})
}
