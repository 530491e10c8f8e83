package report

import (
	"bufio"
	"encoding/xml"
	"fmt"
	"strconv"

	"github.com/wasmeval/wasmeval/hostfns/record"
)

type junitCase struct {
	XMLName   xml.Name     `xml:"testcase"`
	Name      string       `xml:"name,attr"`
	ClassName string       `xml:"classname,attr"`
	File      string       `xml:"file,attr,omitempty"`
	Line      int          `xml:"line,attr,omitempty"`
	Time      string       `xml:"time,attr"`
	Failure   *junitResult `xml:"failure"`
	Error     *junitResult `xml:"error"`
	Skipped   *junitResult `xml:"skipped"`
	Output    string       `xml:"system-out,omitempty"`
}

type junitResult struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

// writeJUnit writes one suite, with a case for each attempt and a class for
// each agent. An unrun attempt is an error, so that a cut-off run is not green.
func writeJUnit(out *bufio.Writer, from *source) error {
	status, err := from.run.Status()
	if err != nil {
		return err
	}
	attribute := func(name, value string) xml.Attr { return xml.Attr{Name: xml.Name{Local: name}, Value: value} }
	counts := from.summary.Counts
	totals := []xml.Attr{
		attribute("name", Inline(from.run.Header.Pack.Name)),
		attribute("tests", strconv.Itoa(counts.Finished()+counts.Unrun)),
		attribute("failures", strconv.Itoa(counts.Failed)),
		attribute("errors", strconv.Itoa(counts.Errored+counts.Unrun)),
		attribute("time", seconds(status.ElapsedMs)),
	}
	suites := xml.StartElement{Name: xml.Name{Local: "testsuites"}, Attr: totals}
	suite := xml.StartElement{Name: xml.Name{Local: "testsuite"}, Attr: append(totals,
		attribute("skipped", strconv.Itoa(counts.Skipped)),
		attribute("timestamp", from.run.Header.Started.UTC().Format("2006-01-02T15:04:05")))}

	fmt.Fprint(out, xml.Header)
	encoder := xml.NewEncoder(unflushed{out})
	encoder.Indent("", "  ")
	if err := encodeTokens(encoder, suites, suite); err != nil {
		return err
	}
	for result := range from.attempts() {
		if err := encoder.Encode(from.junitCase(result)); err != nil {
			return err
		}
	}
	return encodeTokens(encoder, suite.End(), suites.End(), xml.CharData("\n"))
}

// unflushed hides a buffer's type from the XML encoder, which would flush it after every case.
type unflushed struct{ *bufio.Writer }

func encodeTokens(encoder *xml.Encoder, tokens ...xml.Token) error {
	for _, token := range tokens {
		if err := encoder.EncodeToken(token); err != nil {
			return err
		}
	}
	return encoder.Flush()
}

func seconds(ms float64) string { return strconv.FormatFloat(ms/1000, 'f', 3, 64) }

func (s *source) junitCase(result *record.Result) junitCase {
	file, line := s.blame(result)
	c := junitCase{Name: Inline(s.name(result)), ClassName: Inline(result.Agent), File: Inline(file), Line: line, Time: seconds(result.DurationMs)}
	switch result.Outcome {
	case record.Passed:
		if culprit(result) != nil {
			c.Output = s.explain(result, false)
		}
	case record.Failed:
		c.Failure = &junitResult{Reason(result), "assertion", s.explain(result, false)}
	case record.Errored:
		c.Error = &junitResult{Reason(result), Inline(errorCode(result)), s.explain(result, false)}
	case record.Skipped:
		c.Skipped = &junitResult{Message: Reason(result)}
	case unrun:
		c.Error = &junitResult{Message: "the attempt was not run", Type: string(unrun)}
	}
	return c
}

func errorCode(result *record.Result) string {
	if result.Error == nil {
		return ""
	}
	return string(result.Error.Code)
}
