import type { Answer, InputRequest, InputRequestFilter, MatcherLike, Sandbox, SendOptions, TestContext, Usage } from "wasmeval";
import { afterRequires, check, requireValue, skip, type Handle } from "./assertions";
import { log } from "./environment";
import { runGroup } from "./groups";
import { members, signal, type Members } from "./host";
import { operate } from "./loop";
import { native, type AttemptInput, type Site } from "./native";
import { assetPath } from "./paths";
import { sandbox } from "./sandbox";
import { Scope } from "./scope";
import { Turn, type TurnReply } from "./turn";
import { callable, options, text, wrongType } from "./validate";
import { converse, encode, encodeFields } from "./values";

let attempt: AttemptInput;
let lastSession = 0;

export function beginAttempt(input: AttemptInput): void {
  attempt = input;
}

interface ConvertibleSchema {
  "~standard"?: { jsonSchema?: { output(options: { target: string }): object } };
}

function requestedSchema(given: SendOptions): object | undefined {
  const { schema } = options(given, "send", ["schema"]);
  const standard = (schema as ConvertibleSchema | undefined)?.["~standard"];
  if (standard?.jsonSchema) return standard.jsonSchema.output({ target: "draft-2020-12" });
  if (standard) throw new TypeError("this schema cannot describe itself as JSON Schema; convert it, or use zod 4.2 or later");
  return schema;
}

function prompt(message: string, given: SendOptions | undefined): Members {
  const schema = given === undefined ? "" : members({ schema: requestedSchema(given) });
  return ',"text":' + native.quote(text(message, "the text to send")) + schema;
}

function encodeAnswer(answer: Answer): unknown {
  if (typeof answer === "string") return answer;
  if (typeof answer?.request !== "object") throw wrongType("an answer", "a string or {request, optionId or text}", answer);
  const { request, ...choice } = options(answer, "an answer", ["request", "optionId", "text"]);
  return { requestId: request!.id, ...choice };
}

class Session extends Scope implements TestContext {
  #number: number;
  #reply = "";

  constructor(number: number) {
    super(number, undefined);
    this.#number = number;
  }

  #take(op: string, fields: Members, site: Site): Promise<Turn> {
    const request = this.#number === 0 ? fields : `,"session":${this.#number}${fields}`;
    return afterRequires(() =>
      operate("send", op, request, site, (reply: TurnReply) => {
        const turn = new Turn(this.#number, reply);
        this.#reply = turn.message;
        return turn;
      }),
    );
  }

  send(message: string, given?: SendOptions): Promise<Turn> {
    return this.#take("send", prompt(message, given), native.site());
  }

  sendFile(path: string, message = "", given?: SendOptions): Promise<Turn> {
    return this.#take("send", prompt(message, given) + members({ files: [assetPath(path)] }), native.site());
  }

  respond(...answers: Answer[]): Promise<Turn> {
    return this.#take("respond", members({ answers: answers.map(encodeAnswer) }), native.site());
  }

  respondAll(optionId: string): Promise<Turn> {
    return this.#take("respondAll", members({ optionId: text(optionId, "the argument of respondAll") }), native.site());
  }

  requireInputRequest(given?: InputRequestFilter): InputRequest {
    const filter = { ...encodeFields(given, "the filter"), input: given?.input && encode(given.input) };
    return converse<{ request: InputRequest }>("send", { op: "request", session: this.#number, filter }).request;
  }

  get reply(): string {
    return this.#reply;
  }

  get sessionId(): string | undefined {
    return this.read<string>("sessionId") || undefined;
  }

  get usage(): Usage {
    return this.read("usage") ?? { inputTokens: 0, outputTokens: 0, requests: 0 };
  }

  newSession(): TestContext {
    return createSession(++lastSession);
  }

  check(value: unknown, matcher: MatcherLike<never>): Handle {
    return check(value, matcher, native.site());
  }

  require<T>(value: T | PromiseLike<T>, matcher: MatcherLike<never>): Promise<T> {
    return requireValue(value, matcher, native.site());
  }

  group<T>(title: string, body: () => T | PromiseLike<T>): Promise<T> {
    return runGroup(text(title, "the title of a group"), callable(body, "the body of a group"));
  }

  skip(reason: string): never {
    return skip(reason);
  }

  log(...values: unknown[]): void {
    log(...values);
  }

  get signal(): AbortSignal {
    return signal();
  }

  get model(): string | undefined {
    return attempt.model;
  }

  get reasoningEffort(): string | undefined {
    return attempt.reasoningEffort;
  }

  get flags(): Record<string, unknown> {
    return (attempt.flags ??= {});
  }

  get sandbox(): Sandbox {
    return sandbox;
  }
}

const methods = [Scope.prototype, Session.prototype]
  .flatMap((prototype) => Object.entries(Object.getOwnPropertyDescriptors(prototype)))
  .filter(([name, { value }]) => typeof value === "function" && name !== "constructor");

/** A session's methods are bound, so that `test({ send, check })` works. */
function createSession(number: number): TestContext {
  const session = new Session(number);
  for (const [name, method] of methods) Object.defineProperty(session, name, { ...method, value: method.value.bind(session) });
  return session;
}

/** Every attempt starts from the snapshot, so one object serves them all. */
export const defaultSession = createSession(0);
