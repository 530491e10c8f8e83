//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode/utf8"
)

const (
	pagePath    = "docs/performance.md"
	chartPath   = "docs/performance.svg"
	startMarker = "<!-- figures: written by `make bench` -->\n"
	endMarker   = "<!-- end of figures -->\n"
)

func (u unit) format(value float64) string {
	switch {
	case value == 0:
		return ""
	case u == bytesUnit:
		return fmt.Sprintf("%.0f MB", value/1e6)
	case value < 0.00995:
		return fmt.Sprintf("%.1f ms", value*1000)
	case value < 0.9995:
		return fmt.Sprintf("%.0f ms", value*1000)
	case value < 9.995:
		return fmt.Sprintf("%.2f s", value)
	case value < 99.95:
		return fmt.Sprintf("%.1f s", value)
	}
	return fmt.Sprintf("%.0f s", value)
}

// table is padded, so that it also reads well in a terminal. The first line is the heading.
func table(lines [][]string) string {
	widths := make([]int, len(lines[0]))
	for _, line := range lines {
		for i, cell := range line {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	var text strings.Builder
	for number, line := range lines {
		fmt.Fprintf(&text, "| %-*s |", widths[0], line[0])
		for i, cell := range line[1:] {
			fmt.Fprintf(&text, " %*s |", widths[i+1], cell)
		}
		if number == 0 {
			text.WriteString("\n|-|" + strings.Repeat("-:|", len(line)-1))
		}
		text.WriteByte('\n')
	}
	return text.String() + "\n"
}

func (f *findings) markdown() string {
	lines := [][]string{append([]string{""}, keysOf(f.Columns, func(c column) string { return c.Name })...)}
	for _, r := range f.Rows {
		line := []string{r.Name}
		for i, c := range f.Columns {
			line = append(line, c.Unit.format(r.Values[i]))
		}
		lines = append(lines, line)
	}
	text := "### " + f.Title + "\n\n" + table(lines)
	if len(f.Skipped) > 0 {
		text += "Left out to save time: " + strings.Join(f.Skipped, ", ") + ".\n\n"
	}
	return text
}

func (r *results) targetsMarkdown() string {
	lines := [][]string{{"Ratio", "Goal", "Measured", ""}}
	for _, f := range r.Sections {
		for _, t := range f.Targets {
			verdict := "**missed**"
			if t.Met {
				verdict = "met"
			}
			lines = append(lines, []string{t.Name, t.Goal, fmt.Sprintf("%.2f", t.Ratio), verdict})
		}
	}
	return "### Targets\n\n" + table(lines)
}

// publish rewrites the figures between a page's markers, and the chart.
func (r *results) publish(pagePath, chartPath string) error {
	page, err := os.ReadFile(pagePath)
	if err != nil {
		return err
	}
	before, rest, _ := strings.Cut(string(page), startMarker)
	_, after, found := strings.Cut(rest, endMarker)
	if !found {
		return fmt.Errorf("%s lacks the markers %q and %q", pagePath, startMarker, endMarker)
	}
	picture, err := r.chart()
	if err != nil {
		return err
	}
	figures := "\n" + r.Setting + "\n\n" + strings.Join(keysOf(r.Sections, (*findings).markdown), "") + r.targetsMarkdown()
	return errors.Join(os.WriteFile(pagePath, []byte(before+startMarker+figures+endMarker+after), 0o666), os.WriteFile(chartPath, picture, 0o666))
}
