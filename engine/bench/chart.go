//go:build linux

package main

import (
	"bytes"
	"fmt"
	"html"
	"slices"
)

const (
	chartWidth, labelWidth, panelWidth = 880, 182, 228
	longestBar, barHeight              = 146, 16
	firstRow, rowHeight                = 58, 28
)

// The chart has its own background, as a page's theme may differ from the system's.
const chartStyle = `<style>
svg { --paper: #fff; --edge: #d1d9e0; --ink: #1f2328; --faint: #59636e; --ours: #654ff0; --peer: #afb8c1; }
@media (prefers-color-scheme: dark) { svg { --paper: #0d1117; --edge: #3d444d; --ink: #f0f6fc; --faint: #9198a1; --ours: #9d8cff; --peer: #4d5661; } }
text { font: 13px system-ui, -apple-system, "Segoe UI", Helvetica, Arial, sans-serif; fill: var(--faint); }
text.ours, text.title { fill: var(--ink); font-weight: 600; }
text.note { font-size: 11px; }
rect { fill: var(--peer); }
rect.ours { fill: var(--ours); }
rect.paper { fill: var(--paper); stroke: var(--edge); }
</style>`

var panels = []struct{ title, section, column string }{
	{"10,000 cases: time", "many", "Time"},
	{"10,000 cases: peak memory", "many", "Memory"},
	{"One case: time", "one", "Time"},
}

func (r *results) figure(section, columnName, rowName string) (float64, unit) {
	if f := r.section(section); f != nil {
		column := slices.IndexFunc(f.Columns, func(c column) bool { return c.Name == columnName })
		if row := slices.IndexFunc(f.Rows, func(r row) bool { return r.Name == rowName }); row >= 0 && column >= 0 {
			return f.Rows[row].Values[column], f.Columns[column].Unit
		}
	}
	return 0, ""
}

// chart draws bars on linear scales that start at zero.
func (r *results) chart() ([]byte, error) {
	shown := []*runner{typescript, golang, rust, evalite, promptfoo, inspect}
	height := firstRow + len(shown)*rowHeight + 34
	var svg bytes.Buffer
	text := func(x, y int, class, content string) {
		fmt.Fprintf(&svg, `<text x="%d" y="%d" class="%s">%s</text>`+"\n", x, y, class, html.EscapeString(content))
	}
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img">`+"\n", chartWidth, height)
	fmt.Fprintf(&svg, "<title>Time and memory of wasmeval and other eval runners</title>\n%s\n", chartStyle)
	fmt.Fprintf(&svg, `<rect class="paper" x=".5" y=".5" width="%d" height="%d" rx="8"/>`+"\n", chartWidth-1, height-1)
	for i, panel := range panels {
		left, longest := labelWidth+14+i*panelWidth, 0.0
		text(left, firstRow-22, "title", panel.title)
		for _, runner := range shown {
			value, _ := r.figure(panel.section, panel.column, runner.name)
			if value == 0 {
				return nil, fmt.Errorf("the chart needs %s in the section %s", runner.key, panel.section)
			}
			longest = max(longest, value)
		}
		for line, runner := range shown {
			top, class := firstRow+line*rowHeight-4, "peer"
			if runner.family == ours {
				class = "ours"
			}
			if i == 0 {
				text(20, top+12, class, runner.name)
			}
			value, unit := r.figure(panel.section, panel.column, runner.name)
			length := max(longestBar*value/longest, 1)
			fmt.Fprintf(&svg, `<rect class="%s" x="%d" y="%d" width="%.1f" height="%d" rx="2"/>`+"\n", class, left, top, length, barHeight)
			text(left+int(length)+7, top+12, class, unit.format(value))
		}
	}
	text(20, height-16, "note", "Shorter is better. Each case sends a prompt to a local mock, makes three checks and is saved to disk.")
	svg.WriteString("</svg>\n")
	return svg.Bytes(), nil
}
