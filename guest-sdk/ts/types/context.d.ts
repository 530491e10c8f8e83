declare module "wasmeval" {
  /** Defines an eval. A file's default export is one of these, an array of them, or a data set. */
  export function defineEval(definition: EvalDefinition): EvalDefinition;

  /**
   * Defines one eval for each row of a data file, whose path is relative to the project.
   * An attempt fetches its own row only, so the size of the file does not slow it.
   */
  export function defineDataset<Row = Record<string, unknown>>(
    path: string,
    definition: DatasetDefinition<Row>,
  ): Dataset;

  /** Always undefined: a pack sees no host variables. Use `t.flags`. */
  export function getEnv(name: string): string | undefined;
  /** Always throws: a pack sees no host variables. Use `t.flags`. */
  export function requireEnv(name: string): string;
  /** Removes JavaScript comments, even inside strings. */
  export function stripComments(code: string): string;
  /** Returns its argument. Runs are configured in wasmeval.yaml. */
  export function defineConfig<T extends object>(config: T): T;
  /** Returns its argument. Experiments are defined in wasmeval.yaml. */
  export function defineExperiment<T extends object>(experiment: T): T;

  export type Cleanup = () => unknown;

  export interface EvalOptions {
    description?: string;
    tags?: readonly string[];
    /** Any JSON; copied to results. */
    metadata?: Record<string, unknown>;
    /** Lowers the operator's timeout. */
    timeoutMs?: number;
    /** An agent that the operator has marked as selectable. `--agent` wins. */
    agent?: string;
    /** A judge that the operator has marked as selectable. */
    judge?: string | { model: string };
    reporters?: readonly Reporter[];
    /** Runs before `test`. A function that it returns runs after scoring, even on failure. */
    setup?(sandbox: Sandbox): void | Cleanup | Promise<void | Cleanup>;
  }

  export interface EvalDefinition extends EvalOptions {
    test(t: TestContext): unknown;
  }

  export type DataFormat = "json" | "jsonl" | "yaml" | "csv" | "tsv" | "text";

  export interface DatasetDefinition<Row> extends EvalOptions {
    /** By default the file's extension decides. */
    format?: DataFormat;
    test(t: TestContext, row: Row, index: number): unknown;
  }

  export interface Dataset {
    /** The number of rows. */
    readonly length: number;
  }

  /** A session, together with the members that all of an attempt's sessions share. */
  export interface TestContext extends SessionHandle {
    /** Starts a conversation that knows nothing of the others. Sessions can overlap. */
    newSession(): TestContext;
    /** Scores a value now, or a promise once it settles. The test goes on either way. */
    check<T>(value: T | PromiseLike<T>, matcher: MatcherLike<NoInfer<Scored<T>>>): AssertionHandle;
    /** Scores a value as a gate, and ends the test as failed if it does not pass. */
    require<T>(value: T | PromiseLike<T>, matcher: MatcherLike<NoInfer<Scored<T>>>): Promise<T>;
    /** Labels the assertions that `body` records. */
    group<T>(title: string, body: () => T | PromiseLike<T>): Promise<T>;
    /** Ends the test as skipped, unless a gate has already failed. */
    skip(reason: string): never;
    log(...values: unknown[]): void;
    /** Aborts when the attempt runs out of time or budget. */
    readonly signal: AbortSignal;
    readonly model: string | undefined;
    readonly reasoningEffort: string | undefined;
    readonly flags: Readonly<Record<string, unknown>>;
    /** The attempt's sandbox, made on first use. Needs `--allow sandbox`. */
    readonly sandbox: Sandbox;
  }

  /** What a matcher is given: a sandbox file is scored by its text. */
  export type Scored<T> = unknown extends T ? Untyped : T extends SandboxFile ? string : T;

  export interface SendOptions {
    /** Asks for structured output, which fills `data`: a JSON Schema, or a schema that converts to one, as zod's do. */
    schema?: object;
  }

  export interface SessionHandle extends Scope {
    send(text: string, options?: SendOptions): Promise<TurnHandle>;
    /** Sends a file, whose path is relative to the project. */
    sendFile(path: string, text?: string, options?: SendOptions): Promise<TurnHandle>;
    /** Returns the pending input request that matches, and throws unless there is exactly one. */
    requireInputRequest(filter?: InputRequestFilter): InputRequest;
    /** Answers pending input requests. Strings answer them in order. */
    respond(...answers: Answer[]): Promise<TurnHandle>;
    /** Chooses the same option for every pending input request. */
    respondAll(optionId: string): Promise<TurnHandle>;
    /** The last assistant message of the latest turn, or "". */
    readonly reply: string;
    readonly sessionId: string | undefined;
    readonly usage: Usage;
  }

  export interface TurnHandle extends Scope {
    readonly status: TurnStatus;
    /** The last assistant message, or "". */
    readonly message: string;
    /** Structured output. */
    readonly data: unknown;
    readonly usage: Usage | undefined;
    /** Throws if the turn failed. */
    expectOk(): this;
    outputEquals(expected: unknown): AssertionHandle;
    outputMatches(schema: Schema | RegExp): AssertionHandle;
  }

  /** Assertions on a session or on one turn. They are gates, scored when the test ends. */
  export interface Scope {
    readonly events: StreamEvent[];
    readonly toolCalls: ToolCall[];
    readonly judge: Judge;
    /** There is a turn, none failed, and the last one completed. */
    succeeded(): AssertionHandle;
    /** The agent is waiting for input. Scored now. */
    parked(): AssertionHandle;
    messageIncludes(pattern: string | RegExp): AssertionHandle;
    calledTool(name: string, match?: ToolMatch): AssertionHandle;
    notCalledTool(name: string, match?: Omit<ToolMatch, "count">): AssertionHandle;
    /** The tools were called in this order, with any others between. */
    toolOrder(names: readonly string[]): AssertionHandle;
    usedNoTools(): AssertionHandle;
    maxToolCalls(limit: number): AssertionHandle;
    loadedSkill(skill: string): AssertionHandle;
    /** No tool or subagent call failed. */
    noFailedActions(): AssertionHandle;
    calledSubagent(name: string, match?: SubagentMatch): AssertionHandle;
    event(type: EventType, match?: { count?: number }): AssertionHandle;
    notEvent(type: EventType): AssertionHandle;
    eventOrder(types: readonly EventType[]): AssertionHandle;
    eventsSatisfy(predicate: (events: StreamEvent[]) => unknown, label?: string): AssertionHandle;
    eventsSatisfy(label: string, predicate: (events: StreamEvent[]) => unknown): AssertionHandle;
    /** Input plus output tokens. */
    maxTokens(limit: number): AssertionHandle;
    maxCost(usd: number): AssertionHandle;
    /** The agent's time, as the host measured it. */
    maxDuration(milliseconds: number): AssertionHandle;
  }

  /** A recorded assertion. */
  export interface AssertionHandle {
    /** Missing it fails the attempt. The threshold stays as it was, or else is 0.5. */
    gate(threshold?: number): this;
    /** Missing it fails the attempt only under `--strict`. */
    soft(threshold?: number): this;
    /** Sets the threshold, and makes the assertion soft unless `gate` was called. */
    atLeast(threshold: number): this;
  }

  export interface JudgeOptions {
    /** What to grade. By default, a turn's message or a session's whole conversation. */
    on?: string | SandboxFile;
    /** A judge that the operator has marked as selectable. */
    model?: string;
  }

  export type Criterion = string | { criterion: string; weight?: number };

  export interface JudgeMethods {
    /** Is the criterion met? */
    closedQA(criterion: string, options?: JudgeOptions): AssertionHandle;
    /** Do the facts agree with the expected answer? */
    factuality(expected: string, options?: JudgeOptions): AssertionHandle;
    /** Is it a faithful summary of the source? */
    summarizes(source: string, options?: JudgeOptions): AssertionHandle;
    /** The weighted share of criteria that are met. */
    rubric(criteria: readonly Criterion[], options?: JudgeOptions): AssertionHandle;
  }

  /** Grading by a model. These assertions are soft and have no threshold until given one. */
  export interface Judge extends JudgeMethods {
    readonly autoevals: JudgeMethods;
  }
}
