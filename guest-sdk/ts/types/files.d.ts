declare module "wasmeval/loaders" {
  import type { Untyped } from "wasmeval";

  // Paths are relative to the project. Files that are named by a string literal are packed.
  export function loadJson<T = Untyped>(path: string): Promise<T>;
  export function loadJsonl<Row = Untyped>(path: string): Promise<Row[]>;
  export function loadYaml<T = Untyped>(path: string): Promise<T>;
  export function loadCsv<Row = Record<string, string>>(path: string): Promise<Row[]>;
  export function loadTsv<Row = Record<string, string>>(path: string): Promise<Row[]>;
  export function loadText(path: string): Promise<string>;
}

declare module "wasmeval" {
  export type Outcome = "passed" | "failed" | "errored" | "skipped";

  export interface AssertionResult {
    name: string;
    severity: Severity;
    threshold?: number;
    score: number;
    passed: boolean;
    expected?: string;
    actual?: string;
    detail?: string;
    group?: string;
    loc?: string;
  }

  /** The verdict on one attempt. */
  export interface EvalResult {
    id: string;
    agent: string;
    model?: string;
    attempt: number;
    outcome: Outcome;
    durationMs: number;
    fuel: number;
    assertions: AssertionResult[];
    usage?: Usage;
    estimatedCostUSD?: number;
    error?: string;
    errorCode?: string;
    skipReason?: string;
    description?: string;
    tags?: string[];
    metadata?: Record<string, unknown>;
  }

  export interface RunSummary extends Record<Outcome | "unrun", number> {
    readonly results: EvalResult[];
  }

  export interface RunShape {
    evals: number;
    agents: string[];
  }

  export type ReporterEvent =
    | { type: "run:start"; evals: { id: string }[]; agent: { name: string }; shape: RunShape }
    | { type: "eval:start"; id: string; attempt: number }
    | { type: "eval:complete"; result: EvalResult }
    | { type: "run:summary"; summary: RunSummary };

  /** Runs after all attempts, and sees the evals that name it, in id order. Its errors only warn. */
  export interface Reporter {
    onRunStart?(evals: { id: string }[], agent: { name: string }, shape: RunShape): unknown;
    onEvalComplete?(result: EvalResult): unknown;
    onRunComplete?(summary: RunSummary): unknown;
    onEvent?(event: ReporterEvent): unknown;
  }
}

declare module "wasmeval/reporters" {
  import type { Reporter } from "wasmeval";
  export type { EvalResult, Reporter, ReporterEvent, RunSummary } from "wasmeval";

  // Paths are relative to reports/ in the run folder.
  export function Console(): Reporter;
  export function Json(path: string): Reporter;
  export function JUnit(path: string): Reporter;
  export function Csv(path: string): Reporter;
  export function Markdown(path: string): Reporter;
  /** Writes summary.json in the given folder. */
  export function Artifacts(folder?: string): Reporter;
  /** Always throws: a pack has no network. */
  export function Braintrust(config?: object): Reporter;
  /** Writes a file from a reporter of your own. */
  export function writeReport(path: string, content: string, options?: { append?: boolean }): void;
}

declare module "niceeval" { export * from "wasmeval"; }
declare module "niceeval/expect" { export * from "wasmeval/expect"; }
declare module "niceeval/loaders" { export * from "wasmeval/loaders"; }
declare module "niceeval/reporters" { export * from "wasmeval/reporters"; }
declare module "niceeval/sandbox" { export * from "wasmeval/sandbox"; }
