// Command goguest is a real Go program for the meter's tests and benchmarks.
package main

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"math"
	"regexp"
	"slices"
	"strings"
	"text/template"
)

type row struct {
	ID    int
	Text  string
	Score float64
}

var number = regexp.MustCompile(`-?\d[\d,]*(\.\d+)?`)

//go:wasmexport work
func work(rounds int32) uint32 {
	sum := fnv.New32()
	line := template.Must(template.New("").Parse("{{.ID}}: {{.Score}}\n"))
	for round := range int(rounds) {
		rows := make([]row, 100)
		for i := range rows {
			rows[i] = row{i, fmt.Sprintf("the answer to %d is %d.5", i, (i+round)*7919%1009), math.Sqrt(float64(i))}
		}
		encoded, _ := json.Marshal(rows)
		_ = json.Unmarshal(encoded, &rows)
		slices.SortFunc(rows, func(a, b row) int { return strings.Compare(a.Text, b.Text) })
		for _, r := range rows {
			fmt.Fprint(sum, number.FindAllString(r.Text, -1))
		}
		_ = line.Execute(sum, rows[0])
	}
	return sum.Sum32()
}

//go:wasmexport recurse
func recurse(depth int32) int32 { return descend(depth) }

func descend(depth int32) int32 {
	if depth == 0 {
		return 0
	}
	return descend(depth-1) + 1
}

func main() {}
