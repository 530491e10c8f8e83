package codec

import (
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"
)

func randomValue(random *rand.Rand, depth int) any {
	text := func() (text string) {
		for range random.IntN(5) {
			text += string([]rune("a \"\\/\n\x00\x7f{}[],:é\u2028😀$")[random.IntN(18)])
		}
		return text
	}
	switch kind := random.IntN(6); {
	case kind == 0 && depth > 0:
		list := []any{}
		for range random.IntN(4) {
			list = append(list, randomValue(random, depth-1))
		}
		return list
	case kind == 1 && depth > 0:
		object := map[string]any{}
		for range random.IntN(4) {
			object[text()] = randomValue(random, depth-1)
		}
		return object
	case kind == 2:
		return math.Ldexp(random.NormFloat64(), random.IntN(200)-100)
	case kind == 3:
		return []any{nil, true, false, 0.0}[random.IntN(4)]
	}
	return text()
}

func TestAgreesWithEncodingJSON(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		value := randomValue(random, 4)
		var theirs, ours any
		if err := json.Unmarshal([]byte(Encode(value)), &theirs); err != nil || !reflect.DeepEqual(theirs, value) {
			t.Fatalf("%#v was written as %s: %v", value, Encode(value), err)
		}
		text, _ := json.MarshalIndent(value, " ", "\t")
		if err := Raw(text).Decode(&ours); err != nil || !reflect.DeepEqual(ours, value) {
			t.Fatalf("%s was read as %#v: %v", text, ours, err)
		}

		const damage = "\"\\u{}[],:-+.e0 x"
		text[random.IntN(len(text))] = damage[random.IntN(len(damage))]
		for _, damaged := range []Raw{Raw(text), Raw(text[:random.IntN(len(text))])} {
			if damaged.Valid() != json.Valid([]byte(damaged)) {
				t.Fatalf("%q: Valid is %v", damaged, damaged.Valid())
			}
			if written := Encode(damaged); !json.Valid([]byte(written)) {
				t.Fatalf("%q was written as %s", damaged, written)
			}
			damaged.Any() // must end, and not panic
		}
	}
}

func TestSurrogates(t *testing.T) {
	if got := Raw(`"\ud83d\ude00 \ud83d \ud83d\u0041"`).Text(); got != "😀 \uFFFD \uFFFDA" {
		t.Errorf("got %q", got)
	}
}

func TestValues(t *testing.T) {
	type inner struct{ A, B int }
	type outer struct {
		inner
		B       string
		Renamed []int `json:"c,omitempty"`
		Dropped int   `json:"-"`
		hidden  bool
	}
	for want, value := range map[string]any{
		`{"B":"b","hidden":true,"A":1}`:     outer{inner: inner{1, 2}, B: "b", Dropped: 3, hidden: true},
		`[{"$number":"-Infinity"},0.1]`:     []any{math.Inf(-1), float32(0.1)},
		`{"$literal":{"$regex":"a"}}`:       map[string]string{"$regex": "a"},
		`[{"$literal":{"$file":"a"}}]`:      Raw(`[{"\u0024file": "a"}]`),
		`{"$undefined":true}`:               Raw(""),
		`{"$regex":"a+"}`:                   regexp.MustCompile("a+"),
		`["text",[255],"a�"]`:               []any{[]byte("text"), []byte{255}, "a\xff"},
		`["1970-01-01T00:00:00Z","failed"]`: []any{time.Unix(0, 0).UTC(), errors.New("failed")},
		`{"1":null,"2":null}`:               map[int]*int{2: nil, 1: nil},
	} {
		if got := Raw(NewObject().Value("v", value).Close()).Get("v"); string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestCycleIsRefused(t *testing.T) {
	defer func() {
		if message, _ := recover().(string); !strings.Contains(message, "contains itself") {
			t.Errorf("got %q", message)
		}
	}()
	cycle := map[string]any{}
	cycle["self"] = cycle
	Encode(cycle)
}

func TestRows(t *testing.T) {
	type row struct {
		ID     string
		Count  int8
		Weight *float64
		Done   bool `json:"is done,omitzero"`
	}
	for text, want := range map[Raw]row{
		`{"id": 7, "COUNT": " 12", "weight": "0.5", "is done": "TRUE", "more": []}`: {"7", 12, new(0.5), true},
		`{"id": "wrong", "ID": "", "count": 1, "weight": "", "is done": ""}`:        {Count: 1},
	} {
		var got row
		if err := text.Decode(&got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", text, got, err)
		}
	}
	for text, want := range map[Raw]string{
		`{"id": "a", "cuont": 1}`:   "there is no Count among its keys (id, cuont)",
		`{"id": "a", "count": 300}`: "Count: 300 does not fit int8",
		`{"id": "a", "count": 1.5}`: "Count: 1.5 does not fit int8",
		`{"id": "a", "count": ""}`:  `Count: "" does not fit int8`,
		`{"id": null, "count": 1}`:  "ID: null does not fit string",
		`{"id": "a", "count": 1`:    "not valid JSON",
	} {
		if err := text.Decode(new(row)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
	if err := Raw(`{"id": "a"}`).Decode(&struct{ id string }{"a"}); err == nil {
		t.Error("an unexported field was left unset without an error")
	}
}
