export type HostFunction = "send" | "wait" | "check" | "judge" | "sandbox" | "asset" | "log" | "report";

export interface Reply {
  error?: { code: string; message: string };
}

export interface AttemptInput {
  entry: number;
  row?: number;
  seed: [number, number, number, number];
  model?: string;
  reasoningEffort?: string;
  flags?: Record<string, unknown>;
}

/** What the Wasm glue provides, and what it calls in return. */
interface Native extends Record<HostFunction, (request: string) => Reply> {
  /** Where the calling function was called from. It costs far less than a stack trace. */
  site(): Site;
  /** JSON.stringify for a string, without the objects that it makes on the way. */
  quote(text: string): string;
  /** Runs promise jobs until none is left. */
  drain(): void;
  /** Advances the virtual clock. */
  sleep(milliseconds: number): void;
  /** Sets the state of Math.random. */
  seed(low: number, high: number): void;

  onList(loading: Promise<unknown>): string;
  onRun(input: AttemptInput): void;
  onReport(): void;
  onRejection(promise: Promise<unknown>, reason: unknown, handled: boolean): void;
}

declare const __wasmeval: Native;

export const native = __wasmeval;

/** A line of the bundle, above ten bits of column. */
export type Site = number;

export const bundleName = ".wasmeval/evals.js";

export function lineOf(site: Site): number {
  return site >>> 10;
}

export function locationOf(site: Site): string {
  return bundleName + ":" + (site >>> 10) + ":" + (site & 1023);
}
