import { faultBox, labelled } from "./assertions.ts";
import { type Child, h, some, text } from "./dom.ts";
import { bytes, decimal, duration, json, plural, tokens } from "./format.ts";
import type { Attachment, Effect, Turn, TurnEvent } from "./types.ts";
import { chip } from "./widgets.ts";

const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const RESULTS: Record<string, string | undefined> = { "action.called": "action.result", "subagent.called": "subagent.completed" };
const GIST_LETTERS = 200;

/** Requests and replies are whatever JSON the run folder holds. */
function fields(value: unknown): Record<string, unknown> {
  return typeof value === "object" && value !== null ? (value as Record<string, unknown>) : {};
}

const gist = (value: unknown): string =>
  (typeof value === "string" ? value : (JSON.stringify(value) ?? "")).slice(0, GIST_LETTERS);
const code = (label: string, value: unknown): Child => labelled(label, text("mono box", json(value)));

function attachments(files: Attachment[] = []): Child {
  return some(files, 20, ({ filename, mimeType, dataBase64 }) =>
    IMAGE_TYPES.includes(mimeType)
      ? h("img", { src: `data:${mimeType};base64,${dataBase64}`, alt: filename ?? "Attached image" })
      : chip(`${filename ?? "file"} · ${mimeType} · ${bytes(Math.floor(dataBase64.length * 0.75))}`),
  );
}

function bubble(from: "user" | "assistant", ...content: Child[]): HTMLElement {
  return h("div", `bubble ${from}`, h("small", "", from === "user" ? "User" : "Agent"), content);
}

function step(kind: string, title: Child, summary: string, status: Child, ...body: Child[]): HTMLElement {
  const line = h("summary", "line", h("small", "kind", kind), h("b", "clip", title), h("code", "clip muted", summary), status);
  return h("details", "step", line, body);
}

function call(event: TurnEvent, result: TurnEvent | undefined): Child {
  const status = result ? (result.status ?? "completed") : "pending";
  return step(
    event.type.startsWith("action") ? "Tool" : "Subagent",
    event.name ?? event.callId,
    gist(event.input ?? event.remoteUrl),
    chip(status, status === "completed" ? "passed" : status === "pending" ? "" : "failed"),
    code("Input", event.input),
    code("Address", event.remoteUrl),
    code("Output", result?.output),
  );
}

function turnEvent(event: TurnEvent, results: Map<TurnEvent, TurnEvent>, paired: Set<TurnEvent>): Child {
  switch (event.type) {
    case "message":
      return bubble(event.role === "user" ? "user" : "assistant", text("", event.text), attachments(event.files));
    case "thinking":
      return step("Thinking", "", gist(event.text), null, text("muted", event.text));
    case "action.called":
    case "subagent.called":
      return call(event, results.get(event));
    case "action.result":
    case "subagent.completed":
      return !paired.has(event) && call(event, event);
    case "input.requested": {
      const { prompt, action, input, options = [] } = event.request ?? {};
      const choices = some(options, 20, ({ id, label }) => chip(label ?? id));
      return h(
        "div",
        "bubble asks",
        h("small", "", "Agent asks"),
        text("", prompt ?? action),
        code("Input", input),
        h("div", "switches", choices),
      );
    }
    case "compaction":
      return h("div", "divider", `History compacted${event.reason ? `: ${event.reason}` : ""}`);
    case "error":
      return faultBox({ code: "error", message: event.message ?? "" });
    default:
      return step("Event", event.type, "", null, code("Fields", event));
  }
}

/** Pairs each call with its result, which may come in a later turn of its session. */
function pairCalls(effects: Effect[]): Map<TurnEvent, TurnEvent> {
  const [waiting, results] = [new Map<string, TurnEvent>(), new Map<TurnEvent, TurnEvent>()];
  for (const { session = 0, turn } of effects) {
    for (const event of turn?.events ?? []) {
      const key = `${session} ${RESULTS[event.type] ?? event.type} ${event.callId}`;
      const called = waiting.get(key);
      if (RESULTS[event.type]) waiting.set(key, event);
      else if (called && waiting.delete(key)) results.set(called, event);
    }
  }
  return results;
}

function turnFooter({ status, usage, data }: Turn, durationMs: number): Child {
  const facts = [duration(durationMs), usage && plural(tokens(usage), "token")].filter(Boolean).join(" · ");
  return [
    code("Data", data),
    h("small", "turn-footer", status !== "completed" && chip(status, status === "waiting" ? "soft" : "failed"), facts),
  ];
}

function sandboxStep({ request, reply, error }: Effect): Child {
  const { op, command, args, script, path, asset, files } = fields(request);
  // The host's own look at the end is shown as the files changed.
  if (op === "changes" && !error) return null;
  const written = Array.isArray(files) ? files.map((file) => fields(file).path) : [];
  const { stdout, stderr, exitCode, timedOut } = fields(reply);
  const line = [command, args, script, path, asset, written]
    .flat()
    .filter((part) => typeof part === "string")
    .join(" ");
  const ran = typeof exitCode === "number";
  return step(
    "Sandbox",
    gist(op),
    gist(line),
    error
      ? chip("error", "errored")
      : ran && chip(timedOut ? "timed out" : `exit ${exitCode}`, exitCode === 0 ? "passed" : "failed"),
    ran
      ? [code("Command", line), code("Output", stdout), code("Errors", stderr)]
      : [code("Request", request), code("Reply", reply)],
    error && faultBox(error),
  );
}

export function transcript(all: Effect[]): Child {
  const effects = all.filter(({ kind }) => kind !== "judge");
  const results = pairCalls(effects);
  const paired = new Set(results.values());
  const severalSessions = effects.some(({ session }) => session);
  const draw = (effect: Effect): Child => {
    if (effect.kind !== "send") return sandboxStep(effect);
    const { input, turn, error, session = 0 } = effect;
    // An agent may begin its turn by repeating what it was sent.
    const events = turn?.events.filter((event, i) => !(i === 0 && event.role === "user" && event.text === input?.text)) ?? [];
    return [
      severalSessions && h("div", "divider", `Session ${session}`),
      input &&
        bubble(
          "user",
          text("", input.text),
          attachments(input.files),
          input.responses?.map((answer) => chip(answer.optionId ?? answer.text)),
        ),
      some(events, 200, (event) => turnEvent(event, results, paired)),
      turn && turnFooter(turn, effect.durationMs),
      error && faultBox(error),
    ];
  };
  return effects.length > 0 && h("div", "transcript", some(effects, 50, draw));
}

export function judgements(all: Effect[]): Child {
  const draw = ({ request, reply, error }: Effect): Child => {
    const { method, reference, criteria, material, input } = fields(request);
    const { score, choice, reasons, model } = fields(reply);
    const rubric = Array.isArray(criteria) ? criteria.map((line) => `• ${json(fields(line).criterion)}`).join("\n") : undefined;
    return h(
      "div",
      "assertion",
      h(
        "div",
        "line",
        h("code", "", gist(method)),
        choice !== undefined && chip(gist(choice)),
        typeof score === "number" && h("span", "score", decimal(score)),
        h("small", "clip loc", gist(model)),
      ),
      labelled("Against", text("", rubric ?? json(reference))),
      labelled("Reasons", text("", json(reasons))),
      error && faultBox(error),
      h("details", "graded", h("summary", "muted", "What was graded"), code("Question", input), code("Answer", material)),
    );
  };
  const effects = all.filter(({ kind }) => kind === "judge");
  return effects.length > 0 && h("div", "framed", some(effects, 50, draw));
}
