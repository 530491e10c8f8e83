// Serves a defineAgent file over JSON lines. Each reply carries its request's id.
import { register } from "node:module";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import type { Agent, AgentContext, AgentSession, Turn, TurnInput } from "./adapter.js";

interface Request extends TurnInput, Pick<AgentContext, "model" | "reasoningEffort" | "system"> {
  id: number;
  sessionId?: string;
  flags?: AgentContext["flags"];
  params?: AgentContext["params"];
  cancel?: number;
  close?: string;
}

// Standard output is the protocol's, so whatever the agent prints goes to standard error.
const writeReply = process.stdout.write.bind(process.stdout);
process.stdout.write = process.stderr.write.bind(process.stderr);
// One session's stray promise must not end the others.
process.on("unhandledRejection", (reason) => console.error("Unhandled rejection:", reason));

async function load(source: string): Promise<Agent> {
  const bundle = new URL("agent.mjs", import.meta.url).href;
  // The bundle's packages are found from where its source is.
  const hook = `export const resolve = (specifier, context, next) => next(specifier,
    context.parentURL === ${JSON.stringify(bundle)} ? { ...context, parentURL: ${JSON.stringify(pathToFileURL(source).href)} } : context)`;
  register(`data:text/javascript,${encodeURIComponent(hook)}`);
  const exported = (await import(bundle)) as Record<string, Partial<Agent> | undefined>;
  const agents = (exported.default ? [exported.default] : Object.values(exported)).filter((value) => typeof value?.send === "function");
  if (agents.length !== 1) {
    console.error(`${source} must have an agent as its default export: export default defineAgent({ name, send })`);
    process.exit(1);
  }
  return agents[0] as Agent;
}

function newSession(): AgentSession {
  let id: string | undefined;
  let history: unknown[] = [];
  let held: unknown;
  return {
    get id() {
      return id;
    },
    state: {},
    capture(value) {
      id ||= value || undefined;
    },
    history: <T>() => ({
      get: () => [...history] as T[],
      commit(messages: readonly T[]) {
        history = [...messages];
      },
    }),
    hold(value) {
      held = value;
    },
    take<T>() {
      const value = held as T | undefined;
      held = undefined;
      return value;
    },
  };
}

const noSandbox = new Proxy({}, {
  get() {
    throw new Error("a node: agent has no sandbox");
  },
}) as never;

const agent = await load(process.argv[2] ?? "");
const conversations = new Map<string, { session: AgentSession; close?: () => Promise<void> }>();
const running = new Map<number, AbortController>();
const closing = new Set<Promise<void>>();

async function send(request: Request, sessionId: string, signal: AbortSignal): Promise<Turn> {
  const known = conversations.get(sessionId);
  const conversation = known ?? { session: newSession() };
  const { text, files, responses, schema, model, reasoningEffort, system, flags = {}, params = {} } = request;
  const { session } = conversation;
  const context: AgentContext = { signal, model, reasoningEffort, system, flags, params, session, sandbox: noSandbox, log: console.error };
  if (!known) {
    conversations.set(sessionId, conversation);
    const cleanup = await agent.setup?.(noSandbox, context);
    conversation.close = async () => {
      if (typeof cleanup === "function") await cleanup();
      await agent.teardown?.(noSandbox, context);
    };
  }
  const turn = await agent.send({ text, files, responses, schema }, context);
  const declared = agent.toolObservability ?? agent.capabilities?.toolObservability;
  return { sessionId: session.id, toolObservability: declared, ...turn };
}

function answer(id: number, reply: object): void {
  const line = JSON.stringify({ ...reply, id });
  if (running.delete(id)) writeReply(`${line}\n`);
}

function describe(error: unknown): string {
  const lines = error instanceof Error ? (error.stack ?? error.message).split("\n") : [String(error)];
  return lines.filter((line) => !line.includes(import.meta.url) && !/^\s+at .*node:internal/.test(line)).join("\n") || "an empty exception";
}

function close(sessionId: string): void {
  const closed = conversations.get(sessionId)?.close?.().catch(console.error);
  conversations.delete(sessionId);
  if (closed) closing.add(closed);
  void closed?.then(() => closing.delete(closed));
}

for await (const line of createInterface({ input: process.stdin, crlfDelay: Infinity })) {
  const request = JSON.parse(line) as Request;
  if (request.close !== undefined) {
    close(request.close);
  } else if (request.cancel !== undefined) {
    running.get(request.cancel)?.abort();
    answer(request.cancel, { error: "cancelled" });
  } else {
    const controller = new AbortController();
    running.set(request.id, controller);
    const reply = request.sessionId === undefined ? Promise.resolve({}) : send(request, request.sessionId, controller.signal);
    reply.then((turn) => answer(request.id, turn)).catch((error: unknown) => answer(request.id, { error: describe(error) }));
  }
}
for (const sessionId of conversations.keys()) close(sessionId);
await Promise.all(closing);
process.exit(0);
