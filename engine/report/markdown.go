package report

import (
	"bufio"
	"fmt"
	"strings"
)

// writeMarkdown writes a page for a CI summary. It stays small, since GitHub
// refuses one over 1 MiB. Untrusted text appears only as code, where no markup,
// link or mention is live.
func writeMarkdown(out *bufio.Writer, from *source) error {
	summary := from.summary
	symbol := "✅"
	if summary.Counts.Errored+summary.Counts.Unrun > 0 || summary.Counts.Finished() == 0 {
		symbol = "⚠️"
	} else if summary.Counts.Failed > 0 {
		symbol = "❌"
	}
	fmt.Fprintf(out, "## %s %s: %s\n\n", symbol, codeSpan(from.run.Header.Pack.Name), totals(summary, false))
	from.markdownTable(out)
	fmt.Fprintf(out, "\n%s\n", intervalNote)
	if summary.Biased {
		fmt.Fprintf(out, "\n**%s**\n", earlyExit(summary))
	}
	for _, agent := range summary.Agents {
		if len(agent.Flaky) > 0 {
			fmt.Fprintf(out, "\n**Flaky on** %s: %s\n", codeSpan(agent.Name), someOf(flaky(agent.Flaky), len(agent.Flaky), codeSpan))
		}
	}
	if len(summary.UnrunEvals) > 0 {
		fmt.Fprintf(out, "\n**Not run:** %s\n", someOf(summary.UnrunEvals, summary.UnrunEvalCount, codeSpan))
	}
	var problems folder
	for result := range from.finished() {
		if isProblem(result) && problems.admit(result) {
			fmt.Fprintf(out, "\n#### %s %s on %s\n\n", codeSpan(from.name(result)), result.Outcome, codeSpan(result.Agent))
			fmt.Fprint(out, codeBlock(clipBytes(from.explain(result, true), 16<<10)))
		}
	}
	if problems.hidden > 0 {
		p := from.page(true)
		p.folded(&problems)
		fmt.Fprint(out, "\n"+codeBlock(strings.TrimSpace(p.String()))+"\n`wasmeval show` lists every attempt.\n")
	}
	return nil
}

func (s *source) markdownTable(out *bufio.Writer) {
	// Parsers disagree on how to escape a bar within code within a table.
	inCell := func(text string) string { return strings.ReplaceAll(codeSpan(text), "|", spell('|')) }
	fmt.Fprint(out, "| |")
	for _, agent := range s.summary.Agents {
		fmt.Fprint(out, " "+inCell(agent.Name)+" |")
	}
	fmt.Fprint(out, "\n|-|"+strings.Repeat("-|", len(s.summary.Agents))+"\n")
	signs := strings.NewReplacer("<", `\<`, "~", `\~`, "$", `\$`)
	for _, section := range figures(s.summary) {
		for _, row := range section {
			fmt.Fprint(out, "| "+row.label)
			if row.subject != "" {
				fmt.Fprint(out, " "+inCell(row.subject))
			}
			for _, cell := range row.cells {
				if cell.style == bold {
					cell.value = "**" + cell.value + "**"
				}
				fmt.Fprint(out, " | "+signs.Replace(strings.TrimSpace(cell.value+" "+cell.note)))
			}
			fmt.Fprint(out, " |\n")
		}
	}
}

// fence finds a run of backticks that text does not hold. It first breaks up
// long runs, since parsers cap the length of a fence.
func fence(text string, shortest int) (broken, ticks string) {
	text = strings.ReplaceAll(text, strings.Repeat("`", 32), strings.Repeat("`", 31)+spell('`'))
	run := 0
	for _, r := range text {
		if run++; r != '`' {
			run = 0
		}
		shortest = max(shortest, run+1)
	}
	return text, strings.Repeat("`", shortest)
}

func codeSpan(text string) string {
	text, ticks := fence(clip(Inline(text), 200), 1)
	if len(ticks) > 1 || text == "" {
		text = " " + text + " "
	}
	return ticks + text + ticks
}

func codeBlock(text string) string {
	text, ticks := fence(text, 3)
	return ticks + "text\n" + text + "\n" + ticks + "\n"
}

func clipBytes(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}
