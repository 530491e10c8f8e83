import { equals, includes, isTrue, satisfies } from "niceeval/expect";
import { errs, fails, gives, passes, scores, skips, sleep } from "../scenario";

const never = new Promise(() => {});
const slowly = (result: boolean) => satisfies(async () => (await sleep(10), result));
const groups = (...names: (string | null)[]) => ({ assertions: names.map((group) => ({ group })) });
const ok = (t) => t.check(true, isTrue());
let steps: string[] = [];

export default [
  fails("require throws at once", (t) => {
    t.require(1, equals(2));
    ok(t);
  }, scores(0)),
  gives("require resolves to the value", [1, 2, 3], async (t) => [await t.require(1, equals(1)), await t.require(Promise.resolve(2), equals(2)), await t.require(3, slowly(true))]),
  fails("require is a gate, whatever the matcher", (t) => t.require("a", includes("b").atLeast(0.5)), { assertions: [{ severity: "gate", threshold: 0.5 }] }),
  fails("an async require is a gate, whatever the matcher", (t) => t.require("a", slowly(false).soft()), { assertions: [{ severity: "gate" }] }),
  fails("a require that is not awaited settles before the next send", async (t) => {
    t.require(1, slowly(false));
    await t.send("hang");
  }, scores(0), { timeoutMs: 5000 }),
  fails("a require of a promise settles before the next send", async (t) => {
    t.require(sleep(10), isTrue());
    await t.send("hang");
  }, scores(0), { timeoutMs: 5000 }),
  passes("a require can await sends of its own", async (t) => {
    const converse = async () => (await t.send("a"), await t.send("b"), true);
    await t.require(converse(), isTrue());
    await t.require(1, satisfies(async () => (await sleep(1), converse())));
    await t.require(Promise.race([converse(), sleep(1000)]), isTrue());
    t.require(converse(), isTrue());
  }, scores(1, 1, 1, 1)),
  fails("a require that is not awaited settles before the end", (t) => void t.require(1, slowly(false)), scores(0)),
  fails("a caught require still fails", (t) => {
    try { t.require(1, equals(2)); } catch {}
  }),
  fails("a failed require abandons other sessions", (t) => Promise.all([t.newSession().send("a").then(() => ok(t)), (async () => t.require(1, equals(2)))()]), scores(0)),
  skips("a caught skip sticks", (t) => {
    try { t.skip("no"); } catch {}
    ok(t);
  }),
  fails("a failed gate wins over a skip", (t) => (t.check(1, equals(2)), t.skip("no"))),
  fails("a gate that fails slowly wins over a skip", (t) => (t.check(1, slowly(false)), t.skip("no"))),
  errs("a skip needs a reason", "needs a reason", (t) => t.skip(" ")),
  errs("an exception is located, and earlier checks are kept", "TypeError", async (t) => {
    t.check(1, slowly(true)); // here
    await t.send("a");
    return t.nothing.at.all; // here
  }, { located: true, assertions: [{ score: 1, loc: "here" }] }),
  errs("anything can be thrown", "{a: 1}", () => { throw { a: 1 }; }),
  passes("assertions are located", async ({ send, check, succeeded, require }) => {
    const turn = await send("a");
    succeeded(); // here
    check(1, equals(1)); // here
    turn.messageIncludes("a"); // here
    turn.judge.autoevals.closedQA("Is it?"); // here
    ["a"].forEach(turn.messageIncludes, turn); // here
    return require(1, equals(1)); // here
  }, { assertions: Array(6).fill({ loc: "here" }) }),

  errs("a send that is not awaited is an error", "is an await missing?", (t) => {
    t.send("a"); // here
    ok(t);
  }, { located: true }),
  errs("a helper that is not awaited is an error", "is an await missing?", (t) => void (async () => (await sleep(5), await t.send("a")))()),
  fails("a check after a timer that is not awaited counts", (t) => (ok(t), void sleep(5000).then(() => t.check(1, equals(2)))), scores(1, 0)),
  errs("a group that never ends is an error", '"lost"', (t) => (ok(t), void t.group("lost", () => never))),
  passes("check awaits a send", (t) => void t.check(t.send("a").then((turn) => turn.message), equals("a"))),
  errs("an unhandled rejection is an error", "unhandled rejection: unseen", (t) => {
    ok(t);
    Promise.reject(new Error("unseen")); // here
  }, { located: true }),
  passes("a rejection can be handled late", async (t) => {
    const rejected = Promise.reject(new Error("seen"));
    await t.send("a");
    await rejected.catch(() => {});
  }),
  errs("an exception in a timer is an error", "late", (t) => (ok(t), setTimeout(() => { throw new Error("late"); }, 50))),
  errs("an exception in a microtask is an error", "late", (t) => (ok(t), queueMicrotask(() => { throw new Error("late"); }))),
  errs("a promise that never settles is an error", "nothing will settle", (t) => (ok(t), never)),
  errs("a check of a promise that never settles is an error", "nothing will settle", (t) => {
    t.check(never, isTrue()); // here
  }, { located: true }),
  passes("an interval that is left running is harmless", (t) => (ok(t), setInterval(() => t.check(1, equals(2)), 1), setTimeout(() => {}, 100))),
  errs("timers that never end are an error", "keep setting others", (t) => (ok(t), (function again() { setTimeout(again); })())),
  errs("a wait that never ends runs out of fuel", "", () => (setInterval(() => {}, 1), never), { code: "fuel" }),
  errs("an endless loop runs out of fuel", "", () => { for (;;) try { for (;;); } catch {} }, { code: "fuel" }),
  errs("endless recursion is a stack error", "", () => (function down() { return 1 + down(); })(), { code: "stack" }),
  errs("deep data is a stack error", "", () => JSON.parse("[".repeat(200_000)), { code: "stack" }),
  errs("a memory hog cannot catch its end", "", () => { for (const held = []; ; ) try { held.push(new ArrayBuffer(1 << 28)); } catch {} }, { code: "memory" }),
  gives("recursion 1,000 deep is right", [500500, 500500, 500500, 2002], async () => {
    const plain = (n) => (n ? n + plain(n - 1) : 0);
    const mapped = (n) => (n ? n + [n - 1].map(mapped)[0] : 0);
    const awaited = async (n) => (n ? n + (await awaited(n - 1)) : 0);
    const nested = (n) => (n ? [nested(n - 1)] : []);
    return [plain(1000), mapped(1000), await awaited(1000), JSON.stringify(nested(1000)).length];
  }),
  gives("a stack overflow can be caught, and harms nothing", ["RangeError", "1.5,[object Object]"], () => {
    const down = () => 1 + down();
    try { down(); } catch (error) { return [error.name, String([1.5, {}])]; }
  }),
  passes("garbage in cycles is collected", (t) => {
    for (let i = 0; i < 40; i++) {
      const cycle = { bytes: new ArrayBuffer(8 << 20), self: {} };
      cycle.self = cycle;
    }
    ok(t);
  }),

  passes("groups nest, and end", async (t) => {
    await t.group("a", async () => {
      await t.send("x");
      await t.group("b", async () => (await Promise.resolve(), await Promise.resolve(), ok(t)));
      ok(t);
    });
    await t.group("c", () => Promise.reject(new Error("caught"))).catch(() => {});
    t.check(await t.group("d", () => 7), equals(7));
  }, groups("a › b", "a", null)),
  passes("groups that overlap keep their own assertions", async (t) => {
    await Promise.all(["a", "b"].map((name) => t.group(name, async () => {
      ok(t);
      await t.newSession().send(name);
      ok(t);
      await sleep(5);
      ok(t);
    })));
  }, groups("a", "b", "a", "b", "a", "b")),
  passes("a group can await what began outside it", async (t) => {
    const sent = t.send("a");
    await t.group("late", async () => (await sent).succeeded());
  }, groups("late")),

  gives("timers run in order, on a clock that Date follows", [["b", "c", "i", "i", "a"], 3600], async () => {
    const [start, order] = [Date.now(), []];
    setTimeout(() => order.push("a"), 100);
    setTimeout((name) => order.push(name), 0, "b");
    setTimeout(() => order.push("c"), 1);
    clearTimeout(setTimeout(() => order.push("cleared"), 5));
    const interval = setInterval(() => order.push("i") === 4 && clearInterval(interval), 30);
    await sleep(3_600_000);
    return [order, Math.round((Date.now() - start) / 1000)];
  }),
  gives("the clock stands still while a send is pending", "a", (t) => Promise.race([sleep(1), t.send("a").then((turn) => turn.message)])),
  errs("a timeout aborts the signal", "", async (t) => {
    const before = t.signal.aborted;
    await t.send("hang").catch(() => t.check([before, t.signal.aborted], equals([false, true])));
  }, { code: "timeout", ...scores(1) }, { timeoutMs: 300 }),
  gives("the operator's choices are visible", ["m1", { tone: "dry" }], (t) => [t.model, t.newSession().flags]),

  passes("setup runs first, with any agent, and its cleanup cannot change the verdict", (t) => t.check(steps, equals(["setup"])), {}, {
    async setup() {
      await sleep(1);
      steps = ["setup"];
      return () => { throw new Error("swallowed"); };
    },
  }),
  errs("an exception in setup is an error", "no fixture", ok, { assertions: [] }, { setup() { throw new Error("no fixture"); } }),
];
