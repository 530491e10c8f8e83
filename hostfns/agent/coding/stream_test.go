package coding

import (
	"slices"
	"strings"
	"testing"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
)

const claudeStream = `{"type":"system","subtype":"init","session_id":"s"}
{"type":"assistant","message":{"content":[{"type":"thinking","thinking":"Hm."},{"type":"tool_use","id":"a","name":"Task","input":{}}]}}
{"type":"assistant","parent_tool_use_id":"a","message":{"content":[{"type":"text","text":"Aside."},{"type":"tool_use","id":"b","name":"Bash","input":{}}]}}
{"type":"user","parent_tool_use_id":"a","message":{"content":[{"type":"tool_result","tool_use_id":"b","content":"no","is_error":true}]}}
{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"a","content":[{"type":"text","text":"ok"}]}]}}

{"type":"system","subtype":"compact_boundary","compact_metadata":{"trigger":"auto"}}
{"type":"user","message":{"content":"A summary."}}
{"type":"rate_limit_event","message":"Soon."}
{"type":"assistant","message":{"content":[{"type":"text","text":"One."},{"type":"text","text":"Two."}]}}
{"type":"result","subtype":"error_max_turns","is_error":true}
`

const codexStream = `{"type":"thread.started","thread_id":"s"}
{"type":"item.completed","item":{"id":"0","type":"reasoning","text":"Hm."}}
{"type":"item.started","item":{"id":"1","type":"command_execution","command":"false","exit_code":null}}
{"type":"item.completed","item":{"id":"1","type":"command_execution","command":"false","exit_code":1}}
{"type":"item.completed","item":{"id":"2","type":"file_change","changes":[{"path":"a","kind":"add"},{"path":"b","kind":"update"}]}}
{"type":"item.completed","item":{"id":"3","type":"mcp_tool_call","server":"s","tool":"t","arguments":{},"status":"failed","error":{"message":"no"}}}
{"type":"item.started","item":{"id":"4","type":"web_search"}}
{"type":"item.completed","item":{"id":"4","type":"web_search","query":"q"}}
{"type":"item.started","item":{"id":"5","type":"something_new"}}
{"type":"item.completed","item":{"id":"6","type":"context_compaction"}}
{"type":"item.completed","item":{"id":"7","type":"agent_message","text":"One."}}
{"type":"turn.failed","error":{"message":"Gave up."}}
`

func TestStreams(t *testing.T) {
	for _, test := range []struct {
		cli    cli
		stream string
		want   []string
	}{
		{claudeCode(), claudeStream, []string{
			"thinking Hm.", "action.called agent_task", "action.called shell", "action.result failed", "action.result completed",
			"compaction auto", "message One.", "message Two.", "error error_max_turns",
		}},
		{codex(), codexStream, []string{
			"thinking Hm.", "action.called shell", "action.result failed", "action.called file_write", "action.result completed",
			"action.called file_edit", "action.result completed", "action.called unknown", "action.result failed",
			"action.called web_search", "action.result completed", "action.called unknown", "compaction", "message One.", "error Gave up.",
		}},
	} {
		turn, err := test.cli.parse([]byte(test.stream))
		if got := outline(turn); err != nil || !slices.Equal(got, test.want) || turn.Status != transcript.Failed || turn.SessionID != "s" {
			t.Errorf("got %q, %s, %v\nwant %q", got, turn.Status, err, test.want)
		}
		if _, err := test.cli.parse([]byte("{}\nWarning: not JSON\n" + test.stream)); err == nil || !strings.HasPrefix(err.Error(), "line 2") {
			t.Errorf("a bad line gave %v", err)
		}
	}
}

func TestConclude(t *testing.T) {
	const completed = `{"type":"turn.completed"}`
	s, answered := &session{agent: &codingAgent{cli: codex()}}, outcome{usage: &transcript.Usage{}}
	turn, err := s.conclude(exit{code: 1, stdout: []byte(completed), stderr: []byte("Crashed.\n")}, answered)
	if err != nil || turn.Status != transcript.Failed || turn.Failure() != "codex exited with code 1: Crashed." {
		t.Errorf("got %+v, %v", turn, err)
	}
	_, err = s.conclude(exit{code: 2, stderr: []byte("unknown option")}, outcome{})
	wantError(t, err, fault.Agent, "unknown option")
	_, err = s.conclude(exit{}, answered)
	wantError(t, err, fault.Agent, "its turn did not end")
	_, err = s.conclude(exit{code: exitNotFound}, outcome{})
	wantError(t, err, fault.Agent, "npm install -g @openai/codex")
}

func TestAttachmentsAreNotDropped(t *testing.T) {
	s := &session{agent: &codingAgent{cli: claudeCode()}}
	_, err := s.Send(t.Context(), transcript.Input{Files: []transcript.File{{Filename: "a.png"}}})
	wantError(t, err, fault.Agent, "takes no attachments")
}

func FuzzClaudeStream(f *testing.F) { fuzzStream(f, claudeCode(), claudeStream) }

func FuzzCodexStream(f *testing.F) { fuzzStream(f, codex(), codexStream) }

// fuzzStream checks that whatever parses can be graded.
func fuzzStream(f *testing.F, tested cli, seed string) {
	f.Add([]byte(seed))
	for line := range strings.Lines(seed) {
		f.Add([]byte(line))
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		if turn, err := tested.parse(stream); err == nil {
			turn.Status = transcript.Completed
			must(t, turn.Validate())
		}
	})
}
