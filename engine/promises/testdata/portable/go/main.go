package main

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/wasmeval/wasmeval/guest-sdk/go/eval"
)

func bits(value float64) string { return strconv.FormatUint(math.Float64bits(value), 16) }

func depth(n int) int {
	if n == 0 {
		return 0
	}
	return depth(n-1) + 1
}

func main() {
	eval.Add("nan", func(t *eval.T) {
		zero := float64(len(t.Send("0").Message) - 1)
		for _, value := range []float64{zero / zero, math.Sqrt(zero - 1), 1/zero - 1/zero} {
			t.Check(bits(value), eval.Equals("7ff8000000000000"))
		}
	}, eval.Description("nan"))

	eval.Add("remainders", func(t *eval.T) {
		seven := int64(len(t.Send("1234567").Message))
		got := []int64{-23 % seven, 23 % -seven, math.MinInt64 % seven, math.MinInt64 % (6 - seven), int64(math.MaxUint64 % uint64(seven))}
		t.Check(got, eval.Equals([]int{-2, 2, -1, 0, 1}))
	}, eval.Description("remainders"))

	eval.Add("mathematics", func(t *eval.T) {
		values := map[string]bool{}
		for range 50 {
			values[bits(math.Pow(math.Sin(rand.Float64()*1e9), math.E)+math.Log(rand.Float64()))] = true
		}
		var text strings.Builder
		for value := range values {
			text.WriteString(value)
		}
		t.Send(text.String() + strconv.FormatInt(time.Now().UnixNano(), 10))
	}, eval.Description("mathematics"))

	eval.Add("deep", func(t *eval.T) { t.Check(depth(200), eval.Equals(200)) }, eval.Description("deep"))
	eval.Add("endless", func(t *eval.T) { t.Check(depth(-1), eval.Equals(0)) }, eval.Description("endless"))
}
