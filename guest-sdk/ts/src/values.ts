import type { SandboxFile } from "wasmeval";
import { call } from "./host";
import { inspect } from "./inspect";
import { block } from "./loop";
import { native } from "./native";
import { isThenable, wrongType } from "./validate";

export class FileReference implements SandboxFile {
  sandboxPath: string;

  constructor(path: string) {
    this.sandboxPath = path;
  }
}

type Predicate = (value: never) => unknown;

const predicates: Predicate[] = [];
const identities: unknown[] = [];

// A matcher's predicates are asked at once, unless the value is a file.
let mayWaitForEnd = false;

/** Whether the host may have questions when the test has ended. */
export function usesPredicates(): boolean {
  return mayWaitForEnd && predicates.length > 0;
}

function register(predicate: Predicate): number {
  mayWaitForEnd = true;
  return predicates.push(predicate) - 1;
}

/** Unlike RegExp.test, this neither reads nor leaves a position in a global RegExp. */
export function found(pattern: RegExp, text: string): boolean {
  return pattern.global || pattern.sticky ? text.search(pattern) >= 0 : pattern.test(text);
}

/** JavaScript's RegExps differ from the host's, so they run here. */
function regExpPattern(pattern: RegExp): object {
  return { $guest: register((text: string) => found(pattern, text)), label: String(pattern), text: true };
}

/** regExpPattern for a matcher, as JSON. */
export function regExpWire(pattern: RegExp): string {
  const index = predicates.push((text: string) => found(pattern, text)) - 1;
  return '{"$guest":' + index + ',"label":' + native.quote(String(pattern)) + ',"text":true}';
}

export function textPattern(pattern: unknown, what: string): unknown {
  return pattern instanceof RegExp ? regExpPattern(pattern) : plainText(pattern, what);
}

export function plainText(pattern: unknown, what: string): string {
  if (typeof pattern === "string" || typeof pattern === "number") return String(pattern);
  throw wrongType(what, "a string or a RegExp", pattern);
}

/** Stands for a value that can equal only itself. */
function opaque(value: unknown): object {
  if (!identities.includes(value)) identities.push(value);
  return { [inspect(value)]: identities.indexOf(value) };
}

/** As a pattern, a matcher or schema would match nothing, and so pass notCalledTool. */
function isTest(value: object): boolean {
  return "~standard" in value || (Object.getPrototypeOf(value) !== Object.prototype && typeof Reflect.get(value, "score") === "function");
}

function encodeObject(value: object, isPattern: boolean, parents: object[]): unknown {
  const inner = (item: unknown): unknown => convert(item, isPattern, parents);
  if (Array.isArray(value)) return Array.from(value, inner);
  if (isPattern && isTest(value)) throw wrongType("a pattern", "a value, a RegExp or a function (a matcher or schema is none of them)", value);
  const prototype: unknown = Object.getPrototypeOf(value);
  if (prototype !== Object.prototype && prototype !== null) {
    if (value instanceof FileReference) return (mayWaitForEnd = true), { $file: value.sandboxPath };
    if (value instanceof RegExp) return isPattern ? regExpPattern(value) : { "[RegExp]": String(value) };
    if (value instanceof Date) return Number.isNaN(value.getTime()) ? { "[Date]": "invalid" } : { $date: value.getTime() };
    if (value instanceof Map) return { $map: Array.from(value, inner) };
    if (value instanceof Set) return { $set: Array.from(value, inner) };
    if (value instanceof Error) return inner({ ...value, name: value.name, message: value.message });
    if (value instanceof ArrayBuffer) return Array.from(new Uint8Array(value));
    if (value instanceof DataView) return Array.from(new Uint8Array(value.buffer, value.byteOffset, value.byteLength));
    if (ArrayBuffer.isView(value)) return Array.from(value as Uint8Array, inner);
    if (value instanceof String || value instanceof Number || value instanceof Boolean) return inner(value.valueOf());
    if (isThenable(value)) throw new TypeError("the value holds a promise; is an await missing?");
    if ("toJSON" in value && typeof value.toJSON === "function") return inner(value.toJSON());
    // Iterators and the like keep their contents out of their keys.
    if (Symbol.toStringTag in value && Object.keys(value).length === 0) return opaque(value);
  }
  const keys = Object.keys(value);
  const copy: Record<string, unknown> = Object.create(null);
  for (const key of keys) copy[key] = inner((value as Record<string, unknown>)[key]);
  return keys.length === 1 && keys[0]!.startsWith("$") ? { $literal: copy } : copy;
}

function convert(value: unknown, isPattern: boolean, parents: object[] | undefined): unknown {
  switch (typeof value) {
    case "string":
    case "boolean":
      return value;
    case "number":
      return Number.isFinite(value) ? value : { $number: String(value) };
    case "undefined":
      return { $undefined: true };
    case "bigint":
      return { $bigint: String(value) };
    case "function":
      return isPattern ? { $guest: register(value as Predicate), label: "predicate" } : opaque(value);
    case "symbol":
      return opaque(value);
  }
  if (value === null) return null;
  parents ??= [];
  if (parents.includes(value as object)) throw new TypeError("the value contains itself, so it cannot be compared");
  parents.push(value as object);
  const encoded = encodeObject(value as object, isPattern, parents);
  parents.pop();
  return encoded;
}

/** Copies a value into the ABI's JSON. */
export function encode(value: unknown): unknown {
  return convert(value, false, undefined);
}

/** Like `encode`, for a value in which RegExps and functions are tests. */
export function encodePattern(value: unknown): unknown {
  return convert(value, true, undefined);
}

/** Encodes the fields of a match or a filter. The host refuses keys that it does not know. */
export function encodeFields(fields: object | undefined, what: string): object | undefined {
  if (fields === undefined) return undefined;
  if (Object.prototype.toString.call(fields) !== "[object Object]") throw wrongType(what, "a plain object", fields);
  const encoded: Record<string, unknown> = {};
  for (const [key, value] of Object.entries(fields)) {
    if (value !== undefined) encoded[key] = encodePattern(value);
  }
  return encoded;
}

interface Questions {
  id: number;
  ask?: { fn: number; value?: unknown }[];
}

function answer({ fn, value }: NonNullable<Questions["ask"]>[number]): boolean {
  const absent = typeof value === "object" && value !== null && "$undefined" in value;
  return Boolean(block(predicates[fn]!((absent ? undefined : value) as never), "a predicate"));
}

/** Makes a call whose reply may first be questions for the author's predicates. */
export function converse<T = { id: number }>(fn: "check" | "send", request: object | string): T {
  let reply = call<Questions>(fn, request);
  while (reply.ask) reply = call<Questions>("check", { op: "answer", id: reply.id, answers: reply.ask.map(answer) });
  return reply as T;
}
