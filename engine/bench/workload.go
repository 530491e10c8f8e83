//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

const (
	casesFile = "cases.jsonl"
	// One case in this many expects a wrong answer, so a runner that checks nothing is found out.
	failingEvery = 100
	answerStart  = "The answer"
)

// workload is a number of cases, and how the agent treats them.
type workload struct {
	cases, concurrency int
	delay              time.Duration
	// agent is one of agentKinds; the default is openai.
	agent string
	// Prose of this size precedes each prompt and each reply.
	promptBytes, replyBytes int
	// Tool events precede each reply of an HTTP agent.
	events int
}

type testCase struct {
	Prompt string `json:"prompt"`
	Answer string `json:"answer"`
}

func (w workload) passing() int { return w.cases - w.cases/failingEvery }

func (w workload) testCase(number int) testCase {
	answer := number*7919%90000 + 10000
	prompt := fmt.Sprintf("%sRepeat after me. %s to case %d is %d.", prose(w.promptBytes, number), answerStart, number, answer)
	if (number+1)%failingEvery == 0 {
		answer++
	}
	return testCase{prompt, fmt.Sprint(answer, ".")}
}

func (w workload) jsonLines(row func(testCase) any) []byte {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	for number := range w.cases {
		_ = encoder.Encode(row(w.testCase(number)))
	}
	return lines.Bytes()
}

// answerIn finds the sentence that a request asks to have repeated.
func answerIn(request []byte) []byte {
	sentence := request[max(bytes.LastIndex(request, []byte(answerStart)), 0):]
	return sentence[:bytes.IndexByte(sentence, '.')+1]
}

var words = strings.Fields(`the of and to in that was for with as on by at from which were their more other time
	river market théâtre garden winter naïve signal harbour ledger window Zürich copper meadow 東京 lantern orchard
	measure borrow travel compare gather repair follow divide quietly seldom nearly twice eleven forty 1984 3,5`)

// prose makes about size bytes of text that is not all ASCII, and does not compress to nothing.
func prose(size, seed int) string {
	var text strings.Builder
	for state := uint64(seed); text.Len() < size; {
		state = state*6364136223846793005 + 1442695040888963407
		text.WriteString(words[int(state>>33)%len(words)])
		text.WriteByte(' ')
	}
	return text.String()
}
