package report_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"github.com/wasmeval/wasmeval/engine/internal/runtest"
	"github.com/wasmeval/wasmeval/engine/report"
	"github.com/wasmeval/wasmeval/engine/stats"
	"github.com/wasmeval/wasmeval/engine/store"
)

var (
	ciCommand     = regexp.MustCompile(`(?im)^[\s\pZ\x{200c}\x{200d}]*::|##(vso|teamcity)?\[`)
	ownAnnotation = regexp.MustCompile(`^::(error|warning|notice) (file=[^:,]*,line=\d+,)?title=[^:,]*::`)
	ownColour     = regexp.MustCompile("\x1b\\[\\d\\d?m")
	formula       = regexp.MustCompile(`(^|[;\t\n])[\s"]*[=+@-]`)
	htmlTag       = regexp.MustCompile(`<[!/]?(\w*)`)
)

func printable(t *testing.T, what, text string) {
	t.Helper()
	hidden := func(r rune) bool {
		return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) && r != '\n' && r != '\t'
	}
	if !utf8.ValidString(text) || strings.ContainsFunc(text, hidden) || ciCommand.MatchString(text) {
		t.Errorf("%s is not safe to print: %q", what, text)
	}
}

func TestClean(t *testing.T) {
	for text, want := range map[string]string{
		"plain # text, std::vec":   "plain # text, std::vec",
		"two\r\nlines\tand a tab":  "two\nlines\tand a tab",
		"日本語 👩\u200d💻 שלום":        "日本語 👩\u200d💻 שלום",
		"\x1b[31m\rover\u009b\xff": `\x1b[31m\x0dover\u009b` + "\ufffd",
		"a\u202eb\U000e0041":       `a\u202eb\U000e0041`,
		"x\n \t::error::y":         "x\n \t\\x3a:error::y",
		"a ##[group] ## heading":   `a \x23#[group] ## heading`,
	} {
		if got := report.Clean(text); got != want {
			t.Errorf("Clean(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestAnyMixOfHostilePiecesIsPrintable(t *testing.T) {
	pieces := []string{":", "::", "#", "##", "[", "vso[", "\n", "\r", " ", "\u00a0", "\u200d", "\x1b", "\u0085", "\u202e", "\U000e0041", "a", `\`, `"`}
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		text := ""
		for range random.IntN(8) {
			text += pieces[random.IntN(len(pieces))]
		}
		printable(t, "clean text", report.Clean(text))
		var line bytes.Buffer
		runtest.Must(t, report.WriteJSON(&line, text))
		printable(t, "JSON", line.String())
		var back string
		if err := json.Unmarshal(line.Bytes(), &back); err != nil || back != text {
			t.Fatalf("%q came back from %s as %q, %v", text, &line, back, err)
		}
	}
}

func TestHostileTextStaysText(t *testing.T) {
	for _, text := range runtest.Hostile {
		run := runtest.Write(t, runtest.HostileSpec(text))
		for _, kind := range report.Kinds() {
			if kind != "github" {
				printable(t, kind, write(t, kind, run))
			}
		}
		printable(t, "the terminal", ownColour.ReplaceAllString(everythingInATerminal(t, run), ""))

		for line := range strings.Lines(write(t, "github", run)) {
			if !ownAnnotation.MatchString(line) {
				t.Errorf("not an annotation: %q", line)
			}
			printable(t, "an annotation", strings.TrimPrefix(line, "::"))
		}

		var junit junitReport
		runtest.Must(t, xml.Unmarshal([]byte(write(t, "junit", run)), &junit))
		if cases := junit.Suite.Cases; len(cases) != 12 || !strings.Contains(cases[0].Failure.Text, strings.Split(report.Clean(text), "\n")[0]) {
			t.Errorf("JUnit lost %q: %+v", text, cases)
		}

		var whole jsonReport
		runtest.Must(t, json.Unmarshal([]byte(write(t, "json", run)), &whole))
		if got := whole.Results[0].Assertions[0].Actual; got != text {
			t.Errorf("JSON changed %q to %q", text, got)
		}

		rows, err := csv.NewReader(strings.NewReader(write(t, "csv", run))).ReadAll()
		runtest.Must(t, err)
		for _, row := range rows {
			for _, cell := range row {
				if formula.MatchString(cell) {
					t.Errorf("a live formula: %q", cell)
				}
			}
		}
		onlyOwnMarkup(t, write(t, "markdown", run))
	}
}

func everythingInATerminal(t *testing.T, run *store.Run) string {
	var out bytes.Buffer
	terminal := report.NewTerminal(&out, &out, report.TerminalOptions{Color: true})
	terminal.Start(run.Header, run.Header.Planned)
	for attempt, err := range run.Attempts() {
		runtest.Must(t, err)
		terminal.Finished(attempt)
		terminal.Line(&attempt.Result)
		terminal.Attempt(attempt)
	}
	terminal.Stop()
	collector, err := stats.Collect(run, nil)
	runtest.Must(t, err)
	name := run.Header.Agents[0].Name
	terminal.Summary(collector.Summary(), name)
	comparisons, err := stats.Compare(collector, collector, name, "other")
	runtest.Must(t, err)
	terminal.Comparison(&comparisons[0], name, name)
	return out.String()
}

// onlyOwnMarkup renders Markdown as GitHub does, but with raw HTML allowed.
func onlyOwnMarkup(t *testing.T, markdown string) {
	t.Helper()
	var page bytes.Buffer
	runtest.Must(t, goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe())).Convert([]byte(markdown), &page))
	for _, tag := range htmlTag.FindAllStringSubmatch(page.String(), -1) {
		if !strings.Contains(" h2 h4 p strong code pre table thead tbody tr th td ", " "+tag[1]+" ") {
			t.Errorf("live <%s> in:\n%s", tag[1], &page)
		}
	}
	if strings.Count(page.String(), "<th>") != 3 || strings.Count(page.String(), "<h4>") != 4 {
		t.Errorf("the table or the problems are broken:\n%s", &page)
	}
}
