declare module "wasmeval" {
  export type Severity = "gate" | "soft";

  /** From 0 to 1, with an optional explanation. */
  export type Score = number | boolean | { score: number; detail?: string };

  /** Anything that `check` accepts. */
  export interface MatcherLike<T = Untyped> {
    readonly name: string;
    readonly severity?: Severity | undefined;
    readonly threshold?: number | undefined;
    score(value: T): Score | PromiseLike<Score>;
  }

  /** Matchers are immutable: `gate`, `soft` and `atLeast` return copies. */
  export interface Matcher<T = Untyped> extends MatcherLike<T> {
    readonly severity: Severity;
    score(value: T): number | Promise<number>;
    gate(threshold?: number): Matcher<T>;
    soft(threshold?: number): Matcher<T>;
    atLeast(threshold: number): Matcher<T>;
  }

  /** A Standard Schema (zod, Valibot, ArkType), or anything with `safeParse` or `parse`. */
  export type Schema =
    | { readonly "~standard": { validate(value: unknown): unknown } }
    | { safeParse(value: unknown): { success: boolean } }
    | { parse(value: unknown): unknown };
}

declare module "wasmeval/expect" {
  import type { Matcher, MatcherLike, Schema, Score, Severity, Untyped } from "wasmeval";
  export type { Matcher, MatcherLike, Schema, Score, Severity };

  export interface TextOptions {
    /** Removes JavaScript comments first. */
    stripComments?: boolean;
  }

  /** The text contains this. Objects are searched as JSON. */
  export function includes(expected: string | number | RegExp, options?: TextOptions): Matcher;
  /** The text lacks this. A missing value or file fails. */
  export function excludes(expected: string | number | RegExp, options?: TextOptions): Matcher;
  /** Deep equality. */
  export function equals(expected: unknown): Matcher;
  /** The RegExp is found, or the schema accepts the value. */
  export function matches(expected: RegExp | Schema): Matcher;
  /** The value is valid against a JSON Schema. */
  export function jsonSchema(schema: object | boolean): Matcher;
  /** 1 − edit distance / length. Soft, with a threshold of 0.6. */
  export function similarity(expected: string): Matcher;
  /** A number within `tolerance` of `expected`. */
  export function closeTo(expected: number, tolerance?: number): Matcher;
  export function satisfies<T = Untyped>(predicate: (value: T) => unknown, label?: string): Matcher<T>;
  /** Neither null nor undefined. */
  export function isDefined(label?: string): Matcher;
  export function isTrue(label?: string): Matcher;
  export function isFalse(label?: string): Matcher;
  /** A command's result has exit code 0. */
  export function commandSucceeded(): Matcher;
  export function not<T = Untyped>(matcher: MatcherLike<T>): Matcher<T>;
  export function all<T = Untyped>(...matchers: MatcherLike<T>[]): Matcher<T>;
  export function any<T = Untyped>(...matchers: MatcherLike<T>[]): Matcher<T>;

  /** Makes a matcher of your own. Calling it gives a matcher that passes its arguments on to `score`. */
  export function makeAssertion<T = Untyped>(options: MatcherLike<T>): Matcher<T> & (() => Matcher<T>);
  export function makeAssertion<T = Untyped, Args extends unknown[] = []>(
    name: string,
    score: (value: T, ...args: Args) => Score | PromiseLike<Score>,
  ): Matcher<T> & ((...args: Args) => Matcher<T>);
}
