import type { AssertionHandle, MatcherLike } from "wasmeval";
import { reportError, Stop } from "./errors";
import { currentGroup } from "./groups";
import { call, HostError, members, type Members } from "./host";
import { block, holdSends, sendsReleased } from "./loop";
import { andThen, subject, toMatcher, type Matcher } from "./matcher";
import { locationOf, type Site } from "./native";
import { finite, isThenable, text } from "./validate";
import { converse, FileReference } from "./values";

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

function placeOf(site: Site): Members {
  return ',"loc":"' + locationOf(site) + '"' + currentGroup.member;
}

export function recordScoped(assertion: string, fields: Members, site: Site): Handle {
  return new Handle(call<Verdict>("check", '{"op":"scope","assertion":"' + assertion + '"' + fields + placeOf(site) + "}").id);
}

export function recordJudged(method: string, fields: Members, site: Site): Handle {
  return new Handle(call<Verdict>("judge", `{"method":"${method}"${fields}${placeOf(site)}}`).id);
}

/** A turn's structured output, which the host already has. */
export class TurnData {
  reference: Members;
  read: () => unknown;

  constructor(session: number, turn: number, read: () => unknown) {
    this.reference = members({ data: { session, turn } });
    this.read = read;
  }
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

/** Fetches a value that the host holds only if the author's code needs it. */
function describe(value: unknown, matcher: Matcher): Members | Promise<Members> {
  const { rule } = matcher;
  if (value instanceof TurnData) {
    return andThen(typeof rule === "string" ? rule : rule(value.read()), (wire) => `${value.reference},"matcher":${wire}`);
  }
  return subject(typeof rule === "function" && value instanceof FileReference ? readFile(value) : value, matcher);
}

function recordingOf(matcher: Matcher, site: Site): Members {
  const { chosenSeverity: severity, chosenThreshold: threshold } = matcher;
  return severity === undefined && threshold === undefined ? placeOf(site) : placeOf(site) + members({ severity, threshold });
}

function score(request: Members): Verdict {
  return converse("check", '{"op":"value"' + request + "}");
}

/** Takes the assertion's place in the record now, and scores it when the rest is ready. */
function later(recording: Members, ready: PromiseLike<Members>, required: Members): [id: number, verdict: Promise<Verdict>] {
  const { id } = call<Verdict>("check", `{"op":"reserve"${recording}}`);
  return [id, Promise.resolve(ready).then((rest) => score(`,"id":${id}${required}${rest}`))];
}

function watch(scored: Promise<unknown>, site: Site): Promise<unknown> {
  const watched = scored.catch((error: unknown) => reportError(error, site));
  unfinished.push({ scored: watched, site });
  return watched;
}

export function check(value: unknown, given: MatcherLike<never>, site: Site): Handle {
  try {
    const matcher = toMatcher(given);
    const recording = recordingOf(matcher, site);
    if (typeof matcher.rule === "function" && value instanceof FileReference) {
      const file = value;
      value = new Promise((resolve) => atEnd.push(() => resolve(file)));
    }
    const ready = isThenable(value) ? Promise.resolve(value).then((settled) => describe(settled, matcher)) : describe(value, matcher);
    if (typeof ready === "string") return new Handle(score(recording + ready).id);
    const [id, verdict] = later(recording, ready, "");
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
    const recording = recordingOf(matcher, site);
    const required = ',"require":true';
    const settled = Promise.resolve(value);
    const ready = isThenable(value) ? settled.then((inner) => describe(inner, matcher)) : describe(value, matcher);
    if (typeof ready === "string") return enforce(score(recording + required + ready)), settled;
    const result = later(recording, ready, required)[1].then(enforce).then(() => settled);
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
