package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/rogpeppe/go-internal/diff"

	"github.com/wasmeval/wasmeval/hostfns/judge"
	"github.com/wasmeval/wasmeval/hostfns/record"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// Patch returns a change as the hunks of a unified diff.
func Patch(change record.Change) string {
	_, hunks, found := strings.Cut(string(diff.Diff("a", []byte(change.Before), "b", []byte(change.After))), "\n@@")
	if !found {
		return ""
	}
	return "@@" + hunks
}

func (p *page) heading(title string) {
	p.line(0)
	p.line(0, p.paint.in(bold, title))
}

// evidence writes everything that an attempt's record holds.
func (p *page) evidence(attempt *record.Attempt) {
	p.field(2, "about", plain, attempt.Description)
	p.field(2, "eval", cyan, p.locate(attempt.Loc))
	p.field(2, "tags", plain, strings.Join(attempt.Tags, ", "))
	p.field(2, "metadata", plain, string(attempt.Metadata))
	p.field(2, "model", plain, attempt.Model)
	p.field(2, "used", plain, fmt.Sprintf("%s fuel, %s of memory, %s", humanize.Comma(int64(attempt.Fuel)),
		humanize.IBytes(attempt.MemoryBytes), plural(len(attempt.Evidence.Calls), "host call", "host calls")))
	p.usage("agent", attempt.Usage)
	p.usage("judge", attempt.JudgeUsage)
	p.field(2, "skipped", plain, attempt.SkipReason)
	if attempt.Error != nil {
		p.fault(2, attempt.Error)
	}
	if len(attempt.Assertions) > 0 {
		p.heading("Assertions")
	}
	for i := range attempt.Assertions {
		p.assertion(2, &attempt.Assertions[i])
	}
	p.effects(attempt.Evidence.Effects)
	p.changes(attempt.Evidence.Diff)
	if attempt.Evidence.Log != "" {
		p.heading("Log")
		p.field(2, "log", plain, attempt.Evidence.Log)
	}
}

func (p *page) usage(label string, usage *transcript.Usage) {
	if usage != nil {
		p.field(2, label, plain, tokens(usage)+", cost "+cost(usage))
	}
}

func tokens(usage *transcript.Usage) string {
	return humanize.Comma(usage.Tokens()-usage.OutputTokens) + " tokens in, " + humanize.Comma(usage.OutputTokens) + " out"
}

func (p *page) effects(effects []record.Effect) {
	if len(effects) > 0 {
		p.heading("Transcript")
	}
	session := 0
	for _, effect := range effects {
		if effect.Kind == record.SendEffect && effect.Session != session {
			session = effect.Session
			p.line(2, p.paint.in(dim, fmt.Sprintf("── session %d ──", session)))
		}
		if effect.Input != nil {
			p.field(2, "user", cyan, effect.Input.Text)
			p.files(effect.Input.Files)
			for _, response := range effect.Input.Responses {
				p.field(2, "answer", cyan, cmp.Or(response.OptionID, response.Text))
			}
		}
		if effect.Turn != nil {
			p.turn(effect.Turn)
		}
		switch effect.Kind {
		case record.JudgeEffect:
			p.judgement(effect)
		case record.SandboxEffect:
			p.sandboxStep(effect)
		}
		if effect.Error != nil {
			p.fault(2, effect.Error)
		}
	}
}

// A message that is absent or of another shape leaves its fields empty.
func decodeEffect(effect record.Effect, request, reply any) {
	_ = wire.Unmarshal(effect.Request, request)
	_ = wire.Unmarshal(effect.Reply, reply)
}

func (p *page) judgement(effect record.Effect) {
	var request judge.Request
	var verdict judge.Verdict
	decodeEffect(effect, &request, &verdict)
	asked := strings.TrimSpace(string(request.Method) + " " + request.Reference)
	for _, criterion := range request.Criteria {
		asked += "\n" + criterion.Criterion
	}
	p.field(2, "judge", magenta, asked)
	if effect.Error == nil {
		p.field(2, "verdict", plain, strings.TrimSuffix(fmt.Sprintf("%.4g: %s", verdict.Score, verdict.Reasons), ": "))
	}
}

func (p *page) sandboxStep(effect record.Effect) {
	var request struct {
		Op      string          `json:"op"`
		Command string          `json:"command"`
		Args    []string        `json:"args"`
		Script  string          `json:"script"`
		Path    string          `json:"path"`
		Asset   string          `json:"asset"`
		Files   []record.Change `json:"files"`
	}
	var reply struct {
		Stdout   string `json:"stdout"`
		Stderr   string `json:"stderr"`
		ExitCode int    `json:"exitCode"`
	}
	decodeEffect(effect, &request, &reply)
	if request.Op == "changes" {
		// The host's own look at the end is shown as the files changed.
		return
	}
	words := append([]string{request.Op, cmp.Or(request.Command, request.Script, request.Path, request.Asset)}, request.Args...)
	for _, file := range request.Files {
		words = append(words, file.Path)
	}
	p.field(2, "sandbox", magenta, strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " "))
	p.field(2, "stdout", dim, reply.Stdout)
	p.field(2, "stderr", dim, reply.Stderr)
	if reply.ExitCode != 0 {
		p.field(2, "exit code", red, strconv.Itoa(reply.ExitCode))
	}
}

func (p *page) turn(turn *transcript.Turn) {
	for _, event := range turn.Events {
		switch event.Type {
		case transcript.Message:
			label := "agent"
			if event.Role == transcript.User {
				label = "user"
			}
			p.field(2, label, plain, event.Text)
			p.files(event.Files)
		case transcript.Thinking:
			p.field(2, "thinking", dim, event.Text)
		case transcript.ActionCalled:
			p.field(2, "tool", magenta, event.Name+" "+string(event.Input))
		case transcript.SubagentCalled:
			p.field(2, "subagent", magenta, event.Name+" "+event.RemoteURL)
		case transcript.ActionResult, transcript.SubagentCompleted:
			p.field(2, "result", dim, string(event.Status)+" "+string(event.Output))
		case transcript.InputRequested:
			if request := event.Request; request != nil {
				p.field(2, "asks", yellow, strings.TrimSpace(cmp.Or(request.Prompt, request.Action, request.ID)+" "+string(request.Input)))
			}
		case transcript.Compaction:
			p.field(2, "compacted", dim, cmp.Or(event.Reason, "the history"))
		case transcript.Error:
			p.field(2, "error", red, event.Message)
		}
	}
	p.field(2, "data", plain, string(turn.Data))
	if turn.Status != transcript.Completed {
		p.field(2, "status", yellow, string(turn.Status))
	}
}

func (p *page) files(files []transcript.File) {
	for _, file := range files {
		p.field(2, "file", dim, fmt.Sprintf("%s (%s, %s)", cmp.Or(file.Filename, "unnamed"), file.MimeType, humanize.IBytes(uint64(len(file.Data)))))
	}
}

func (p *page) changes(changes []record.Change) {
	if len(changes) > 0 {
		p.heading("Files changed")
	}
	styles := map[byte]style{'+': green, '-': red, '@': cyan}
	for _, change := range changes {
		p.line(2, p.paint.in(dim, Inline(change.Kind)), Inline(change.Path), p.paint.in(dim, Inline(change.Omitted)))
		for line := range strings.Lines(Patch(change)) {
			p.line(4, p.paint.in(dim, "│ ")+p.paint.in(styles[line[0]], strings.TrimSuffix(Clean(line), "\n")))
		}
	}
}
