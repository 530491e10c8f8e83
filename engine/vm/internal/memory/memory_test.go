package memory

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestResetUndoesEveryWrite(t *testing.T) {
	const page, limit = 64 << 10, 12 << 20
	for name, template := range map[string]*Template{
		"this system's": NewTemplate(40 * page),
		"empty":         NewTemplate(0),
		"copied":        {Bytes: make([]byte, 40*page)},
	} {
		t.Run(name, func(t *testing.T) {
			defer template.Close()
			_, _ = rand.NewChaCha8([32]byte{}).Read(template.Bytes[:len(template.Bytes)/2])
			want := append(bytes.Clone(template.Bytes), make([]byte, limit)...)
			linear, err := template.Clone(limit)
			if err != nil {
				t.Fatal(err)
			}
			defer linear.Close()
			random := rand.New(rand.NewPCG(1, 2))
			for round := range 150 {
				size := len(template.Bytes) + page*(1+random.IntN(1<<random.IntN(8)))
				view, err := linear.Resize(size)
				if err != nil || !bytes.Equal(view, want[:size]) {
					t.Fatalf("round %d starts with what an earlier one wrote, or %v", round, err)
				}
				// From a few pages, through more runs than one scan holds, to most of them.
				for range 1 << random.IntN(13) {
					view[random.IntN(size)]++
				}
				if err := linear.Reset(); err != nil {
					t.Fatal(err)
				}
			}
			if !bytes.Equal(template.Bytes, want[:len(template.Bytes)]) {
				t.Error("a clone wrote to the template")
			}
		})
	}
}
