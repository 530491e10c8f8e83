package hostfns_test

import (
	"strings"
	"testing"

	"github.com/wasmeval/wasmeval/hostfns/limits"
)

const (
	waiting    = `,"status":"waiting"`
	failed     = `,"status":"failed"`
	unobserved = `,"toolObservability":false`
	settle     = `check {"op":"settle"}`
	skip       = `check {"op":"skip","reason":"not today"}`
	isTrue     = `{"kind":"isTrue"}`
	likeAbcd   = `{"kind":"similarity","expected":"abcd"}`
)

var outcomeScenarios = []scenario{
	{name: "no assertions means an implicit succeeded", steps: steps(send("hi")), want: "passed succeeded=1", shows: `"implicit":true`},
	{name: "the implicit succeeded sees a failed turn", steps: steps(turn(failed)), want: "failed succeeded=0!"},
	{name: "the implicit succeeded needs a turn", want: "failed succeeded=0!"},
	{name: "the implicit succeeded sees every session", steps: steps(send("hi"), start(4, `{"status":"failed"}`), "wait {}"), want: "failed succeeded=0!"},
	{name: "a gate without a threshold needs any score", steps: steps(own("0.1")), want: "passed own=0.1", shows: `"own":true`},
	{name: "a bare gate needs a half", steps: steps(own("0.4"), grade("gate", "")), want: "failed own=0.4!", shows: `"threshold":0.5`},
	{name: "a bare gate keeps a threshold", steps: steps(checkValue(`"abxx"`, likeAbcd, `,"severity":"gate"`)), want: "failed similarity=0.5!", shows: `"threshold":0.6`},
	{name: "atLeast makes an assertion soft", steps: steps(own("0.4"), grade("atLeast", `,"threshold":0.7`)), want: "passed own=0.4~!"},
	{name: "atLeast leaves an explicit gate a gate", steps: steps(own("0.6"), grade("gate", ""), grade("atLeast", `,"threshold":0.7`)), want: "failed own=0.6!"},
	{name: "soft without a threshold always passes", steps: steps(own("0"), grade("soft", "")), strict: true, want: "passed own=0~"},
	{name: "strict fails a missed soft threshold", steps: steps(own("0.4"), grade("soft", `,"threshold":0.5`)), strict: true, want: "failed own=0.4~!"},
	{name: "a threshold above one is an error", steps: steps(own("1"), grade("gate", `,"threshold":80`)), want: "errored/guest own=1"},
	{name: "a score above one is an error", steps: steps(own("1.5")), want: "errored/guest"},
	{name: "a score that is NaN is an error", steps: steps(own(`{"$number":"NaN"}`)), want: "errored/guest"},
	{name: "require is a gate that keeps its threshold", steps: steps(checkValue(`"abxx"`, likeAbcd, `,"require":true`) + ` => {"id":0,"passed":false}`), want: "failed similarity=0.5!"},
	{name: "a failed require cannot be softened", steps: steps(checkValue("false", isTrue, `,"require":true`), grade("soft", "")), want: "errored/guest isTrue=0!"},
	{name: "a failed require may leave a send behind", steps: steps(start(0, "hang"), assert("succeeded", ""), checkValue("false", isTrue, `,"require":true`)), want: "failed isTrue=0!"},
	{name: "a skip discards assertions", steps: steps(own("1"), assert("succeeded", ""), skip), want: "skipped", shows: `"skipReason":"not today"`},
	{name: "a failed gate wins over a skip", steps: steps(own("0"), skip), want: "failed own=0!"},
	{name: "a caught skip sticks", steps: steps(skip, send("hi"), own("1")), want: "skipped"},
	{name: "a skip does not wait for a soft judge", steps: steps(closedQA("hang", `,"on":"x"`), send("hi"), skip), want: "skipped"},
	{name: "a skip needs a reason", steps: steps(`check {"op":"skip","reason":" "}`), want: "errored/guest"},
	{name: "assertions are scored after an exception", steps: steps(send("hi"), assert("succeeded", ""), `check {"op":"error","message":"boom","stack":"at f"}`), want: "errored/guest succeeded=1", shows: `"message":"boom","stack":"at f"`},
	{name: "groups and places are recorded", steps: steps(checkValue("true", isTrue, `,"group":["a","b"],"loc":"x.ts:3:9"`)), want: "passed isTrue=1", shows: `"group":"a › b","loc":"x.ts:3"`},
	{name: "a reserved place keeps its order and its grade", want: "failed similarity=0.5! own=1", shows: `"threshold":0.6`,
		steps: steps(`check {"op":"reserve"} => {"id":0}`, grade("gate", ""), own("1"), checkValue(`"abxx"`, likeAbcd, `,"id":0`))},
	{name: "an unfilled place is an error", steps: steps(`check {"op":"reserve"}`), want: "errored/guest"},
	{name: "score records nothing", steps: steps(`check {"op":"score","value":"abcx","matcher":`+likeAbcd+`} => {"score":0.75}`, own("1")), want: "passed own=1"},
	{name: "a misspelt key is an error with the nearest key", steps: steps(assert("calledTool", `,"name":"a","match":{"inptu":{}}`)), want: "errored/guest", shows: `did you mean \"input\"?`},
	{name: "a request that is not JSON is an error", steps: steps(`check {"op":`, own("1")), want: "errored/guest own=1"},
	{name: "deep JSON is refused", steps: steps(checkValue(strings.Repeat("[", 300)+strings.Repeat("]", 300), isTrue, "")), want: "errored/guest", shows: "nested"},
}

var turnScenarios = []scenario{
	{name: "adjacent chunks are one message", want: "passed messageIncludes=1",
		steps: steps(turn("", said("first"), `{"type":"thinking","text":"hm"}`, said("Hel"), said("lo"))+` => "message":"Hello"`, assert("messageIncludes", `,"pattern":"first\nHello"`))},
	{name: "reply is empty after a turn without text", steps: steps(send("hi"), turn(""), `send {"op":"read","field":"reply"} => {"value":""}`), want: "passed succeeded=1"},
	{name: "a session's events include what was sent", want: "passed succeeded=1", steps: steps(send("hi"),
		`send {"op":"read","field":"events"} => [{"type":"message","role":"user","text":"hi"},{`, `send {"op":"read","turn":0,"field":"events"} => [{"type":"message","role":"assistant"`)},
	{name: "the first session id sticks", steps: steps(turn(`,"sessionId":"a"`), turn(`,"sessionId":"b"`), `send {"op":"read","field":"sessionId"} => "a"`), want: "passed succeeded=1"},
	{name: "a failed turn carries its error", steps: steps(turn(failed, `{"type":"error","message":"boom"}`) + ` => "failure":"boom"`), want: "failed succeeded=0!", shows: `"detail":"boom"`},
	{name: "an invalid turn is the agent's error", steps: steps(turn("", `{"type":"mesage"}`)), want: "errored/agent", shows: `did you mean \"message\"`},
	{name: "an error sticks though caught", steps: steps(send("overspend")+` => "code":"budget"`, start(1, "hi")+` => "code":"budget"`, own("1")), want: "errored/budget own=1"},
	{name: "broken text is mended before it is graded", steps: steps(send("mojibake"), assert("messageIncludes", `,"pattern":"caf\ufffd"`)), want: "passed messageIncludes=1"},
	{name: "half an emoji is accepted", steps: steps(`send {"op":"send","wait":true,"text":"a\ud83d"} => a` + "\ufffd"), want: "passed succeeded=1"},
	{name: "a forgotten await is an error", steps: steps(start(0, "hang"), own("1")), want: "errored/guest own=1", shows: "without waiting"},
	{name: "a session takes one turn at a time", steps: steps(start(0, "a"), start(0, "b")+" => one turn at a time", "wait {}"), want: "errored/guest"},
	{name: "succeeded needs a turn", steps: steps(assert("succeeded", "")), want: "failed succeeded=0!"},
	{name: "succeeded remembers a failed turn", steps: steps(turn(failed), send("ok"), assert("succeeded", ""), assert("succeeded", `,"turn":1`)), want: "failed succeeded=0! succeeded=1"},
	{name: "succeeded is false while waiting", steps: steps(turn(waiting), assert("succeeded", "")), want: "failed succeeded=0!"},
	{name: "parked is judged by status at the call", steps: steps(turn(waiting), assert("parked", ""), send("go"), assert("parked", "")), want: "failed parked=1 parked=0!"},
	{name: "a session assertion sees later turns", steps: steps(assert("messageIncludes", `,"pattern":{"$regex":"l.te"}`), send("late")), want: "passed messageIncludes=1"},
	{name: "a session assertion sees no other session", steps: steps(send("a"), start(1, "b"), "wait {}", assert("messageIncludes", `,"pattern":"b"`)), want: "failed messageIncludes=0!"},
	{name: "structured output is checked in place", want: "failed equals=1 not(equals)=0!", steps: steps(turn(`,"data":{ "n": 1.0 }`), send("x"),
		`check {"op":"value","data":{"turn":0},"matcher":{"kind":"equals","expected":{"n":1}}}`,
		`check {"op":"value","data":{"turn":1},"matcher":{"kind":"not","matchers":[{"kind":"equals","expected":1}]}}`)},
	{name: "events are counted and ordered", want: "failed event(message)=1 event(thinking)=0! notEvent(error)=1 eventOrder(message, message)=1 eventOrder(error)=0!",
		steps: steps(send("hi"), assert("event", `,"name":"message","match":{"count":2}`), assert("event", `,"name":"thinking"`), assert("notEvent", `,"name":"error"`),
			assert("eventOrder", `,"names":["message","message"]`), assert("eventOrder", `,"names":["error"]`))},
	{name: "a misspelt event type is an error", steps: steps(send("hi"), assert("notEvent", `,"name":"eror"`)), want: "errored/guest"},
	{name: "maxTokens leaves out cached tokens", want: "failed maxTokens(30)=1 maxTokens(29)=0!", shows: `"actual":"30 tokens"`,
		steps: steps(turn(`,"usage":{"inputTokens":10,"outputTokens":20,"cacheReadTokens":90}`), assert("maxTokens", `,"limit":30`), assert("maxTokens", `,"limit":29`))},
	{name: "maxTokens is an error if a turn lacks usage", steps: steps(turn(`,"usage":{}`), send("x"), assert("maxTokens", `,"limit":9`)), want: "errored/agent"},
	{name: "maxCost is an error if a turn lacks cost", steps: steps(turn(`,"usage":{}`), assert("maxCost", `,"limit":9`)), want: "errored/agent"},
	{name: "maxCost adds reported and estimated cost", want: "failed maxCost(0.3)=1 maxCost(0.29)=0!", shows: `"requests":2`,
		steps: steps(turn(`,"usage":{"costUSD":0.1}`), turn(`,"usage":{"costUSD":0.2,"costEstimated":true}`), assert("maxCost", `,"limit":0.3`), assert("maxCost", `,"limit":0.29`))},
}

var toolScenarios = []scenario{
	{name: "a call is matched by either name", want: "failed calledTool(shell)=1 calledTool(Bash)=1 calledTool(bash)=0!", shows: `"actual":"Bash({}) pending"`,
		steps: steps(turn("", `{"type":"action.called","callId":"1","name":"Bash","tool":"shell","input":{}}`),
			assert("calledTool", `,"name":"shell"`), assert("calledTool", `,"name":"Bash"`), assert("calledTool", `,"name":"bash"`))},
	{name: "a call without a result is pending", steps: steps(turn("", called("1", "a", "{}")), assert("calledTool", `,"name":"a","match":{"status":"completed"}`)), want: "failed calledTool(a)=0!"},
	{name: "a reused id keeps both calls", want: "failed calledTool(a)=1 noFailedActions=0!",
		steps: steps(turn("", called("1", "a", "{}"), result("1", "failed"), called("1", "a", "{}"), result("1", "completed")), assert("calledTool", `,"name":"a","match":{"count":2}`), assert("noFailedActions", ""))},
	{name: "a reused id does not hide a pending call", steps: steps(turn("", called("1", "rm", "{}"), called("1", "ls", "{}")), assert("notCalledTool", `,"name":"rm"`)), want: "failed notCalledTool(rm)=0!"},
	{name: "a resumed turn's result has its call's name", want: "passed calledTool(pay)=1 calledTool(pay)=1 calledTool(pay)=1",
		steps: steps(turn(waiting, called("1", "pay", `{"n":1}`)), turn("", result("1", "rejected")), `send {"op":"read","turn":1,"field":"toolCalls"} => "originalName":"pay","input":{"n":1},"status":"rejected"`,
			assert("calledTool", `,"turn":0,"name":"pay","match":{"status":"pending"}`), assert("calledTool", `,"turn":1,"name":"pay"`), assert("calledTool", `,"name":"pay","match":{"count":1,"status":"rejected"}`))},
	{name: "a call announced twice is one call", steps: steps(turn("", called("1", "a", "[1]")), turn("", called("1", "a", "[1]")), assert("maxToolCalls", `,"limit":1`)), want: "passed maxToolCalls(1)=1"},
	{name: "a result without a call is an unknown call", steps: steps(turn("", result("9", "completed")), assert("calledTool", `,"name":"unknown"`)), want: "passed calledTool(unknown)=1"},
	{name: "a field's pattern sees that field only", want: "failed calledTool(a)=0! calledTool(a)=1",
		steps: steps(turn("", called("1", "a", `{"city":"Oslo","near":{"to":"Paris"}}`)),
			assert("calledTool", `,"name":"a","match":{"input":{"city":{"$regex":"Paris"}}}`), assert("calledTool", `,"name":"a","match":{"input":{"near":{"$regex":"\"to\":\"Paris"}}}`))},
	{name: "an input matches by part and by prefix", want: "failed calledTool(a)=1 calledTool(a)=0!",
		steps: steps(turn("", called("1", "a", `{"n":1.0,"list":[1,2],"more":0}`)),
			assert("calledTool", `,"name":"a","match":{"input":{"n":1,"list":[1]}}`), assert("calledTool", `,"name":"a","match":{"input":{"n":"1"}}`))},
	{name: "notCalledTool refuses a count", steps: steps(send("x"), assert("notCalledTool", `,"name":"a","match":{"count":1}`)), want: "errored/guest"},
	{name: "a misspelt status is an error", steps: steps(send("x"), assert("notCalledTool", `,"name":"a","match":{"status":"done"}`)), want: "errored/guest"},
	{name: "a bad pattern is an error though nothing is matched", steps: steps(send("x"), assert("notCalledTool", `,"name":"a","match":{"input":{"$regex":"("}}`)), want: "errored/guest"},
	{name: "tools are ordered as a subsequence", want: "failed toolOrder(a, c)=1 toolOrder(c, a)=0! toolOrder=1 usedNoTools=0! maxToolCalls(2)=0!",
		steps: steps(turn("", called("1", "a", "0"), called("2", "b", "0"), called("3", "c", "0")), assert("toolOrder", `,"names":["a","c"]`), assert("toolOrder", `,"names":["c","a"]`),
			assert("toolOrder", `,"names":[]`), assert("usedNoTools", ""), assert("maxToolCalls", `,"limit":2`))},
	{name: "a rejected call has not failed", steps: steps(turn("", called("1", "a", "0"), result("1", "rejected")), assert("noFailedActions", "")), want: "passed noFailedActions=1"},
	{name: "loadedSkill knows both tools", want: "failed loadedSkill(a)=1 loadedSkill(b)=1 loadedSkill(c)=0!",
		steps: steps(turn("", called("1", "load_skill", `{"skill":"a"}`), called("2", "Skill", `{"skill":"b"}`), called("3", "x", `{"skill":"c"}`)),
			assert("loadedSkill", `,"name":"a"`), assert("loadedSkill", `,"name":"b"`), assert("loadedSkill", `,"name":"c"`))},
	{name: "subagents are not tools", want: "failed calledSubagent(s)=1 calledSubagent(s)=0! usedNoTools=1 noFailedActions=0!",
		steps: steps(turn("", `{"type":"subagent.called","callId":"1","name":"s","remoteUrl":"https://a.test/x"}`, `{"type":"subagent.completed","callId":"1","status":"failed"}`),
			assert("calledSubagent", `,"name":"s","match":{"remoteUrl":{"$regex":"a.test"},"status":"failed"}`), assert("calledSubagent", `,"name":"s","match":{"remoteUrl":"a.test"}`),
			assert("usedNoTools", ""), assert("noFailedActions", ""))},
	{name: "a failed shell command counts in any session", want: "failed noFailedShellCommands=0!",
		steps: steps(send("x"), start(1, `{"events":[`+called("1", "bash", "0")+","+result("1", "failed")+`]}`), "wait {}", assert("noFailedShellCommands", ""))},
	{name: "another tool's failure is no failed command", steps: steps(turn("", called("1", "grep", "0"), result("1", "failed")), assert("noFailedShellCommands", "")), want: "passed noFailedShellCommands=1"},
	{name: "a violation fails without observability", steps: steps(turn(unobserved, called("1", "a", "0")), assert("notCalledTool", `,"name":"a"`), assert("calledTool", `,"name":"a"`)), want: "failed notCalledTool(a)=0! calledTool(a)=1"},
	{name: "an unused session proves no absence", steps: steps(start(1, "x"), "wait {}", assert("usedNoTools", "")), want: "errored/guest"},
}

var questionScenarios = []scenario{
	{name: "questions come in one batch, about calls that otherwise fit", want: "passed calledTool(a)=1", shows: `"own":true`,
		steps: steps(turn("", called("1", "a", `{"k":1,"n":5}`), called("2", "a", `{"k":2,"n":6}`), called("3", "a", `{"k":1}`)),
			assert("calledTool", `,"name":"a","match":{"count":1,"input":{"n":{"$guest":3},"k":1}}`),
			settle+` => {"id":0,"ask":[{"fn":3,"value":5},{"fn":3}]}`, `check {"op":"answer","id":0,"answers":[true,false]} => {}`)},
	{name: "answering goes on to the next assertion", want: "failed eventsSatisfy(short)=0! messageIncludes=1",
		steps: steps(send("hi"), assert("eventsSatisfy", `,"name":"short","pattern":{"$guest":0}`), assert("messageIncludes", `,"pattern":{"$guest":1,"text":true}`),
			settle+` => "value":[{"type":"message","role":"user"`, `check {"op":"answer","id":0,"answers":[false]} => {"id":1,"ask":[{"fn":1,"value":"hi"}]}`, `check {"op":"answer","id":1,"answers":[true]} => {}`)},
	{name: "a text predicate is given JSON for an object", want: "failed excludes=0!",
		steps: steps(checkValue(`{"a":1}`, `{"kind":"excludes","expected":{"$guest":2,"text":true}}`, `,"require":true`)+` => "value":"{\"a\":1}"`, `check {"op":"answer","id":0,"answers":[true]} => {"id":0,"passed":false}`)},
	{name: "a reply is checked in place", want: "failed equals=1 equals=0!", shows: `"actual":"\"two\""`, steps: steps(send("one"), send("two"),
		`check {"op":"value","reply":{"turn":0},"matcher":{"kind":"equals","expected":"one"}}`,
		`check {"op":"value","reply":{"session":0,"turn":1},"matcher":{"kind":"equals","expected":"one"}}`)},
	{name: "a reply that has not come is an error", steps: steps(`check {"op":"value","reply":{"turn":0},"matcher":{"kind":"equals","expected":""}}`), want: "errored/guest"},
	{name: "answers may come with the request", want: "failed includes=1 excludes=0!", shows: `"own":true`, steps: steps(
		checkValue(`"a"`, `{"kind":"includes","expected":{"$guest":2,"text":true}}`, `,"answers":[true]`)+` => {"id":0}`,
		checkValue(`"a"`, `{"kind":"excludes","expected":{"$guest":2,"text":true}}`, `,"answers":[true]`)+` => {"id":1}`)},
	{name: "too few answers with the request are an error", want: "errored/guest",
		steps: steps(checkValue(`"a"`, `{"kind":"excludes","expected":{"$guest":2,"text":true}}`, `,"answers":[]`))},
	{name: "unanswered questions are an error", steps: steps(send("hi"), assert("messageIncludes", `,"pattern":{"$guest":1,"text":true}`)), want: "errored/guest"},
	{name: "too few answers are an error", steps: steps(checkValue(`"a"`, `{"kind":"includes","expected":{"$guest":2,"text":true}}`, ""), `check {"op":"answer","id":0,"answers":[]}`), want: "errored/guest"},
}

var humanScenarios = []scenario{
	{name: "a request is found by filter", want: "passed parked=1", steps: steps(turn(waiting, asked("a"), asked("b")),
		`send {"op":"request","filter":{"prompt":{"$regex":"b\\?"},"optionIds":["no"],"input":{"n":1}}} => {"request":{"id":"b"`,
		`send {"op":"request"} => found 2`, `send {"op":"request","filter":{"id":"a","input":{"n":2}}} => found 0`, assert("parked", ""))},
	{name: "strings answer in order", want: "passed succeeded=1", steps: steps(turn(waiting, asked("a"), asked("b")),
		`send {"op":"respond","wait":true,"answers":["yes"]} => cannot pair 1 answers with 2`,
		`send {"op":"respond","wait":true,"answers":["yes","maybe"]} => "message":"yes\nmaybe"`, `send {"op":"respond","wait":true,"answers":["yes"]} => no pending`)},
	{name: "an invalid answer may be caught", want: "passed succeeded=1", steps: steps(turn(waiting, asked("a"), asked("b")),
		`send {"op":"respond","answers":[{"requestId":"a","optionId":"ok"}]} => does not offer`, `send {"op":"respond","answers":[{"requestId":"a"}]} => needs an optionId`,
		`send {"op":"respond","answers":[{"requestId":"a","text":""},{"requestId":"a","text":""}]} => answered twice`, `send {"op":"respond"} => needs an answer`,
		`send {"op":"respondAll","optionId":"ok"} => does not offer`, `send {"op":"respondAll","wait":true,"optionId":"no"} => "no\nno"`)},
}

var judgeScenarios = []scenario{
	{name: "a judge is soft and keeps its reasons", steps: steps(send("hi"), closedQA("bye", `,"turn":0`)), want: "passed judge:autoevals:closedQA=0~", shows: `"detail":"hi → hi"`},
	{name: "a judge can be a gate", steps: steps(send("hi"), closedQA("bye", `,"turn":0`), grade("gate", "")), want: "failed judge:autoevals:closedQA=0!", shows: `"judgeUsage":{"inputTokens":7`},
	{name: "a session's judge sees the whole conversation", steps: steps(send("a"), closedQA("b", ""), send("b")), want: "passed judge:autoevals:closedQA=1~", shows: `"a → user: a\nassistant: a\nuser: b\nassistant: b"`},
	{name: "a judge takes its input at the call", steps: steps(send("a"), closedQA("x", `,"on":"x"`), send("b")), want: "passed judge:autoevals:closedQA=1~", shows: `"a → x"`},
	{name: "an empty on is literal", steps: steps(send("a"), closedQA("a", `,"on":""`)), want: "passed judge:autoevals:closedQA=0~", shows: `"a → "`},
	{name: "an on like a path is literal", steps: steps(send("a"), closedQA("a", `,"on":"cat.PNG"`)), want: "passed judge:autoevals:closedQA=1~", shows: `"a → cat.PNG"`},
	{name: "a failed judge is an error, not a zero", steps: steps(send("a"), closedQA("a", ""), closedQA("garble", "")), want: "errored/judge judge:autoevals:closedQA=1~", shows: `"judgeUsage":{"inputTokens":14`},
	{name: "a verdict out of range is an error", steps: steps(send("a"), closedQA("exaggerate", "")), want: "errored/judge"},
	{name: "a rubric needs criteria", steps: steps(send("a"), `judge {"method":"rubric"}`), want: "errored/guest"},
	{name: "a judge needs something to see", steps: steps(closedQA("a", "")), want: "errored/guest"},
}

var assetScenarios = []scenario{
	{name: "assets are served", want: "passed own=1", steps: steps(own("1"),
		`asset {"op":"count","path":"./data/sums.csv"} => {"count":3}`, `asset {"op":"rows","path":"data/sums.csv","index":1,"limit":1} => {"rows":[{"a":"3","b":"4"}]}`,
		`asset {"op":"rows","path":"data/sums.csv","index":9} => {"rows":[]}`, `asset {"op":"parse","path":"data/deep/x.json"} => {"value":{"k":1}}`,
		`asset {"op":"read","path":"data/sums.csv"} => {"content":"a;b\r\n`, `asset {"op":"read","path":"cat.PNG","binary":true} => {"base64":"cG5n"}`,
		`asset {"op":"stat","path":"cat.PNG"} => {"size":3,"kind":"file"}`, `asset {"op":"stat","path":"data"} => directory`, `asset {"op":"stat","path":"dat"} => none`,
		`asset {"op":"list","path":"data/"} => {"names":["bad.jsonl","deep","sums.csv"]}`, `asset {"op":"list","path":"."} => {"names":["cat.PNG","data"]}`)},
	{name: "a missing asset may be caught", steps: steps(`asset {"op":"read","path":"x.txt"} => "error"`, own("1")), want: "passed own=1"},
	{name: "a missing asset says how to add it", want: "errored/guest", shows: `pack.yaml: assets: [\"x.txt\"]`,
		steps: steps(`asset {"op":"read","path":"x.txt"}`, `check {"op":"error","message":"Error: the pack has no asset \"x.txt\""}`)},
	{name: "a malformed asset sticks, with its line", steps: steps(`asset {"op":"count","path":"data/bad.jsonl"}`, own("1")), want: "errored/guest own=1", shows: "data/bad.jsonl:2: "},
}

var limitScenarios = []scenario{
	{name: "host calls", limits: limits.Limits{limits.HostCalls: 2}, steps: steps(own("1"), own("1"), own("1")), want: "errored/quota own=1 own=1", shows: "--limit host-calls=4"},
	{name: "sends", limits: limits.Limits{limits.Sends: 1}, steps: steps(send("a"), send("b")), want: "errored/quota", shows: "sends"},
	{name: "judge calls", limits: limits.Limits{limits.JudgeCalls: 1}, steps: steps(closedQA("a", `,"on":"a"`), closedQA("a", `,"on":"a"`)), want: "errored/quota judge:autoevals:closedQA=1~", shows: "judge-calls"},
	{name: "a long request", limits: limits.Limits{limits.MessageBytes: 500}, steps: steps(send(strings.Repeat("a", 500))), want: "errored/quota", shows: "message-bytes"},
	{name: "a request of many small values", limits: limits.Limits{limits.MessageBytes: 9000}, steps: steps(checkValue("[0"+strings.Repeat(",0", 999)+"]", isTrue, "")), want: "errored/quota", shows: "message-bytes"},
	{name: "a turn that overfills the record", limits: limits.Limits{limits.RecordBytes: 3000}, steps: steps(send(strings.Repeat("a", 2000))), want: "errored/quota", shows: "record-bytes"},
	{name: "a quota with a send in flight", limits: limits.Limits{limits.Sends: 2}, steps: steps(start(0, "hang"), start(1, "hang"), start(2, "c")), want: "errored/quota"},
	{name: "edit distance is charged first", steps: steps(checkValue(quoted(strings.Repeat("a", 1e5)), `{"kind":"similarity","expected":`+quoted(strings.Repeat("b", 1e5))+`}`, "")), want: "errored/fuel"},
	{name: "a timeout", limits: limits.Limits{limits.Timeout: 5}, steps: steps(own("1"), send("hang")+` => "code":"timeout"`), want: "errored/timeout own=1", shows: "--timeout 10ms"},
	{name: "a timeout with others in flight", limits: limits.Limits{limits.Timeout: 5}, want: "errored/timeout",
		steps: steps(closedQA("hang", `,"on":"a"`), start(0, "hang"), start(1, "quick"), start(2, "hang"), start(3, "quick"), `wait {} => "pending":0`, "wait {}", assert("succeeded", ""))},
	{name: "a judge that times out", limits: limits.Limits{limits.Timeout: 5}, steps: steps(closedQA("hang", `,"on":"a"`)), want: "errored/timeout", shows: "waiting for the judge"},
}

func TestOutcomes(t *testing.T)   { runAll(t, outcomeScenarios) }
func TestTurns(t *testing.T)      { runAll(t, turnScenarios) }
func TestToolCalls(t *testing.T)  { runAll(t, toolScenarios) }
func TestQuestions(t *testing.T)  { runAll(t, questionScenarios) }
func TestHumanInput(t *testing.T) { runAll(t, humanScenarios) }
func TestJudges(t *testing.T)     { runAll(t, judgeScenarios) }
func TestAssets(t *testing.T)     { runAll(t, assetScenarios) }
func TestLimits(t *testing.T)     { runAll(t, limitScenarios) }

func TestAbsenceOfCallsNeedsObservability(t *testing.T) {
	for _, negative := range []string{
		assert("usedNoTools", ""), assert("noFailedActions", ""), assert("noFailedShellCommands", ""), assert("maxToolCalls", `,"limit":3`),
		assert("notCalledTool", `,"name":"a"`), assert("calledTool", `,"name":"a","match":{"count":0}`), assert("notEvent", `,"name":"action.called"`),
	} {
		t.Run(negative, scenario{steps: steps(send("a"), turn(unobserved), negative), want: "errored/agent", shows: "toolObservability: true"}.run)
	}
}
