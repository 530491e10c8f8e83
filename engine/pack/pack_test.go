package pack

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// A module with one empty type section and a custom section of its own.
var module = []byte(wasmMagic + "\x01\x01\x00" + "\x00\x05\x04name")

func sample(t testing.TB) *Pack {
	t.Helper()
	manifest := Manifest{Name: "sample", Listing: Listing{Evals: []Entry{{ID: "a"}, {ID: "rows", Count: new(3)}}}}
	made, err := New(module, manifest, map[string]File{"data.jsonl": {Data: []byte("a,b\n"), Format: "csv"}, "empty.txt": {}})
	if err != nil {
		t.Fatal(err)
	}
	return made
}

func signed(t testing.TB, seed byte) *Pack {
	t.Helper()
	made, err := sample(t).Sign(ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize)))
	if err != nil {
		t.Fatal(err)
	}
	return made
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func TestRoundTrip(t *testing.T) {
	opened, err := Open(sample(t).Bytes)
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(opened.Module, module) || opened.Manifest.Size() != 4 || !slices.Equal(opened.Paths(), []string{"data.jsonl", "empty.txt"}) {
		t.Errorf("opened %+v", opened.Manifest)
	}
	if file, err := opened.Open("data.jsonl"); err != nil || string(file.Data) != "a,b\n" || file.Format != "csv" {
		t.Errorf("data.jsonl is %+v, %v", file, err)
	}
	if file, err := opened.Open("empty.txt"); err != nil || len(file.Data) != 0 {
		t.Errorf("empty.txt is %+v, %v", file, err)
	}
	if _, err := Open(module); !errors.Is(err, ErrBare) {
		t.Errorf("a bare module gave %v", err)
	}
}

func TestChangingAnyByteOfASignedPackIsRefused(t *testing.T) {
	original := signed(t, 1).Bytes
	for at := range original {
		for _, flip := range []byte{0x01, 0x20, 0x80, 0xff} {
			changed := slices.Clone(original)
			changed[at] ^= flip
			if _, err := Open(changed); err == nil || errors.Is(err, ErrBare) {
				t.Fatalf("byte %d ^ %#x gave %v", at, flip, err)
			}
		}
	}
	withoutSignature, _, _ := splitSignature(original)
	_, err := Open(withoutSignature)
	wantError(t, err, "signature is broken")
	_, err = Open(append(slices.Clone(original), 0, 2, 1, 'x'))
	wantError(t, err, "damaged")
}

func TestRequireSigner(t *testing.T) {
	first, second := signed(t, 1), signed(t, 2)
	trusted := []string{first.Manifest.Signer}
	if err := first.RequireSigner(trusted); err != nil {
		t.Error(err)
	}
	wantError(t, second.RequireSigner(trusted), "not a trusted key")
	wantError(t, sample(t).RequireSigner(trusted), "not signed")
	if first.ContentKey() != sample(t).ContentKey() || first.Digest() == sample(t).Digest() {
		t.Error("signing must change the digest and nothing that the guest sees")
	}
}

func withManifest(manifest string, frames []byte) []byte {
	return appendSection(appendSection(slices.Clone(module), manifestSection, []byte(manifest)), assetsSection, frames)
}

func TestBadManifests(t *testing.T) {
	for manifest, want := range map[string]string{
		`{"format":2,"fresh":true}`:                                       "reads up to 1",
		`{"evals":[]}`:                                                    "no format",
		`{"format":1,"evals":[{"id":"a"},{"id":"a"}]}`:                    `two evals have the id "a"`,
		`{"format":1,"evals":[{"id":"a","count":9},{"id":"a/0008"}]}`:     `two evals have the id "a/0008"`,
		`{"format":1,"evals":[{"id":"a","count":-1}]}`:                    "count of -1",
		`{"format":1,"evals":[{"id":""}]}`:                                "1 to 1024 bytes",
		`{"format":1,"evals":[{"id":"a","needs":["root"]}]}`:              "does not exist",
		`{"format":1,"evals":[{"id":"a","reporters":[0]}]}`:               "not listed",
		`{"format":1,"capabilities":["disk"]}`:                            "no capability",
		`{"format":1,"limits":{"fuel":0}}`:                                "between 1 and",
		`{"format":1,"assets":[{"path":"../x"}]}`:                         "leaves the project",
		`{"format":1,"assets":[{"path":"x","packed":9}]}`:                 "cut short",
		`{"format":1,"assets":[{"path":"x","size":9223372036854775807}]}`: "exceed the limit",
	} {
		_, err := Open(withManifest(manifest, nil))
		wantError(t, err, want)
	}
}

func allocated(do func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	do()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestAnAssetCannotUnpackBeyondItsDeclaredSize(t *testing.T) {
	_, frame, err := compressAssets(map[string]File{"bomb": {Data: make([]byte, 64<<20)}})
	if err != nil {
		t.Fatal(err)
	}
	opened, err := Open(withManifest(fmt.Sprintf(`{"format":1,"assets":[{"path":"bomb","size":10,"packed":%d}]}`, len(frame)), frame))
	if err != nil {
		t.Fatal(err)
	}
	if used := allocated(func() { _, err = opened.Open("bomb") }); used > 8<<20 {
		t.Errorf("allocated %d bytes", used)
	}
	wantError(t, err, "does not unpack")
}

func TestLongListsAreRefusedAsTheyAreRead(t *testing.T) {
	data := withManifest(`{"format":1,"evals":[{"id":"a","tags":[`+strings.Repeat(`"",`, 2_000_000)+`""]}]}`, nil)
	var err error
	if used := allocated(func() { _, err = Open(data) }); used > 1<<20 {
		t.Errorf("allocated %d bytes", used)
	}
	wantError(t, err, "more than 1,000 items")
}

func TestAgreementIgnoresOnlyWhatTheBuilderAdds(t *testing.T) {
	guest, err := ParseListing([]byte(`{"evals":[{"id":"a","loc":"x.js:1:1","metadata":{ "k": "\u00e9" }}]}`))
	if err != nil {
		t.Fatal(err)
	}
	built := Listing{Evals: slices.Clone(guest.Evals)}
	built.Evals[0].Loc, built.Evals[0].Needs = "a.ts:1", []string{NeedsJudge}
	made, err := sample(t).WithListing(built)
	if err != nil || !made.Manifest.Agrees(guest) {
		t.Fatalf("a built pack disagrees with its guest: %v", err)
	}
	guest.Evals[0].Metadata = wire.Raw(`{"k":1}`)
	if made.Manifest.Agrees(guest) {
		t.Error("other metadata agrees")
	}
}

func TestLocate(t *testing.T) {
	for name, test := range map[string]struct{ sourceMap, want string }{
		"good":           {`{"version":3,"sources":["a.ts"],"mappings":"AAAA;AAEA,IACA"}`, "at f (a.ts:3)\nat g (other.js:2:1)"},
		"unknown source": {`{"version":3,"sources":[],"mappings":";AKAA,IACA"}`, "at f (out.js:2:1)\nat g (other.js:2:1)"},
		"not a map":      {`[`, "at f (out.js:2:1)\nat g (other.js:2:1)"},
	} {
		made, err := New(module, Manifest{SourceMaps: map[string]string{"out.js": "map"}}, map[string]File{"map": {Data: []byte(test.sourceMap)}})
		if err != nil {
			t.Fatal(err)
		}
		if got := made.Locate("at f (out.js:2:1)\nat g (other.js:2:1)"); got != test.want {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func FuzzOpen(f *testing.F) {
	f.Add(sample(f).Bytes)
	f.Add(signed(f, 1).Bytes)
	f.Add(withManifest(`{"format":1,"limits":{"fuel":5},"evals":[{"id":"a","tags":["t"],"reporters":[0]}],"reporters":[{"kind":"json"}],"sourceMaps":{"a":"b"}}`, nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		opened, err := Open(data)
		if err != nil {
			return
		}
		opened.Locate("a:1:1")
		for _, path := range opened.Paths() {
			if size, _ := opened.Size(path); size < 1<<20 {
				if file, err := opened.Open(path); err == nil && int64(len(file.Data)) != size {
					t.Errorf("%s has %d bytes, not %d", path, len(file.Data), size)
				}
			}
		}
		if _, err := opened.WithListing(opened.Manifest.Listing); err != nil {
			t.Errorf("a pack that opened cannot be written again: %v", err)
		}
	})
}
