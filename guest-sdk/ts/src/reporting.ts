import type { EvalResult, Reporter, ReporterEvent, RunSummary } from "wasmeval";
import { describe } from "./errors";
import { call } from "./host";
import { block, takeRejections } from "./loop";
import { segments } from "./paths";
import { text, wrongType } from "./validate";

class BuiltIn {
  kind: string;
  path: string | undefined;

  constructor(kind: string, path: string | undefined) {
    this.kind = kind;
    this.path = path;
  }
}

const builtIns = new Map<string, BuiltIn>();
const indexes = new Map<Reporter, number>();
let reporting = false;

/** Reporters of one kind and path are one reporter, as they share a file. */
export function builtIn(kind: string, given: string | undefined): Reporter {
  const path = given === undefined ? undefined : text(given, "a reporter's path").replace(/^(\.\/)+/, "");
  const key = `${kind} ${path}`;
  if (!builtIns.has(key)) builtIns.set(key, new BuiltIn(kind, path));
  return builtIns.get(key) as Reporter;
}

/** The reporter's place in the listing. */
export function indexOfReporter(reporter: Reporter): number {
  if (typeof reporter !== "object" || reporter === null) throw wrongType("a reporter", 'an object, such as JUnit("junit.xml")', reporter);
  if (!indexes.has(reporter)) indexes.set(reporter, indexes.size);
  return indexes.get(reporter)!;
}

export function listReporters(): object[] {
  return Array.from(indexes.keys(), (reporter) => (reporter instanceof BuiltIn ? reporter : { kind: "custom" }));
}

export function assertReporting(): void {
  if (!reporting) throw new Error("only a reporter can write files; in a test, use t.sandbox.writeFiles");
}

export function writeReport(path: string, content: string, options: { append?: boolean } = {}): void {
  assertReporting();
  call("report", {
    op: "write",
    path: segments(text(path, "a report's path")).join("/"),
    content: text(content, "a report's content"),
    append: options.append,
  });
}

type StoredResult = Omit<EvalResult, "error"> & { error?: { code: string; message: string } };

type Step = { reporter: number } & (
  | { event?: undefined }
  | { event: "start"; evals: { id: string }[]; agents: string[] }
  | { event: "result"; result: StoredResult }
  | { event: "complete"; counts: Omit<RunSummary, "results"> }
);

function toResult({ error, ...result }: StoredResult): EvalResult {
  return { ...result, estimatedCostUSD: result.usage?.costUSD, error: error?.message, errorCode: error?.code };
}

function notify(reporter: Reporter, hook: () => unknown, event: ReporterEvent): void {
  const errors: unknown[] = [];
  for (const run of [hook, () => reporter.onEvent?.(event)]) {
    try {
      block(run(), "a reporter");
    } catch (error) {
      errors.push(error);
    }
  }
  for (const error of errors.concat(takeRejections())) call("log", { text: `warning: a reporter failed at ${event.type}: ${describe(error)}` });
}

/** Feeds the custom reporters, one after another. */
export function runReporters(): void {
  reporting = true;
  const reporters = [...indexes.keys()];
  // As text, results take a fraction of the memory, and most reporters never ask for them.
  let kept: string[] = [];
  for (let step: Step; (step = call<Step>("report", { op: "next" })).event; ) {
    const reporter = reporters[step.reporter]!;
    if (step.event === "start") {
      const { evals, agents } = step;
      const agent = { name: agents.join(", ") };
      const shape = { evals: evals.length, agents };
      kept = [];
      notify(reporter, () => reporter.onRunStart?.(evals, agent, shape), { type: "run:start", evals, agent, shape });
    } else if (step.event === "result") {
      const result = toResult(step.result);
      if (reporter.onRunComplete || reporter.onEvent) kept.push(JSON.stringify(result));
      notify(reporter, () => {}, { type: "eval:start", id: result.id, attempt: result.attempt });
      notify(reporter, () => reporter.onEvalComplete?.(result), { type: "eval:complete", result });
    } else if (step.event === "complete") {
      const texts = kept;
      let results: EvalResult[] | undefined;
      const summary: RunSummary = {
        ...step.counts,
        get results() {
          return (results ??= texts.map((stored) => JSON.parse(stored)));
        },
      };
      notify(reporter, () => reporter.onRunComplete?.(summary), { type: "run:summary", summary });
    }
  }
}
