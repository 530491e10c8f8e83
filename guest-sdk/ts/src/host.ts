import { resumeGroup, type Group } from "./groups";
import { locationOf, native, type HostFunction, type Reply, type Site } from "./native";

/** An error that the host replied with. */
export class HostError extends Error {
  code: string;

  constructor(error: NonNullable<Reply["error"]>) {
    super(error.message);
    this.code = error.code;
  }
}

/**
 * Members of a JSON object, each after a comma. Requests that every attempt
 * makes are put together from these, at under half the cost of JSON.stringify.
 */
export type Members = string;

export function members(fields: object): Members {
  const text = JSON.stringify(fields);
  return text === "{}" ? "" : "," + text.slice(1, -1);
}

/** A slow call to the host, which goes on in the background. */
export interface Operation {
  fn: HostFunction;
  op: string;
  request: Members;
  site: Site;
  group: Group;
  /** Makes the promise's value from the reply. */
  finish(reply: never): unknown;
  resolve(value: never): void;
  reject(error: Error): void;
  /** The host's reply to the request, once that has been made. */
  started: (Reply & { pending?: number }) | undefined;
}

const operations: Operation[] = [];

// The newest operation is held back until something else happens. If the eval
// just awaits it, one blocking call does the work of starting and waiting.
let held: Operation | undefined;

let interruption: AbortController | undefined;
let interruptedBy: HostError | undefined;

export function signal(): AbortSignal {
  interruption ??= new AbortController();
  if (interruptedBy) interruption.abort(interruptedBy);
  return interruption.signal;
}

function release(operation: Operation, ending = "}"): Reply {
  held = undefined;
  return (operation.started = native[operation.fn]('{"op":"' + operation.op + '"' + operation.request + ending));
}

function raise(reply: NonNullable<Reply["error"]>): HostError {
  const error = new HostError(reply);
  if (error.code === "timeout" || error.code === "budget") {
    interruptedBy = error;
    interruption?.abort(error);
  }
  return error;
}

export function call<T = unknown>(fn: HostFunction, request: object | string): T {
  if (held) release(held);
  const reply = native[fn](typeof request === "string" ? request : JSON.stringify(request));
  if (reply.error) throw raise(reply.error);
  return reply as T;
}

export function start(operation: Operation): void {
  if (held) release(held);
  operations.push((held = operation));
}

export function oldestOperation(): Operation | undefined {
  return operations[0];
}

function awaitOldest(): Reply {
  const operation = operations.shift()!;
  if (operation === held) return release(operation, ',"wait":true}');
  if (held) release(held);
  const started = operation.started!;
  return started.pending === undefined ? started : native.wait(`{"pending":${started.pending}}`);
}

/** Waits for the oldest operation and settles its promise. */
export function completeOldest(): void {
  const operation = operations[0]!;
  const reply = awaitOldest();
  resumeGroup(operation.group);
  if (!reply.error) return operation.resolve(operation.finish(reply as never) as never);
  const error = raise(reply.error);
  error.stack = `    at ${operation.op} (${locationOf(operation.site)})\n`;
  operation.reject(error);
}

/** Waits out the operations of a test that has ended, without resuming it. */
export function discardOperations(): void {
  while (operations.length > 0) awaitOldest();
}
