import type { MatcherLike, Schema, Score } from "wasmeval";
import type { TextOptions } from "wasmeval/expect";
import { members } from "../host";
import { andThen, Matcher, own, toMatcher, wireFor, type Wire } from "../matcher";
import { native } from "../native";
import { callable, finite, isThenable, options, text, wrongType } from "../validate";
import { encode, plainText, regExpWire } from "../values";

function hosted(rule: { kind: string; [key: string]: unknown }): Matcher {
  return new Matcher(rule.kind, JSON.stringify(rule));
}

function onText(matcher: Matcher): Matcher {
  matcher.readsText = true;
  return matcher;
}

function search(kind: string, expected: unknown, given: TextOptions | undefined): Matcher {
  const isRegExp = typeof expected === "object" && expected instanceof RegExp;
  const pattern = isRegExp ? regExpWire(expected) : native.quote(typeof expected === "string" ? expected : plainText(expected, `the argument of ${kind}`));
  const rest = given === undefined ? "" : members(options(given, kind, ["stripComments"]));
  const matcher = new Matcher(kind, '{"kind":"' + kind + '","expected":' + pattern + rest + "}");
  if (isRegExp && given === undefined) matcher.regExp = expected;
  return onText(matcher);
}

export function includes(expected: string | number | RegExp, given?: TextOptions): Matcher {
  return search("includes", expected, given);
}

export function excludes(expected: string | number | RegExp, given?: TextOptions): Matcher {
  return search("excludes", expected, given);
}

export function equals(expected: unknown): Matcher {
  return hosted({ kind: "equals", expected: encode(expected) });
}

interface Issue {
  message: string;
  path?: readonly (PropertyKey | { key: PropertyKey })[];
}

function rejection(issues: readonly Issue[] = []): Score {
  const lines = issues.map(({ message, path = [] }) => {
    const where = path.map((step) => String(typeof step === "object" ? step.key : step)).join(".");
    return where ? `${where}: ${message}` : message;
  });
  return { score: 0, detail: lines.join("\n") };
}

function validator(schema: Schema): (value: unknown) => Score | Promise<Score> {
  if (Object(schema) === schema) {
    if ("~standard" in schema) {
      return (value) =>
        andThen(schema["~standard"].validate(value) as { issues?: Issue[] }, ({ issues }) => (issues ? rejection(issues) : 1));
    }
    if ("safeParse" in schema) {
      return (value) =>
        andThen(schema.safeParse(value) as { success: boolean; error?: { issues?: Issue[] } }, ({ success, error }) =>
          success ? 1 : rejection(error?.issues),
        );
    }
    if ("parse" in schema) {
      const refused = (error: unknown): Score => ({ score: 0, detail: String(error) });
      return (value) => {
        try {
          const parsed = schema.parse(value);
          return isThenable(parsed) ? Promise.resolve(parsed).then(() => 1, refused) : 1;
        } catch (error) {
          return refused(error);
        }
      };
    }
  }
  throw wrongType("the argument of matches", "a RegExp or a schema such as zod's (for JSON Schema use jsonSchema)", schema);
}

export function matches(expected: RegExp | Schema): Matcher {
  return expected instanceof RegExp ? search("matches", expected, undefined) : own("matches(schema)", validator(expected));
}

export function jsonSchema(schema: object | boolean): Matcher {
  // As JSON, a library's schema would be a JSON Schema that accepts anything.
  if (typeof schema !== "boolean" && (Object(schema) !== schema || isThenable(schema) || "safeParse" in schema || "_def" in schema)) {
    throw wrongType("the argument of jsonSchema", "a JSON Schema (for zod and the like use matches)", schema);
  }
  return hosted({ kind: "jsonSchema", schema });
}

export function similarity(expected: string): Matcher {
  return onText(hosted({ kind: "similarity", expected: text(expected, "the argument of similarity") }));
}

export function closeTo(expected: number, tolerance = 1e-9): Matcher {
  return hosted({ kind: "closeTo", expected: finite(expected, "the argument of closeTo"), tolerance: finite(tolerance, "a tolerance") });
}

export function satisfies(predicate: (value: never) => unknown, label = "satisfies"): Matcher {
  callable(predicate, "the argument of satisfies");
  return own(label, (value) => andThen(predicate(value), Boolean));
}

export function isDefined(label?: string): Matcher {
  return hosted({ kind: "isDefined", label });
}

export function isTrue(label?: string): Matcher {
  return hosted({ kind: "isTrue", label });
}

export function isFalse(label?: string): Matcher {
  return hosted({ kind: "isFalse", label });
}

export function commandSucceeded(): Matcher {
  return hosted({ kind: "commandSucceeded" });
}

function combine(kind: string, given: MatcherLike<never>[]): Matcher {
  const parts = given.map(toMatcher);
  const withThreshold = (wire: Wire, index: number): Wire => `${wire.slice(0, -1)}${members({ threshold: parts[index]!.chosenThreshold })}}`;
  const whole = (wires: Wire[]): Wire => `{"kind":"${kind}","matchers":[${wires.map(withThreshold).join(",")}]}`;
  const scorer = (value: unknown): Wire | Promise<Wire> => {
    const wires = parts.map((part) => wireFor(part, value));
    return wires.some(isThenable) ? Promise.all(wires).then(whole) : whole(wires as Wire[]);
  };
  const combined = new Matcher(kind, parts.every(({ rule }) => typeof rule === "string") ? whole(parts.map(({ rule }) => rule as Wire)) : scorer);
  combined.combines = true;
  combined.readsText = parts.some(({ readsText }) => readsText);
  return combined;
}

export function not(matcher: MatcherLike<never>): Matcher {
  return combine("not", [matcher]);
}

export function all(...matchers: MatcherLike<never>[]): Matcher {
  return combine("all", matchers);
}

export function any(...matchers: MatcherLike<never>[]): Matcher {
  return combine("any", matchers);
}

type CustomScore = (value: never, ...args: never[]) => Score | PromiseLike<Score>;

export function makeAssertion(given: string | MatcherLike<never>, score?: CustomScore): Matcher & ((...args: unknown[]) => Matcher) {
  const make = (...args: unknown[]): Matcher =>
    typeof given === "string" ? own(given, (value) => score!(value, ...(args as never[]))) : toMatcher(given);
  callable(typeof given === "string" ? score : given?.score, "the score of makeAssertion");
  Object.defineProperties(make, Object.getOwnPropertyDescriptors(make()));
  return Object.setPrototypeOf(make, Matcher.prototype);
}
