import { call, HostError, oldestOperation } from "./host";
import { inspect } from "./inspect";
import { bundleName, lineOf, locationOf, native, type Site } from "./native";

/** Ends a test whose outcome the host already knows: a skip or a failed `require`. */
export class Stop extends Error {}

let lastLineOfSDK = 0;

/** The SDK comes first in the bundle; its frames are left out of stack traces. */
export function markEndOfSDK(): void {
  lastLineOfSDK = lineOf(native.site());
}

export function errorAt(site: Site | undefined, message: string): Error {
  const error = new Error(message);
  error.stack = site ? `    at ${locationOf(site)}\n` : "";
  return error;
}

function authorFrames(stack: unknown): string[] {
  if (typeof stack !== "string") return [];
  return stack.split("\n").filter((frame) => Number.parseInt(frame.split(bundleName + ":")[1] ?? "") > lastLineOfSDK);
}

function absenceHint(message: string): string {
  switch (message.split(" ")[0]) {
    case "Intl":
      return ": a pack has no locale data";
    case "fetch":
    case "XMLHttpRequest":
    case "WebSocket":
      return ": a pack has no network; reach the agent with t.send";
    case "__dirname":
    case "__filename":
      return ": use import.meta.dirname or import.meta.filename";
    case "defineEval":
    case "defineDataset":
      return ': import it from "wasmeval"';
    case "expect":
    case "assert":
      return ': use t.check(value, matcher), with a matcher from "wasmeval/expect"';
    default:
      return "";
  }
}

export function describe(error: unknown): string {
  if (!(error instanceof Error)) return `uncaught ${inspect(error)}`;
  if (error instanceof HostError || error.name === "Error") return error.message || "Error";
  if (error instanceof TypeError && error.message === "not a function") {
    // QuickJS does not say what was called.
    return `TypeError: what is called here is not a function; ${oldestOperation() ? "is an await missing?" : "is it misspelt?"}`;
  }
  return String(error) + (error instanceof ReferenceError ? absenceHint(error.message) : "");
}

export function stackOf(error: unknown, site?: Site): string {
  const frames = authorFrames(error instanceof Error && error.stack);
  return frames.length === 0 && site ? `    at ${locationOf(site)}` : frames.join("\n");
}

function isOverflow(error: unknown): boolean {
  return error instanceof Error && /Maximum call stack size exceeded|^stack overflow$/.test(error.message);
}

/** Makes the attempt errored. `site` locates an error that has no frame of the author's. */
export function reportError(error: unknown, site?: Site, prefix = ""): void {
  if (error instanceof Stop) return;
  try {
    call("check", {
      op: "error",
      message: prefix + describe(error),
      stack: stackOf(error, site),
      code: isOverflow(error) ? "stack" : "guest",
    });
  } catch (refusal) {
    // The host repeats an error that it has already recorded.
    if (!(refusal instanceof HostError)) throw refusal;
  }
}
