import { equals } from "niceeval/expect";
import { asks, calls, errs, fails, gives, passes, says, scores, turn } from "../scenario";

const searched = turn([calls("search", { query: "cats", page: 2, tags: ["a", "b"], nested: { $deep: 1 } })]);
const waiting = (...ids: string[]) => turn(ids.map(asks), { status: "waiting" });

export default [
  passes("sessions overlap", (t) => Promise.all([t.send("meet"), t.newSession().send("meet")]), {}, { timeoutMs: 20_000 }),
  fails("t sees the default session only, and a new session has the attempt's members", async (t) => {
    const other = t.newSession();
    await other.send("theirs");
    await t.send("mine");
    other.messageIncludes("theirs");
    t.messageIncludes("theirs");
    other.check([t.reply, other.reply], equals(["mine", "theirs"]));
  }, scores(1, 0, 1)),
  gives("chunks join, and a turn without text leaves no reply", ["ab", "ab", "", ""], async (t) => {
    const first = await t.send(turn([says("x"), { type: "thinking", text: "hm" }, says("a"), says("b")]));
    const seen = [first.message, t.reply];
    return [...seen, (await t.send(turn([]))).message, t.reply];
  }),
  gives("events, calls, usage and the session's id can be read", [0, 1, 2, "pending", 3, 6, undefined, "s1"], async (t) => {
    const before = t.usage.inputTokens;
    const prompt = turn([calls("a", {})], { usage: { inputTokens: 3, outputTokens: 1 }, sessionId: "s1" });
    const first = await t.send(prompt);
    const lengths = [first.events.length, t.events.length];
    await t.send(prompt);
    return [before, ...lengths, first.toolCalls[0].status, first.usage.inputTokens, t.usage.inputTokens, first.data, t.sessionId];
  }),
  gives("a long turn can be indexed", 10_000, async (t) => {
    const long = await t.send(turn(Array(10_000).fill({ type: "compaction" })));
    let count = 0;
    while (long.events[count]) count++;
    return count;
  }),
  errs("expectOk throws the turn's error", "it broke", async (t) => {
    (await t.send(turn([{ type: "error", message: "it broke" }], { status: "failed" }))).expectOk(); // here
  }, { located: true }),
  errs("an agent's error cannot be caught away", "", async (t) => {
    await t.send('{"events": [{"type": "nonsense"}]}').catch(() => {});
    t.check(1, equals(1));
  }, { code: "agent" }),
  errs("a missing prompt is an error", "not undefined", (t) => t.send({}.question)),
  gives("a file and a schema reach the agent", [[{ filename: "dot.png", mimeType: "image/png", dataBase64: "UE5HCg==" }], { type: "object" }], async (t) => {
    const { data } = await t.sendFile("data/dot.png", "look", { schema: { type: "object" } });
    return [data.files, data.schema];
  }),

  fails("tool inputs match by value, RegExp and predicate", async (t) => {
    await t.send(searched);
    t.calledTool("search", { input: { query: /^CATS$/i, page: (page) => page > 1, tags: ["a"], nested: { $deep: 1 }, absent: (value) => value === undefined } });
    t.calledTool("search", { input: { page: /cats/ } });
    t.calledTool("search", { input: { page: async () => false } });
    t.notCalledTool("search", { input: { query: /dogs/g }, status: undefined });
  }, scores(1, 0, 0, 1)),
  errs("a misspelt match key is an error, even with a function", "inptu", async (t) => (await t.send(searched)).notCalledTool("x", { inptu: () => true })),
  errs("a match that is not an object is an error", "plain object", async (t) => (await t.send(searched)).calledTool("search", /dogs/)),
  errs("notCalledTool takes no count", "count", async (t) => (await t.send(searched)).notCalledTool("search", { count: 2 })),
  errs("a misspelt event type is an error", "eror", async (t) => (await t.send("a")).notEvent("eror")),
  errs("a missing limit is an error", "not undefined", async (t) => (await t.send("a")).maxTokens(undefined)),
  errs("a predicate that throws is an error", "oops", async (t) => (await t.send("a")).eventsSatisfy(() => { throw new Error("oops"); })),
  fails("eventsSatisfy takes its arguments in either order, and sees later turns", async (t) => {
    t.eventsSatisfy((events) => events.length === 2, "first");
    t.eventsSatisfy("second", async (events) => events.length === 0);
    await t.send("a");
  }, scores(1, 0)),
  passes("maxDuration is timed by the host", async (t) => (await t.send("a")).maxDuration(600_000)),

  gives("strings answer requests in order", [{ requestId: "a", optionId: "no" }, { requestId: "b", text: "later" }], async (t) => {
    await t.send(waiting("a", "b"));
    t.parked();
    return (await t.respond("no", "later")).data.responses;
  }),
  gives("a request is found by a filter and answered", [{ requestId: "b", optionId: "yes" }], async (t) => {
    await t.send(waiting("a", "b"));
    const request = t.requireInputRequest({ prompt: /I b/, optionIds: ["yes"] });
    return (await t.respond({ request, optionId: "yes" })).data.responses;
  }),
  errs("a filter must match exactly one request", "", async (t) => {
    await t.send(waiting("a", "b"));
    t.requireInputRequest(); // here
  }, { located: true }),
  errs("an option must be offered", "maybe", async (t) => {
    await t.send(waiting("a"));
    await t.respondAll("maybe"); // here
  }, { located: true }),

  fails("judges are soft until graded", async (t) => {
    const reply = await t.send("fine");
    reply.judge.autoevals.closedQA("REJECT");
    t.judge.factuality("fine").atLeast(0.9);
    t.judge.autoevals.closedQA("Is it fine?", { on: "REJECT" }).gate();
    reply.judge.rubric(["REJECT", { criterion: "Is short", weight: 3 }]);
  }, { assertions: [
    { score: 0, severity: "soft", passed: true }, { score: 1, threshold: 0.9 }, { score: 0, passed: false }, { name: "judge:rubric", score: 0.75 },
  ] }),
  passes("an empty text is graded as it is", async (t) => {
    const reply = await t.send(turn([says("REJECT")]).replace("REJECT", "\\u0052EJECT"));
    reply.judge.closedQA("Is it?");
    reply.judge.closedQA("Is it?", { on: "" });
  }, scores(0, 1)),
  errs("a missing text is not replaced by the conversation", "not undefined", async (t) => (await t.send("a")).judge.closedQA("Is it?", { on: undefined })),
];
