import * as m from "niceeval/expect";
import { errs, fails, gives, passes, scores, sleep, turn } from "../scenario";

const half = m.makeAssertion({ name: "half", score: () => 0.4 });
const scoreEach = (pairs: [unknown, m.Matcher][]) => (t) => pairs.forEach(([value, matcher]) => t.check(value, matcher));

export default [
  fails("matches takes a RegExp", scoreEach([["abc", m.matches(/^a/)], ["abc", m.matches(/^b/)]]), scores(1, 0)),
  fails("matches takes each kind of schema", (t) => {
    const standard = { "~standard": { validate: async (value) => (value === 1 ? {} : { issues: [{ message: "no", path: [{ key: "a" }, 0] }] }) } };
    const safe = { safeParse: (value) => ({ success: value === 1 }) };
    const throwing = { parse: (value) => value === 1 || null.x };
    for (const schema of [standard, safe, throwing]) for (const value of [1, 2]) t.check(value, m.matches(schema));
  }, { assertions: [{ score: 1, own: true }, { score: 0, detail: "a.0: no" }, { score: 1 }, { score: 0 }, { score: 1 }, { score: 0 }] }),
  errs("matches refuses anything else", "jsonSchema", (t) => t.check({}, m.matches({ type: "object" }))),
  fails("makeAssertion has both forms, and is a matcher and a factory", (t) => {
    const longer = m.makeAssertion("longer", (text: string, length = 0) => text.length > length);
    t.check("ab", longer);
    t.check("ab", longer(2));
    t.check("ab", half().atLeast(0.3));
    t.check("ab", half.gate());
  }, { assertions: [{ name: "longer", score: 1 }, { score: 0 }, { name: "half", severity: "soft", passed: true }, { threshold: 0.5, passed: false }] }),
  passes("a plain object is a matcher", (t) => t.check(1, { name: "mine", severity: "soft", threshold: 0.9, score: () => ({ score: 0.2, detail: "why" }) }),
    { assertions: [{ name: "mine", severity: "soft", passed: false, detail: "why" }] }),
  passes("soft works on matchers and handles", (t) => {
    t.check("a", m.includes("b").soft());
    t.check("a", m.includes("b")).soft(1);
  }, { assertions: [{ severity: "soft", passed: true }, { severity: "soft", passed: false }] }),
  fails("a bare gate keeps the threshold", (t) => {
    t.check("abcd", m.similarity("abxx").gate());
    t.check("abcd", m.similarity("abxx")).gate();
  }, { assertions: [{ score: 0.5, threshold: 0.6, severity: "gate", passed: false }, { threshold: 0.6, severity: "gate", passed: false }] }),
  fails("an explicit gate stays a gate", (t) => {
    t.check(1, half.gate().atLeast(0.9));
    t.check(1, half.gate()).atLeast(0.9);
    t.check(1, half).gate().atLeast(0.9);
    t.check(1, half).atLeast(0.9);
  }, { assertions: ["gate", "gate", "gate", "soft"].map((severity) => ({ severity, threshold: 0.9 })) }),
  fails("a handle grades a score that is not ready", (t) => {
    t.check(sleep(5), half).gate(0.9);
    t.check(sleep(5), half.gate(0.9)).soft(0.3);
    t.check(sleep(5).then(() => "abcd"), m.similarity("abxx")).gate();
    t.check(sleep(5).then(() => "abcd"), m.similarity("abxx"));
  }, { assertions: [{ severity: "gate", threshold: 0.9 }, { severity: "soft", threshold: 0.3 }, { severity: "gate", threshold: 0.6 }, { severity: "soft", threshold: 0.6 }] }),
  gives("matchers are immutable", ["gate", undefined, "soft", 0.6], () => {
    const [text, close] = [m.includes("a"), m.similarity("a")];
    text.atLeast(0.2);
    close.gate(0.9);
    return [text.severity, text.threshold, close.severity, close.threshold];
  }),
  gives("a matcher can be asked for its score", [1, 0, 0.75, 0.4], () => [m.includes(/a/).score("a"), m.equals(1).score(2), m.similarity("abcd").score("abcx"), half.score(0)]),
  ...[Number.NaN, 1.5, -1, undefined, "1"].map((score) =>
    errs(`the score ${score} is an error`, "from 0 to 1", (t) => t.check(1, m.makeAssertion({ name: "x", severity: "soft", score: () => score })))),
  errs("a soft matcher that throws is an error, and check does not throw", "oops", (t) => {
    t.check(1, m.satisfies(() => { throw new Error("oops"); }).soft()); // here
    t.check(1, m.equals(1));
  }, { located: true, ...scores(1) }),
  errs("an async matcher that rejects is an error", "oops", (t) => t.check(1, m.satisfies(() => Promise.reject(new Error("oops"))))),
  errs("a matcher that was not called is an error", "must be one from", (t) => t.check(false, m.isTrue)),
  errs("a missing expectation is an error", "not undefined", (t) => t.check("undefined", m.includes(undefined))),
  errs("a misspelt option is an error", "stripComment", (t) => t.check("a", m.excludes("b", { stripComment: true }))),
  errs("a threshold that is not a number is an error", "not NaN", (t) => t.check("a", m.includes("b")).atLeast(Number.NaN)),
  fails("an async predicate is awaited", (t) => t.check(1, m.satisfies(async () => (await sleep(10), false), "slow")), { assertions: [{ name: "slow", score: 0 }] }),
  passes("a global RegExp keeps no state", (t) => {
    const matcher = m.includes(/a/g);
    for (let i = 0; i < 3; i++) t.check("a", matcher);
  }, scores(1, 1, 1)),
  passes("a value is scored as it was at the call", (t) => {
    const list = [1];
    t.check(list, m.equals([1]));
    t.check(list, m.all(m.equals([1]), m.satisfies(async () => true)));
    list.push(2);
  }),
  passes("equal values are equal", (t) => {
    const make = () => [Number.NaN, Infinity, 2n, new Date(5), new Map([[1, { a: undefined }]]), new Set([1, 2]), { $undefined: true }, /a/g, "\ud83d"];
    t.check(make(), m.equals(make()));
    t.check(new Set([1, 2]), m.equals(new Set([2, 1])));
  }),
  fails("different values differ", scoreEach([
    [new Map([[1, 2]]), new Map([[1, 3]])], [new Set([1]), new Set([2])], [{ a: undefined }, {}], [null, undefined], [Number.NaN, null],
    [new Date(1), new Date(2)], [/a/, /b/], [() => 1, () => 2], [new Error("a"), new Error("b")], [new URL("a:1"), new URL("a:2")],
    [Uint8Array.of(1).buffer, Uint8Array.of(2).buffer], [[1].values(), [2].values()], [{ $undefined: true }, undefined],
    [JSON.parse('{"__proto__":1}'), {}], [1, "1"], [[1, 2], [2, 1]], [Symbol("a"), Symbol("a")],
  ].map(([value, other]) => [value, m.equals(other)])), scores(...Array(17).fill(0))),
  fails("excludes searches objects and fails on nothing", scoreEach([
    [{ a: "secret" }, m.excludes("secret")], [{ a: "secret" }, m.excludes(/secret/)], [undefined, m.excludes("x")], [null, m.excludes(/x/)], [{ a: 1 }, m.excludes("x")],
  ]), scores(0, 0, 0, 0, 1)),
  fails("bytes are searched as text", scoreEach([
    [Buffer.from("a secret"), m.excludes("secret")], [new TextEncoder().encode("é"), m.not(m.includes("é")).gate()], [Uint8Array.of(97, 255), m.includes("a")],
  ]), scores(0, 0, 1)),
  errs("a method that was not called is not text", "is a call missing", (t) => t.check(t.send, m.excludes("secret"))),
  errs("an object of methods is not text", "is a call missing", (t) => t.check({ get: () => "secret" }, m.not(m.includes("secret")))),
  errs("a matcher is not a pattern", "a matcher or schema", (t) => t.notCalledTool("a", { input: { city: m.includes("Paris") } })),
  fails("comments can be stripped", scoreEach([["a // b", m.includes(/b/, { stripComments: true })], ["a /* b */", m.excludes("b", { stripComments: true })]]), scores(0, 1)),
  fails("matchers combine", scoreEach([
    ["ab", m.all(m.includes("a"), m.not(m.includes(/c/)))],
    ["ab", m.any(m.equals(1), m.satisfies(async (text) => text === "ab"))],
    ["ab", m.not(half.atLeast(0.3))],
    [0.1 + 0.2, m.closeTo(0.3)], [5, m.closeTo(4, 0.5)],
    [{ a: 1 }, m.jsonSchema({ required: ["a"] })], [{}, m.jsonSchema({ required: ["a"] })],
  ]), scores(1, 1, 0, 1, 0, 1, 0)),
  errs("a value that holds a promise is an error", "await", (t) => t.check({ a: sleep(1) }, m.equals({ a: {} }))),
  errs("a value that contains itself cannot be compared", "contains itself", (t) => t.check(globalThis, m.equals({}))),
  passes("a predicate can judge a value that contains itself", (t) => t.check(globalThis, m.satisfies((value) => value.global === value))),
  fails("a turn's output is scored", async (t) => {
    const reply = await t.send(turn([], { data: { $map: 1 } }));
    reply.outputEquals({ $map: 1 });
    reply.outputEquals({});
    reply.outputMatches({ safeParse: (value) => ({ success: value.$map === 1 }) });
  }, scores(1, 0, 1)),
];
