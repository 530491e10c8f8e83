package sandbox

import (
	"strings"
	"testing"

	"github.com/wasmeval/wasmeval/hostfns/fault"
)

func TestNewBackendSaysWhatToDo(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	for want, config := range map[string]Config{
		"install":                  {},
		"install Docker or Podman": {Image: "debian"},
		`"podman"`:                 {Backend: "podmn"},
		"cannot run an image":      {Backend: "bubblewrap", Image: "debian"},
		"not the name of an image": {Image: "--privileged"},
		"not an absolute path":     {Mounts: []string{"tools"}},
	} {
		_, err := NewBackend(config, nil, nil)
		if err == nil || !strings.Contains(err.Error()+fault.From(err, "").Hint, want) {
			t.Errorf("%+v: got %v, want %q", config, err, want)
		}
	}
}

func TestResolve(t *testing.T) {
	for _, test := range [][3]string{
		{"", "a", "/workspace/a"}, {"d", "a", "/workspace/d/a"}, {"/tmp", "a", "/tmp/a"}, {"d", "/a", "/a"}, {"", "../../../a", "/a"}, {"", "", "/workspace"},
	} {
		if got := Resolve(test[0], test[1]); got != test[2] {
			t.Errorf("%q: got %s", test, got)
		}
	}
}
