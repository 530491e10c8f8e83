import type { Matcher as Public, MatcherLike, Score, Severity } from "wasmeval";
import { decodeUTF8 } from "./globals/utf8";
import type { Members } from "./host";
import { inspect } from "./inspect";
import { native } from "./native";
import { finite, isThenable, wrongType } from "./validate";
import { converse, encode, found } from "./values";

/** A matcher as the host reads it, in JSON. */
export type Wire = string;

/** Runs the author's logic on a value, and says what the host should record. */
export type Scorer = (value: unknown) => Wire | Promise<Wire>;

const gateThreshold = 0.5;

export function andThen<T, U>(value: T | PromiseLike<T>, next: (value: T) => U): U | Promise<U> {
  return isThenable(value) ? Promise.resolve<T>(value).then(next) : next(value);
}

export class Matcher implements Public {
  /** The host's rule, or a scorer if the value is needed here. */
  declare rule: Wire | Scorer;
  declare name: string;
  /** The host may need the value as well: the matcher is made of others. */
  declare combines: boolean | undefined;
  /** The host reads the value as text. */
  declare readsText: boolean | undefined;
  /** The one predicate in the rule, which would be asked about a string as it is. */
  declare regExp: RegExp | undefined;
  /** Severity and threshold are left to the host until the author sets them. */
  declare chosenSeverity: Severity | undefined;
  declare chosenThreshold: number | undefined;

  constructor(name: string, rule: Wire | Scorer) {
    this.name = name;
    this.rule = rule;
  }

  get severity(): Severity {
    return this.chosenSeverity ?? (isSimilarity(this) ? "soft" : "gate");
  }

  get threshold(): number | undefined {
    return this.chosenThreshold ?? (isSimilarity(this) ? 0.6 : undefined);
  }

  score(value: unknown): number | Promise<number> {
    return andThen(subject(value, this), (scored) => converse<{ score: number }>("check", `{"op":"score"${scored}}`).score);
  }

  gate(threshold = this.threshold ?? gateThreshold): Matcher {
    return graded(this, "gate", threshold);
  }

  soft(threshold = this.threshold): Matcher {
    return graded(this, "soft", threshold);
  }

  atLeast(threshold: number): Matcher {
    return graded(this, this.chosenSeverity ?? "soft", finite(threshold, "a threshold"));
  }
}

function isSimilarity({ name, rule }: Matcher): boolean {
  return name === "similarity" && typeof rule === "string";
}

function graded(matcher: Matcher, severity: Severity | undefined, threshold: number | undefined): Matcher {
  const copy = new Matcher(matcher.name, matcher.rule);
  copy.combines = matcher.combines;
  copy.regExp = matcher.regExp;
  copy.readsText = matcher.readsText;
  copy.chosenSeverity = severity;
  copy.chosenThreshold = threshold === undefined ? undefined : finite(threshold, "a threshold");
  return copy;
}

export function wireFor(matcher: Matcher, value: unknown): Wire | Promise<Wire> {
  return typeof matcher.rule === "function" ? matcher.rule(value) : matcher.rule;
}

/** Such as `files.text` or `sandbox.diff`, which would exclude every word. */
function isOnlyMethods(value: unknown): boolean {
  if (typeof value !== "object" || value === null || ArrayBuffer.isView(value)) return typeof value === "function";
  const fields = Object.values(value);
  return fields.length > 0 && fields.every((field) => typeof field === "function");
}

/** The author's code can judge a value that has no encoding; it is then only shown. */
function encodeFor(matcher: Matcher, value: unknown): unknown {
  if (matcher.readsText && isOnlyMethods(value)) throw wrongType(`the value for ${matcher.name}`, "text or data (is a call missing?)", value);
  // As a list of numbers, a file's bytes would exclude every word.
  if (matcher.readsText && value instanceof Uint8Array) return decodeUTF8(value);
  try {
    return encode(value);
  } catch (error) {
    if (typeof matcher.rule === "function" && !matcher.combines) return inspect(value);
    throw error;
  }
}

let lastReply: string | undefined;
let lastReplyReference: Members = "";

/** Most checks are about the latest reply, which the host has, so that it need not be sent back. */
export function noteReply(message: string, session: number, turn: number): void {
  lastReply = message;
  lastReplyReference = ',"reply":{"session":' + session + ',"turn":' + turn + '},"matcher":';
}

function valueMembers(value: unknown, matcher: Matcher): string {
  if (typeof value !== "string") return ',"value":' + JSON.stringify(encodeFor(matcher, value)) + ',"matcher":';
  const start = value === lastReply ? lastReplyReference : ',"value":' + native.quote(value) + ',"matcher":';
  const { regExp } = matcher;
  return regExp ? (found(regExp, value) ? ',"answers":[true]' : ',"answers":[false]') + start : start;
}

/** The value as it is now, and the matcher, with its verdict if that is the author's. */
export function subject(value: unknown, matcher: Matcher): Members | Promise<Members> {
  const start = valueMembers(value, matcher);
  const { rule } = matcher;
  return typeof rule === "string" ? start + rule : andThen(rule(value), (wire) => start + wire);
}

function ownWire(name: string, result: Score): Wire {
  const { score, detail } = typeof result === "object" && result !== null ? result : { score: result, detail: undefined };
  if (typeof score !== "boolean" && !(typeof score === "number" && score >= 0 && score <= 1)) {
    throw new RangeError(`the matcher "${name}" gave the score ${inspect(score)}; a score is a number from 0 to 1, or a boolean`);
  }
  return JSON.stringify({ kind: "own", name, score: Number(score), detail });
}

/** A matcher whose score the author's code decides. */
export function own(name: string, score: (value: never) => Score | PromiseLike<Score>): Matcher {
  return new Matcher(name, (value) => andThen(score(value as never), (result) => ownWire(name, result)));
}

export function toMatcher(matcher: MatcherLike<never>): Matcher {
  if (matcher instanceof Matcher) return matcher;
  if (typeof matcher?.score !== "function") throw wrongType("the matcher", 'one from "wasmeval/expect", such as includes("text")', matcher);
  const custom = own(matcher.name || "custom", (value) => matcher.score(value));
  return graded(custom, matcher.severity, matcher.threshold);
}
