// What a node: agent gets from "wasmeval/adapter" or "niceeval/adapter".
import type { Attachment, InputRequest, StreamEvent, TurnStatus, Usage } from "wasmeval";

export type { InputRequest, StreamEvent, Usage };

export interface Turn {
  events: StreamEvent[];
  status: TurnStatus;
  data?: unknown;
  usage?: Usage;
  sessionId?: string;
  toolObservability?: boolean;
}

export interface TurnInput {
  text: string;
  files?: Attachment[];
  responses?: { requestId: string; optionId?: string; text?: string }[];
  /** A JSON Schema that asks for structured output in the turn's `data`. */
  schema?: unknown;
}

export interface AgentSession {
  /** The first non-empty value given to `capture`. */
  readonly id: string | undefined;
  readonly state: Record<string, unknown>;
  capture(id: string | null | undefined): void;
  history<T>(): { get(): T[]; commit(messages: readonly T[]): void };
  hold(value: unknown): void;
  /** Returns what was held, once. */
  take<T>(): T | undefined;
}

export interface AgentContext {
  /** Aborts when the attempt times out or is cancelled. */
  signal: AbortSignal;
  model?: string;
  reasoningEffort?: string;
  system?: string;
  flags: Record<string, unknown>;
  params: Record<string, unknown>;
  session: AgentSession;
  sandbox: never;
  log(message: string): void;
}

export interface Agent {
  name: string;
  /** Declares that turns show every tool call. */
  toolObservability?: boolean;
  capabilities?: { toolObservability?: boolean };
  send(input: TurnInput, ctx: AgentContext): Turn | Promise<Turn>;
  /** Runs before a session's first turn, and may return a cleanup. */
  setup?(sandbox: never, ctx: AgentContext): unknown;
  teardown?(sandbox: never, ctx: AgentContext): unknown;
}

export function defineAgent(agent: Agent): Agent {
  if (!agent.name || typeof agent.send !== "function") throw new TypeError("defineAgent needs a name and a send function");
  return agent;
}

export function defineSandboxAgent(): never {
  throw new Error("a node: agent has no sandbox; use defineAgent, or --agent claude-code or codex");
}

export function uiMessageStreamAgent(): never {
  throw new Error("use --agent ai-sdk:URL in place of uiMessageStreamAgent");
}

const says = (text: string | null | undefined): StreamEvent[] => (text ? [{ type: "message", role: "assistant", text }] : []);
const thinks = (text: string | null | undefined): StreamEvent[] => (text ? [{ type: "thinking", text }] : []);

function calls(callId: string, name: string, json: string): StreamEvent {
  try {
    return { type: "action.called", callId, name, input: JSON.parse(json || "{}") };
  } catch {
    return { type: "action.called", callId, name, input: json };
  }
}

function usageOf(input?: number, outputTokens?: number, cacheReadTokens = 0, reasoningTokens = 0, cacheWriteTokens = 0): Usage | undefined {
  if (input === undefined || outputTokens === undefined) return undefined;
  return { inputTokens: input - cacheReadTokens - cacheWriteTokens, outputTokens, cacheReadTokens, cacheWriteTokens, reasoningTokens };
}

function turnOf(events: StreamEvent[], usage: Usage | undefined, problem: string | false | undefined): Turn {
  if (problem) return { status: "failed", events: [...events, { type: "error", message: problem }], usage, toolObservability: true };
  const waiting = events.some((event) => event.type === "input.requested");
  return { status: waiting ? "waiting" : "completed", events, usage, toolObservability: true };
}

function unfinished(reason: string | null | undefined): string | false {
  return /^(length|max_output_tokens|content[-_]filter|error)$/.test(reason ?? "") && `the reply is incomplete: ${reason}`;
}

interface ChatCompletion {
  choices: {
    finish_reason?: string | null;
    message: { content?: string | null; refusal?: string | null; tool_calls?: { id: string; function?: { name: string; arguments: string } }[] };
  }[];
  usage?: {
    prompt_tokens: number;
    completion_tokens: number;
    prompt_tokens_details?: { cached_tokens?: number };
    completion_tokens_details?: { reasoning_tokens?: number };
  };
}

/** Maps a Chat Completions response. Its tool calls have no results. */
export function fromChatCompletion({ choices: [choice], usage }: ChatCompletion): Turn {
  if (!choice) throw new Error("the completion has no choices");
  const { content, refusal, tool_calls: toolCalls } = choice.message;
  return turnOf(
    [...says(content ?? refusal), ...(toolCalls ?? []).map((call) => calls(call.id, call.function?.name ?? "unknown", call.function?.arguments ?? ""))],
    usageOf(usage?.prompt_tokens, usage?.completion_tokens, usage?.prompt_tokens_details?.cached_tokens, usage?.completion_tokens_details?.reasoning_tokens),
    refusal ? "the model refused" : unfinished(choice.finish_reason),
  );
}

interface ResponsesResponse {
  output: { type: string; id?: string; call_id?: string; name?: string; arguments?: unknown; content?: { text?: string; refusal?: string }[]; summary?: { text: string }[] }[];
  error?: { message: string } | null;
  incomplete_details?: { reason?: string } | null;
  usage?: { input_tokens: number; output_tokens: number; input_tokens_details?: { cached_tokens?: number }; output_tokens_details?: { reasoning_tokens?: number } };
}

/** Maps a Responses API response. Its tool calls have no results. */
export function fromResponses({ output, usage, error, incomplete_details: incomplete }: ResponsesResponse): Turn {
  const events = output.flatMap((item) => {
    if (item.type === "message") return (item.content ?? []).flatMap((part) => says(part.text ?? part.refusal));
    if (item.type === "reasoning") return (item.summary ?? []).flatMap((part) => thinks(part.text));
    if (!item.type.endsWith("_call")) return [];
    return [calls(item.call_id ?? item.id ?? "", item.name ?? item.type.replace(/_call$/, ""), typeof item.arguments === "string" ? item.arguments : "")];
  });
  return turnOf(
    events,
    usageOf(usage?.input_tokens, usage?.output_tokens, usage?.input_tokens_details?.cached_tokens, usage?.output_tokens_details?.reasoning_tokens),
    error?.message ?? unfinished(incomplete?.reason),
  );
}

interface ModelPart {
  type: string;
  text?: string;
  toolCallId?: string;
  toolName?: string;
  approvalId?: string;
  input?: unknown;
  output?: { type: string; value?: unknown };
}

interface AiSdkResult {
  finishReason?: string;
  response: { messages: { role: string; content: string | ModelPart[] }[] };
  totalUsage?: {
    inputTokens?: number;
    outputTokens?: number;
    inputTokenDetails?: { cacheReadTokens?: number; cacheWriteTokens?: number };
    outputTokenDetails?: { reasoningTokens?: number };
  };
}

function partsOf({ response }: AiSdkResult): ModelPart[] {
  const parts = response.messages.flatMap(({ content }): ModelPart[] => (typeof content === "string" ? [{ type: "text", text: content }] : content));
  // A request for approval names its call only by id.
  const callOf = ({ toolCallId }: ModelPart) => parts.find((part) => part.type === "tool-call" && part.toolCallId === toolCallId);
  return parts.map((part) => (isApprovalRequest(part) ? { ...callOf(part), ...part } : part));
}

const isApprovalRequest = (part: ModelPart): boolean => part.type === "tool-approval-request";

/** Maps the result of the AI SDK's `generateText`. */
export function fromAiSdk(result: AiSdkResult): Turn {
  const { totalUsage: usage, finishReason } = result;
  const events = partsOf(result).flatMap(({ type, text, toolCallId: callId = "", toolName: name = "", approvalId, input, output }): StreamEvent[] => {
    switch (type) {
      case "text":
        return says(text);
      case "reasoning":
        return thinks(text);
      case "tool-call":
        return [{ type: "action.called", callId, name, input }];
      case "tool-result": {
        const status = output?.type === "execution-denied" ? "rejected" : output?.type.startsWith("error") ? "failed" : "completed";
        return [{ type: "action.result", callId, output: output?.value, status }];
      }
      case "tool-approval-request": {
        const options = [{ id: "approve", label: "Approve" }, { id: "deny", label: "Deny" }];
        return [{ type: "input.requested", request: { id: approvalId, prompt: `Approve ${name}?`, action: name, input, options } }];
      }
      default:
        return [];
    }
  });
  const cache = usage?.inputTokenDetails;
  return turnOf(
    events,
    usageOf(usage?.inputTokens, usage?.outputTokens, cache?.cacheReadTokens, usage?.outputTokenDetails?.reasoningTokens, cache?.cacheWriteTokens),
    events.length === 0 ? "the model returned nothing" : unfinished(finishReason),
  );
}

export interface AiSdkAgentOptions<Message, Result> {
  name?: string;
  /** Calls `generateText` with the conversation so far. */
  generate(ctx: AgentContext & { messages: Message[] }): Promise<Result>;
  /** Picks the turn's structured output. */
  data?(result: Result): unknown;
}

/** An agent around `generateText` that keeps the history and relays approvals. */
export function aiSdkAgent<Message, Result extends AiSdkResult = AiSdkResult>(options: AiSdkAgentOptions<Message, Result>): Agent {
  return defineAgent({
    name: options.name ?? "ai-sdk",
    async send({ text, files = [], responses = [] }, ctx) {
      const history = ctx.session.history<unknown>();
      const messages = history.get();
      const asked = ctx.session.take<ModelPart[]>() ?? [];
      // Moving on without an answer denies the calls, which the SDK does not do by itself.
      const dropped = responses.length > 0 ? [] : asked.map(({ toolCallId, toolName }) => ({ type: "tool-result", toolCallId, toolName, output: { type: "execution-denied" } }));
      const answers = asked.map(({ approvalId }) => {
        const response = responses.find(({ requestId }) => requestId === approvalId);
        return { type: "tool-approval-response", approvalId, approved: response?.optionId === "approve", reason: response?.text };
      });
      if (answers.length > 0) messages.push({ role: "tool", content: [...answers, ...dropped] });
      if (responses.length === 0) {
        const attached = files.map(({ dataBase64, mimeType, filename }) => ({ type: "file", data: dataBase64, mediaType: mimeType, filename }));
        messages.push({ role: "user", content: files.length > 0 ? [...attached, { type: "text", text }] : text });
      }
      const result = await options.generate({ ...ctx, messages: messages as Message[] });
      history.commit([...messages, ...result.response.messages]);
      ctx.session.hold(partsOf(result).filter(isApprovalRequest));
      const turn = fromAiSdk(result);
      turn.events.unshift(...dropped.map(({ toolCallId: callId = "" }): StreamEvent => ({ type: "action.result", callId, status: "rejected" })));
      return { ...turn, data: turn.status === "completed" ? options.data?.(result) : undefined };
    },
  });
}
