package sse

import (
	"slices"
	"testing"
)

func TestData(t *testing.T) {
	for body, want := range map[string][]string{
		"data: a\n\ndata: b\n\n":                          {"a", "b"},
		"\ufeffdata:a\r\n\r\ndata: b\r\rdata:  c":         {"a", "b", " c"},
		": ping\n\nevent: x\nid: 1\ndata: a\ndata: b\n\n": {"a\nb"},
		"data:\n\n\n": nil,
	} {
		var got []string
		for data := range Data([]byte(body)) {
			got = append(got, string(data))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", body, got, want)
		}
	}
}
