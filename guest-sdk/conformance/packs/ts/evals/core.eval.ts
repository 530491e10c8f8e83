// This pack is the TypeScript side of ../../../scenarios.yaml.
import type { MatcherLike } from "wasmeval";
import * as is from "wasmeval/expect";
import { scenario } from "../scenario.ts";

const ada = { name: "Ada", age: 36 };
const personSchema = { type: "object", required: ["name", "age"] };
const half = is.makeAssertion({ name: "half", score: () => ({ score: 0.5, detail: "halfway" }) });

export default [
  scenario("core/matchers", (t) => {
    const both = <T>(good: T, bad: T, matcher: MatcherLike): void => {
      t.check(good, matcher);
      t.check(bad, matcher);
    };
    both("a cat", "a dog", is.includes("cat"));
    both("a CAT", "a dog", is.includes(/cat/i));
    both("a dog", "a cat", is.excludes("cat"));
    both("f() // eval", "eval()", is.excludes("eval", { stripComments: true }));
    both(ada, { name: "Ada", age: 37 }, is.equals({ age: 36, name: "Ada" }));
    both("2024", "soon", is.matches(/^\d+$/));
    both<object>(ada, { name: "Ada" }, is.jsonSchema(personSchema));
    both("kitty", "kxxxx", is.similarity("kitts"));
    both(3.1, 4, is.closeTo(3, 0.5));
    both(0, null, is.isDefined());
    both<unknown>(true, 1, is.isTrue("on"));
    both<unknown>(false, 0, is.isFalse("off"));
    both({ exitCode: 0 }, { exitCode: 1 }, is.commandSucceeded());
    both(4, 5, is.satisfies((n) => Number(n) % 2 === 0, "even"));
    both("a dog", "a cat", is.not(is.includes("cat")));
    both("ab", "abc", is.all(is.includes("a"), is.satisfies((text) => String(text).length < 3, "short")));
    both("b", "c", is.any(is.includes("a"), is.includes("b")));
  }),

  scenario("core/values", async (t) => {
    t.check(NaN, is.equals(NaN));
    t.check(NaN, is.equals(null));
    t.check(Infinity, is.equals(-Infinity));
    t.check({ $file: "a" }, is.equals({ $file: "a" }));
    t.check({ $number: "NaN" }, is.equals(NaN));
    const awkward = '"é\\\n\t\x01 😀';
    t.check((await t.send(awkward)).message, is.equals(awkward));
    t.check(t.reply, is.includes("é\\\n"));
  }),

  scenario("core/grades", (t) => {
    t.check("", half);
    t.check("", half).gate();
    t.check("", half).soft();
    t.check("", half).atLeast(0.75);
    t.check("", half).gate().atLeast(0.25);
    t.check("", half.gate());
    t.check("", half.soft());
    t.check("", half.atLeast(0.75));
    t.check("", half.gate().atLeast(0.25));
    t.check("kitty", is.similarity("kitts").gate());
    t.check("kitty", is.not(is.similarity("kitts").atLeast(0.9)));
  }),

  scenario("core/groups", async (t) => {
    const turn = await t.send("hello");
    await t.group("outer", async () => {
      turn.succeeded(); // located
      await t.group("inner", () => {
        t.check(1, is.equals(1)); // located
      });
      t.usedNoTools(); // located
    });
    await t.require(1, is.equals(1)); // located
  }),

  scenario("core/scopes", async (t) => {
    const plain = await t.send("hello");
    const busy = await t.send("tools");
    for (const turn of [busy, plain]) {
      turn.messageIncludes("done");
      turn.messageIncludes(/^All/);
      turn.calledTool("file_read");
      turn.calledSubagent("researcher");
      turn.loadedSkill("pdf");
      turn.toolOrder(["Read", "shell"]);
      turn.event("thinking");
      turn.eventOrder(["thinking", "message"]);
      turn.eventsSatisfy("thinks", (events) => events[0]?.type === "thinking");
    }
    for (const turn of [plain, busy]) {
      turn.notCalledTool("shell");
      turn.usedNoTools();
      turn.maxToolCalls(2);
      turn.noFailedActions();
      turn.notEvent("thinking");
      turn.maxTokens(149);
      turn.maxCost(0.001);
    }
    t.maxDuration(3_600_000);
    t.maxDuration(0.000_001);
  }),

  scenario("core/calls", async (t) => {
    t.calledTool("Read", { input: { path: "a.txt", tags: ["x"] }, count: 1 });
    t.calledTool("Read", { count: 2 });
    t.calledTool("Read", { input: { path: /\.txt$/ } });
    t.calledTool("Read", { input: { lines: (n: number) => n > 5 } });
    t.calledTool("Read", { input: { lines: (n: number) => n < 5 } });
    t.calledTool("shell", { status: "failed" });
    t.notCalledTool("shell", { status: "completed" });
    t.calledSubagent("researcher", { remoteUrl: /agents/ });
    t.calledSubagent("researcher", { remoteUrl: "agents" });
    t.event("action.called", { count: 3 });
    t.event("action.called", { count: 0 });
    await t.send("tools");
  }),

  scenario("core/reading", async (t) => {
    const turn = await t.send("tools");
    const call = turn.toolCalls[0]!;
    const { lines } = call.input as { lines: number };
    t.check([call.name, call.originalName, lines, call.output, call.status], is.equals(["file_read", "Read", 10, "text", "completed"]));
    const { role } = t.events[0] as { role: string };
    t.check([turn.events.length, role, turn.status, t.reply, t.sessionId], is.equals([10, "user", "completed", "All done", "s-1"]));
    await t.send("hello");
    t.check([turn.usage?.inputTokens, t.usage.inputTokens, t.usage.costUSD], is.equals([100, 101, 0.01]));
    t.check([t.model, t.reasoningEffort, t.flags["tone"]], is.equals(["m1", "low", "dry"]));
  }),

  scenario("core/statuses", async (t) => {
    (await t.send("hello")).succeeded();
    t.parked();
    (await t.newSession().send("fail")).succeeded();
    (await t.send("approve")).succeeded();
    t.parked();
  }),

  scenario("core/human", async (t) => {
    await t.send("approve");
    t.check((await t.respond("yes", "later")).message, is.equals("r1 chose yes; r2 said later"));
    await t.send("approve");
    const pay = t.requireInputRequest({ action: "pay", optionIds: ["yes"], input: { amount: 5 } });
    const mail = t.requireInputRequest({ prompt: /^Mail/ });
    t.check([pay.prompt, pay.options?.[1]?.id], is.equals(["Pay?", "no"]));
    const turn = await t.respond({ request: mail, text: "yes" }, { request: pay, optionId: "no" });
    t.check(turn.message, is.equals("r2 said yes; r1 chose no"));
    await t.send("approve");
    t.check((await t.respondAll("no")).message, is.equals("r1 chose no; r2 chose no"));
  }),

  scenario("core/ambiguous-request", async (t) => {
    await t.send("approve");
    t.requireInputRequest(); // located
  }),

  scenario("core/sessions", async (t) => {
    const other = t.newSession();
    // The agent answers neither until it has heard both.
    await Promise.all([t.send("meet"), other.send("meet")]);
    await other.send("tools");
    t.check(t.reply, is.equals("met"));
    t.usedNoTools();
    other.calledTool("shell");
  }),

  scenario("core/files", async (t) => {
    t.check((await t.sendFile("data/note.txt", "look")).message, is.equals("note.txt: a note\n"));
  }),

  scenario("core/output", async (t) => {
    const turn = await t.send("extract", { schema: personSchema });
    turn.outputEquals(ada);
    turn.outputEquals({ name: "Bob", age: 36 });
    turn.outputMatches({ safeParse: (value) => ({ success: (value as typeof ada).age === 36 }) });
    t.check(turn.data, is.jsonSchema(personSchema));
    t.check((await t.send("extract")).data, is.isDefined());
  }),

  scenario("core/implicit", (t) => t.send("fail")),

  scenario("core/require", async (t) => {
    await t.require("kitty", is.similarity("kitts"));
    await t.require("a dog", is.includes("cat"));
    t.check(1, is.equals(1));
  }),

  scenario("core/skip", (t) => t.skip("not today")),

  scenario("core/skip-after-miss", (t) => {
    t.check(1, is.equals(2));
    t.skip("not today");
  }),

  scenario("core/expect-ok", async (t) => {
    (await t.send("fail")).expectOk(); // located
  }),

  scenario("core/agent-error", async (t) => (await t.send("refuse")).succeeded()),

  scenario("core/bad-score", (t) => t.check("", is.makeAssertion({ name: "odd", score: () => NaN })).soft()),

  scenario(
    "core/crash",
    async (t) => {
      (await t.send("tools")).eventsSatisfy("any", (events) => events.length > 0); // located
      t.log("test");
      throw new Error("boom"); // located
    },
    {
      setup() {
        console.log("setup");
        return () => console.log("cleanup");
      },
    },
  ),
];
