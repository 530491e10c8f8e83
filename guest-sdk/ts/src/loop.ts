import { errorAt, reportError } from "./errors";
import { currentGroup } from "./groups";
import { completeOldest, oldestOperation, start, type Members } from "./host";
import { native, type HostFunction, type Site } from "./native";
import { fireTimer, hasTimeout } from "./timers";
import { isThenable } from "./validate";

const unhandled = new Map<Promise<unknown>, unknown>();

export function trackRejection(promise: Promise<unknown>, reason: unknown, handled: boolean): void {
  if (handled) unhandled.delete(promise);
  else unhandled.set(promise, reason);
}

export function takeRejections(): unknown[] {
  if (unhandled.size === 0) return [];
  const reasons = [...unhandled.values()];
  unhandled.clear();
  return reasons;
}

export function reportRejections(site?: Site): void {
  if (unhandled.size === 0) return;
  for (const reason of takeRejections()) reportError(reason, site, "unhandled rejection: ");
}

const holds = new Set<object>();
let waitingSends: PromiseWithResolvers<void> | undefined;

function releaseSends(): void {
  waitingSends?.resolve();
  waitingSends = undefined;
}

/** Keeps sends from starting until the returned function is called, or nothing else can happen. */
export function holdSends(): () => void {
  const release = (): void => void (holds.delete(release) && holds.size === 0 && releaseSends());
  holds.add(release);
  return release;
}

/** Undefined if a send may start now. */
export function sendsReleased(): Promise<void> | undefined {
  return holds.size === 0 ? undefined : (waitingSends ??= Promise.withResolvers()).promise;
}

/** Starts a slow host call. `finish` makes the promise's value from the reply. */
export function operate<T>(fn: HostFunction, op: string, request: Members, site: Site, finish: (reply: never) => T): Promise<T> {
  return new Promise((resolve, reject) => start({ fn, op, request, site, group: currentGroup, finish, resolve, reject, started: undefined }));
}

/**
 * Runs the event loop until the value settles, and returns or throws its result.
 * The clock moves only while the host has nothing to finish.
 */
export function block<T>(value: T | PromiseLike<T>, what: string, site?: Site): T {
  if (!isThenable(value)) return value;
  let state = "pending";
  let result: unknown;
  value.then(
    (fulfilled) => ((state = "fulfilled"), (result = fulfilled)),
    (reason) => ((state = "rejected"), (result = reason)),
  );
  for (native.drain(); state === "pending"; native.drain()) {
    if (oldestOperation()) completeOldest();
    else if (waitingSends && !hasTimeout()) releaseSends();
    // A rejection that nobody saw is the likely cause of a promise that hangs.
    else if (!fireTimer()) throw takeRejections()[0] ?? errorAt(site, `${what} awaits a promise that nothing will settle`);
  }
  if (state === "rejected") throw result;
  return result as T;
}
