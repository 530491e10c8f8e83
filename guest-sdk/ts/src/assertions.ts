import type { AssertionHandle, MatcherLike } from "wasmeval";
import { reportError, Stop } from "./errors";
import { currentGroup } from "./groups";
import { call, HostError } from "./host";
import { inspect } from "./inspect";
import { block, holdSends, sendsReleased } from "./loop";
import { andThen, toMatcher, wireFor, type Matcher, type Wire } from "./matcher";
import { locationOf, type Site } from "./native";
import { finite, isThenable, text } from "./validate";
import { converse, encode, FileReference } from "./values";

export class Handle implements AssertionHandle {
  /** Undefined if recording failed, which has made the attempt errored. */
  declare id: number | undefined;

  constructor(id: number | undefined) {
    this.id = id;
  }

  gate(threshold?: number): this {
    return grade(this, "gate", threshold);
  }

  soft(threshold?: number): this {
    return grade(this, "soft", threshold);
  }

  atLeast(threshold: number): this {
    return grade(this, "atLeast", finite(threshold, "a threshold"));
  }
}

function grade<T extends Handle>(handle: T, set: string, threshold: number | undefined): T {
  if (threshold !== undefined) finite(threshold, "a threshold");
  if (handle.id !== undefined) call("check", { op: "grade", id: handle.id, set, threshold });
  return handle;
}

/** Records a scoped or judged assertion. */
export function record(fn: "check" | "judge", request: Record<string, unknown>, site: Site): Handle {
  request.loc = locationOf(site);
  request.group = currentGroup.titles;
  return new Handle(call<{ id: number }>(fn, request).id);
}

/** A turn's structured output, which the host already has. */
export class TurnData {
  declare reference: { session: number; turn: number };
  declare read: () => unknown;

  constructor(session: number, turn: number, read: () => unknown) {
    this.reference = { session, turn };
    this.read = read;
  }
}

interface ValueRequest {
  op: "value" | "reserve";
  loc: string;
  group: string[] | undefined;
  severity: string | undefined;
  threshold: number | undefined;
  id?: number;
  require?: boolean;
  value?: unknown;
  data?: object;
  matcher?: Wire;
}

interface Verdict {
  id: number;
  passed?: boolean;
}

/** Scores that are still being worked out. */
const unfinished: { scored: Promise<unknown>; site: Site }[] = [];
/** Checks that run the author's code on a sandbox file, which is read when the test ends. */
const atEnd: (() => void)[] = [];
let stop: Stop | undefined;

function readFile(file: FileReference): string {
  try {
    return call<{ content: string }>("sandbox", { op: "read", path: file.sandboxPath }).content;
  } catch (error) {
    // Any error but a missing file has stuck.
    if (error instanceof HostError) return "";
    throw error;
  }
}

/** The author's code can judge a value that has no encoding; it is then only shown. */
function encodeFor(matcher: Matcher, value: unknown): unknown {
  try {
    return encode(value);
  } catch (error) {
    if (typeof matcher.rule === "function" && !matcher.combines) return inspect(value);
    throw error;
  }
}

/** Completes a request with the value as it is now, and with the matcher's verdict if that is the author's. */
function fill(request: ValueRequest, value: unknown, matcher: Matcher): ValueRequest | Promise<ValueRequest> {
  const isOwn = typeof matcher.rule === "function";
  if (value instanceof TurnData) {
    request.data = value.reference;
    if (isOwn) value = value.read();
  } else {
    if (isOwn && value instanceof FileReference) value = readFile(value);
    request.value = encodeFor(matcher, value);
  }
  if (!isOwn) return (request.matcher = matcher.rule as Wire), request;
  return andThen(wireFor(matcher, value), (wire) => ((request.matcher = wire), request));
}

function requestFor(matcher: Matcher, site: Site): ValueRequest {
  return { op: "value", loc: locationOf(site), group: currentGroup.titles, severity: matcher.chosenSeverity, threshold: matcher.chosenThreshold };
}

/** Takes the assertion's place in the record now, and scores it when the request is ready. */
function later(request: ValueRequest, ready: PromiseLike<ValueRequest>): [id: number, verdict: Promise<Verdict>] {
  const { loc, group, severity, threshold, require } = request;
  const { id } = call<Verdict>("check", { op: "reserve", loc, group, severity, threshold });
  const verdict = Promise.resolve(ready).then(({ value, data, matcher }) =>
    converse<Verdict>("check", { op: "value", id, require, value, data, matcher }),
  );
  return [id, verdict];
}

function watch(scored: Promise<unknown>, site: Site): Promise<unknown> {
  const watched = scored.catch((error: unknown) => reportError(error, site));
  unfinished.push({ scored: watched, site });
  return watched;
}

export function check(value: unknown, given: MatcherLike<never>, site: Site): Handle {
  try {
    const matcher = toMatcher(given);
    const request = requestFor(matcher, site);
    if (value instanceof FileReference && typeof matcher.rule === "function") {
      const file = value;
      value = new Promise((resolve) => atEnd.push(() => resolve(file)));
    }
    const ready = isThenable(value) ? value.then((settled) => fill(request, settled, matcher)) : fill(request, value, matcher);
    if (ready === request) return new Handle(converse("check", request).id);
    const [id, verdict] = later(request, ready as PromiseLike<ValueRequest>);
    watch(verdict, site);
    return new Handle(id);
  } catch (error) {
    reportError(error, site);
    return new Handle(undefined);
  }
}

function enforce(verdict: Verdict): void {
  if (!verdict.passed) throw (stop = new Stop("a required assertion failed"));
}

export function requireValue<T>(value: T | PromiseLike<T>, given: MatcherLike<never>, site: Site): Promise<T> {
  try {
    const matcher = toMatcher(given);
    const request = requestFor(matcher, site);
    request.require = true;
    const subject = Promise.resolve(value);
    const ready = isThenable(value) ? subject.then((settled) => fill(request, settled, matcher)) : fill(request, value, matcher);
    if (ready === request) return enforce(converse("check", request)), subject;
    const result = later(request, ready as Promise<ValueRequest>)[1].then(enforce).then(() => subject);
    const release = holdSends();
    watch(result, site).then(release);
    // Code that awaits the verdict needs no holding back. Both await and then read this property.
    Object.defineProperty(result, "constructor", { get: () => (release(), Promise) });
    return result;
  } catch (error) {
    reportError(error, site);
    throw error;
  }
}

/** Starts a send once every `require` so far has passed, even one that was not awaited. */
export function afterRequires<T>(send: () => Promise<T>): Promise<T> {
  if (stop) return Promise.reject(stop);
  return sendsReleased()?.then(() => (stop ? Promise.reject(stop) : send())) ?? send();
}

export function skip(reason: string): never {
  if (text(reason, "the reason to skip").trim() === "") throw new TypeError("t.skip needs a reason");
  call("check", { op: "skip", reason });
  throw (stop = new Stop(`skipped: ${reason}`));
}

export function isStopped(): boolean {
  return stop !== undefined;
}

/** Waits for the scores of promises and of async matchers. */
export function finishChecks(): void {
  while (unfinished.length > 0) {
    for (const read of atEnd.splice(0)) read();
    for (const { scored, site } of unfinished.splice(0)) block(scored, "a check", site);
  }
}
