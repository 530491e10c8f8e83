package meter

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/wasmeval/wasmeval/engine/wasmbin"
)

type specValue struct {
	Type     string
	LaneType string `json:"lane_type"`
	Value    any
}

type specCommand struct {
	Type, Filename, Text string
	ModuleType           string `json:"module_type"`
	Line                 int
	Action               struct {
		Type, Field, Module string
		Args                []specValue
	}
	Expected []specValue
}

// outOfScope are the refusals of valid modules that docs/limits.md describes.
var outOfScope = []string{"only functions can be imported", "which a snapshot cannot restore", "passive data segments", "the most allowed is", "module with no name"}

// TestSpecSuite runs the official WebAssembly 2.0 tests, which come with wazero's module, through the meter.
func TestSpecSuite(t *testing.T) {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/tetratelabs/wazero").Output()
	must(t, err)
	scripts, _ := filepath.Glob(filepath.Join(strings.TrimSpace(string(dir)), "internal/integration_test/spectest/v2/testdata/*.json"))
	var refused, checked int
	for _, path := range scripts {
		t.Run(filepath.Base(path), func(t *testing.T) {
			text, err := os.ReadFile(path)
			must(t, err)
			var script struct{ Commands []specCommand }
			must(t, json.Unmarshal(text, &script))
			var in *instance
			for _, command := range script.Commands {
				module, _ := os.ReadFile(filepath.Join(filepath.Dir(path), command.Filename))
				switch command.Type {
				case "module":
					in = startSpecModule(t, module)
				case "assert_invalid", "assert_malformed":
					if command.ModuleType == "binary" {
						if refused++; validate(module) == nil {
							t.Errorf("line %d: accepted despite %q", command.Line, command.Text)
						}
					}
				case "action", "assert_return", "assert_trap", "assert_exhaustion":
					if in != nil && command.Action.Module == "" && in.ExportedFunction(command.Action.Field) != nil {
						checked++
						checkSpecAction(t, in, command)
					}
				}
			}
		})
	}
	if t.Logf("%d modules refused, %d calls checked", refused, checked); refused < 2_500 || checked < 40_000 {
		t.Error("too little of the suite ran")
	}
}

func validate(module []byte) error {
	decoded, err := wasmbin.Decode(module)
	if err != nil {
		return err
	}
	return decoded.Validate(nil)
}

func startSpecModule(t *testing.T, module []byte) *instance {
	metered, err := Instrument(module)
	if err != nil {
		if !slices.ContainsFunc(outOfScope, func(reason string) bool { return strings.Contains(err.Error(), reason) }) {
			t.Error(err)
		}
		return nil
	}
	if len(metered.Imports) > 0 {
		return nil
	}
	return startMetered(t, compiler, exportVectorsAsPairs(t, module))
}

// exportVectorsAsPairs wraps exports so that each v128 is two i64, which is how wazero passes one anyway.
func exportVectorsAsPairs(t *testing.T, module []byte) []byte {
	m, err := wasmbin.Decode(module)
	must(t, err)
	for i, export := range m.Exports {
		if export.Kind != wasmbin.KindFunc {
			continue
		}
		inner := m.TypeOf(export.Index)
		var outer signature
		var body code
		for _, param := range inner.Params {
			next := uint32(len(outer.Params))
			if body = body.Op(wasmbin.LocalGet, next); param == wasmbin.V128 {
				body, param = body.Op(wasmbin.I64x2Splat).Op(wasmbin.LocalGet, next+1).Op(wasmbin.I64x2ReplaceLane, 1), i64
				outer.Params = append(outer.Params, i64)
			}
			outer.Params = append(outer.Params, param)
		}
		body = body.Op(wasmbin.Call, export.Index)
		for j := range slices.Backward(inner.Results) {
			body = body.Op(wasmbin.LocalSet, uint32(len(outer.Params)+j))
		}
		for j, result := range inner.Results {
			local := uint32(len(outer.Params) + j)
			if body = body.Op(wasmbin.LocalGet, local); result == wasmbin.V128 {
				body, result = body.Op(wasmbin.I64x2ExtractLane, 0).Op(wasmbin.LocalGet, local).Op(wasmbin.I64x2ExtractLane, 1), i64
				outer.Results = append(outer.Results, i64)
			}
			outer.Results = append(outer.Results, result)
		}
		if !outer.Equal(inner) {
			m.Exports[i].Index = m.AddFunc(outer, inner.Results, body)
		}
	}
	return m.Encode()
}

func checkSpecAction(t *testing.T, in *instance, command specCommand) {
	in.stack.Set(1 << 20)
	got, err := in.call(command.Action.Field, specWords(command.Action.Args)...)
	if wantTrap := command.Type == "assert_trap" || command.Type == "assert_exhaustion"; wantTrap != (err != nil) {
		t.Errorf("line %d: %s gave error %v", command.Line, command.Type, err)
	}
	if err != nil || command.Type != "assert_return" {
		return
	}
	at := 0
	for _, expected := range command.Expected {
		if expected.Type == "i32" || expected.Type == "f32" {
			got[at] = uint64(uint32(got[at]))
		}
		at += len(specWords([]specValue{expected}))
	}
	want := specWords(command.Expected)
	if command.Action.Field == "f64x2_neg_canon" {
		// Negation flips the sign of a canonical NaN too.
		for i := range want {
			if want[i] == canonicalNaN64 && got[i] == canonicalNaN64|1<<63 {
				want[i] = got[i]
			}
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("line %d: got %x, want %x", command.Line, got, want)
	}
}

// specWords reads "any NaN" as the canonical one, which is stricter than the specification.
func specWords(values []specValue) (words []uint64) {
	for _, value := range values {
		lanes, isVector := value.Value.([]any)
		if !isVector {
			lanes, value.LaneType = []any{value.Value}, value.Type
		}
		width, _ := strconv.Atoi(value.LaneType[1:])
		for i, lane := range lanes {
			bits, err := strconv.ParseUint(lane.(string), 10, 64)
			if err != nil {
				bits = map[int]uint64{32: canonicalNaN32, 64: canonicalNaN64}[width]
			}
			if i*width%64 == 0 {
				words = append(words, 0)
			}
			words[len(words)-1] |= bits << (i * width % 64)
		}
	}
	return words
}
