// The JSON that the Go side sends.

export interface Counts {
  passed: number;
  failed: number;
  errored: number;
  skipped: number;
  unrun: number;
}

export interface Estimate {
  value: number;
  interval: { low: number; high: number } | null;
}

export interface Usage {
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens?: number;
  cacheWriteTokens?: number;
  reasoningTokens?: number;
  costUSD?: number;
  costEstimated?: boolean;
}

export interface Group {
  evals: number;
  counts: Counts;
  passRate: Estimate | null;
  meanScore: Estimate | null;
}

export type Percentiles = Record<"mean" | "p50" | "p90" | "p95" | "p99" | "max", number>;

export interface AgentSummary extends Group {
  name: string;
  softMisses: number;
  errors: Record<string, number>;
  repeats: { k: number; passAtK: Estimate | null; passHatK: Estimate | null; tooFew: number }[];
  flaky: { id: string; passed: number; failed: number }[];
  tags: (Group & { tag: string })[];
  metrics: { name: string; count: number; missed: number; meanScore: Estimate | null }[];
  usage: Usage | null;
  judgeUsage: Usage | null;
  latencyMs: Percentiles | null;
  attemptTokens: Percentiles | null;
  attemptCostUSD: Percentiles | null;
}

export interface Summary {
  counts: Counts;
  softMisses: number;
  cut: number;
  biased: boolean;
  agents: AgentSummary[];
}

export interface Subject {
  name: string;
  model?: string;
}

export interface Header {
  started: string;
  pack: { name: string; version?: string; digest: string };
  agents: Subject[];
  agentPerEval?: boolean;
  judges?: Subject[];
  experiment?: string;
  runs: number;
  seed: string;
  strict?: boolean;
  earlyExit?: boolean;
  limits: Record<string, number | undefined>;
  shard?: { index: number; count: number };
  evals: number;
  planned: number;
}

export interface ListedRun {
  key: string;
  header?: Header;
  problem?: string;
}

export interface Status {
  state: string;
  reason?: string;
  elapsedMs: number;
}

export interface State {
  started: string;
  status: Status;
  /** Null while there is more of the journal to read. */
  summary: Summary | null;
  problem?: string;
  slots: number[];
  marks: number[];
  scores: number[];
}

export interface RowGroup {
  rows: number;
  description: string;
  tags: string[];
}

export interface Layout {
  header: Header;
  ids: string[];
  groups: RowGroup[];
}

export interface Preview {
  slot: number;
  prompt: string;
  reply: string;
  reason: string;
  durationMs: number;
}

export interface Fault {
  code: string;
  message: string;
  hint?: string;
  stack?: string;
}

export interface Assertion {
  name: string;
  severity: string;
  threshold?: number;
  score: number;
  passed: boolean;
  expected?: string;
  actual?: string;
  detail?: string;
  group?: string;
  loc?: string;
  own?: boolean;
}

export interface Attachment {
  filename?: string;
  mimeType: string;
  dataBase64: string;
}

export interface TurnEvent {
  type: string;
  role?: string;
  text?: string;
  callId?: string;
  name?: string;
  input?: unknown;
  output?: unknown;
  status?: string;
  remoteUrl?: string;
  request?: { prompt?: string; action?: string; input?: unknown; options?: { id: string; label?: string }[] };
  reason?: string;
  message?: string;
  files?: Attachment[];
}

export interface Turn {
  events: TurnEvent[];
  status: string;
  data?: unknown;
  usage?: Usage;
}

export interface Effect {
  kind: string;
  session?: number;
  input?: { text: string; files?: Attachment[]; responses?: { optionId?: string; text?: string }[] };
  turn?: Turn;
  request?: unknown;
  reply?: unknown;
  error?: Fault;
  durationMs: number;
}

export interface Change {
  path: string;
  kind: string;
  omitted?: string;
}

export interface Attempt {
  id: string;
  agent: string;
  attempt: number;
  outcome: string;
  fuel: number;
  assertions: Assertion[];
  error?: Fault;
  skipReason?: string;
  memoryBytes?: number;
  usage?: Usage;
  judgeUsage?: Usage;
  durationMs: number;
  model?: string;
  metadata?: unknown;
  loc?: string;
  evidence: { effects?: Effect[]; log?: string; diff?: Change[] };
}

export interface Detail {
  preview: Preview;
  attempt: Attempt;
  patches: string[];
  hostCalls: number;
}

/** Where runs come from: the server, or the page itself. A slot is an attempt's place in the grid. */
export interface Backend {
  live: boolean;
  runs(): Promise<ListedRun[]>;
  layout(run: string): Promise<Layout>;
  summary(run: string): Promise<State>;
  state(run: string, after: number): Promise<State>;
  previews(run: string, slots: number[]): Promise<Preview[]>;
  attempt(run: string, slot: number): Promise<Detail>;
  source(run: string, path: string): Promise<string | null>;
  search(run: string, query: string, signal: AbortSignal): Promise<number[]>;
}
