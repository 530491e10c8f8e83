package report

import (
	"bufio"
	"encoding/csv"
	"strconv"
	"strings"
	"unicode"

	"github.com/wasmeval/wasmeval/engine/stats"
	"github.com/wasmeval/wasmeval/hostfns/record"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
)

var csvColumns = []string{
	"id", "agent", "attempt", "outcome", "score", "soft_misses", "duration_ms", "fuel",
	"input_tokens", "output_tokens", "cost_usd", "judge_input_tokens", "judge_output_tokens", "judge_cost_usd",
	"model", "tags", "location", "assertion", "expected", "actual", "error_code", "message",
}

// writeCSV writes a row for each attempt. What is unknown is an empty cell.
func writeCSV(out *bufio.Writer, from *source) error {
	rows := csv.NewWriter(out)
	if err := rows.Write(csvColumns); err != nil {
		return err
	}
	for result := range from.attempts() {
		if err := rows.Write(csvRow(result)); err != nil {
			return err
		}
	}
	return nil
}

func csvRow(result *record.Result) []string {
	row := append(make([]string, 0, len(csvColumns)), inert(result.ID), inert(result.Agent), strconv.Itoa(result.Attempt), string(result.Outcome))
	if result.Outcome == unrun {
		return row[:len(csvColumns)]
	}
	score := ""
	if value, ok := stats.Score(result); ok {
		score = number(value)
	}
	row = append(row, score, strconv.Itoa(stats.SoftMisses(result)), number(result.DurationMs), strconv.FormatUint(result.Fuel, 10))
	row = appendUsage(appendUsage(row, result.Usage), result.JudgeUsage)
	missed, message := culprit(result), result.SkipReason
	if missed == nil {
		missed = &record.Assertion{}
	} else if message == "" {
		message = missed.Detail
	}
	if result.Error != nil {
		message = result.Error.Message
	}
	for _, text := range []string{
		result.Model, strings.Join(result.Tags, " "), blame(result),
		assertionName(missed), missed.Expected, missed.Actual, errorCode(result), message,
	} {
		row = append(row, inert(text))
	}
	return row
}

func number(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }

func appendUsage(row []string, usage *transcript.Usage) []string {
	if usage == nil {
		return append(row, "", "", "")
	}
	cost := ""
	if usage.CostUSD != nil {
		cost = number(*usage.CostUSD)
	}
	return append(row, strconv.FormatInt(usage.Tokens()-usage.OutputTokens, 10), strconv.FormatInt(usage.OutputTokens, 10), cost)
}

// inert puts an apostrophe before whatever a spreadsheet could take for a
// formula. Some locales split cells at semicolons, and ignore the quotes when
// they do, so a formula may also start after one, or after a tab or line break.
func inert(text string) string {
	text = Clean(text)
	if digits, negative := strings.CutPrefix(text, "-"); negative && strings.Trim(digits, "0123456789.") == "" {
		return text
	}
	var cell strings.Builder
	start := true
	for _, r := range text {
		if start && strings.ContainsRune("=+-@＝＋－＠", r) {
			cell.WriteByte('\'')
		}
		cell.WriteRune(r)
		start = strings.ContainsRune(";\t\n", r) || start && (unicode.IsSpace(r) || r == '"')
	}
	return cell.String()
}
