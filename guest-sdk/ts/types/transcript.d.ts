declare module "wasmeval" {
  export type TurnStatus = "completed" | "failed" | "waiting";
  export type CallStatus = "completed" | "failed" | "rejected" | "pending";

  export type StreamEvent =
    | { type: "message"; role: "assistant" | "user"; text: string; files?: Attachment[] }
    | { type: "action.called"; callId: string; name: string; input: unknown; tool?: string }
    | { type: "action.result"; callId: string; output?: unknown; status: "completed" | "failed" | "rejected" }
    | { type: "subagent.called"; callId: string; name: string; remoteUrl?: string }
    | { type: "subagent.completed"; callId: string; output?: unknown; status: "completed" | "failed" }
    | { type: "input.requested"; request: InputRequest }
    | { type: "thinking"; text: string }
    | { type: "compaction"; reason?: string }
    | { type: "error"; message: string };

  export type EventType = StreamEvent["type"];

  export interface Attachment {
    filename?: string;
    mimeType: string;
    dataBase64: string;
  }

  export interface ToolCall {
    callId: string;
    /** The canonical name, such as `shell`, or "unknown". */
    name: string;
    /** The agent's own name for the tool. */
    originalName: string;
    input: unknown;
    output?: unknown;
    status: CallStatus;
  }

  /** A value to equal, a RegExp, a predicate, or an object or array of these that may leave keys out. */
  export type Pattern =
    | string
    | number
    | boolean
    | null
    | undefined
    | RegExp
    | ((value: Untyped) => unknown)
    | readonly Pattern[]
    | { readonly [key: string]: Pattern };

  /** JSON from an agent or a file, whose shape only the author knows. */
  // oxlint-disable-next-line typescript/no-explicit-any
  export type Untyped = any;

  export interface ToolMatch {
    input?: { readonly [key: string]: Pattern };
    /** Exactly this many calls; by default, at least one. */
    count?: number;
    status?: CallStatus;
  }

  export interface SubagentMatch {
    remoteUrl?: string | RegExp;
    count?: number;
    status?: CallStatus;
  }

  export interface Usage {
    inputTokens: number;
    outputTokens: number;
    cacheReadTokens?: number;
    cacheWriteTokens?: number;
    reasoningTokens?: number;
    requests?: number;
    costUSD?: number;
    /** The cost comes from a price table, not from the agent. */
    costEstimated?: boolean;
  }

  export interface InputRequest {
    id?: string;
    prompt?: string;
    display?: string;
    action?: string;
    input?: unknown;
    options?: { id: string; label?: string }[];
  }

  export interface InputRequestFilter {
    id?: string | RegExp;
    prompt?: string | RegExp;
    display?: string | RegExp;
    action?: string | RegExp;
    /** All of these are offered. */
    optionIds?: readonly string[];
    /** Each key is deeply equal. */
    input?: Record<string, unknown>;
  }

  export type Answer = string | { request: InputRequest; optionId?: string; text?: string };
}
