import type { EventType, Judge, Scope as Public, StreamEvent, SubagentMatch, ToolCall, ToolMatch } from "wasmeval";
import { recordScoped, type Handle } from "./assertions";
import { call, members } from "./host";
import { createJudge } from "./judge";
import { native, type Site } from "./native";
import { callable, finite, list, text } from "./validate";
import { encodeFields, encodePattern, textPattern } from "./values";

type EventsPredicate = (events: StreamEvent[]) => unknown;

/** What sessions and turns have in common. Each assertion calls `site` itself, to learn its caller. */
export class Scope implements Public {
  #session: number;
  #turn: number | undefined;

  constructor(session: number, turn: number | undefined) {
    this.#session = session;
    this.#turn = turn;
  }

  protected read<T>(field: string): T | undefined {
    return call<{ value?: T }>("send", { op: "read", session: this.#session, turn: this.#turn, field }).value;
  }

  #assert(assertion: string, site: Site, fields?: object): Handle {
    const session = this.#session === 0 ? "" : ',"session":' + this.#session;
    const turn = this.#turn === undefined ? "" : ',"turn":' + this.#turn;
    return recordScoped(assertion, session + turn + (fields ? members(fields) : ""), site);
  }

  #named(assertion: string, site: Site, name: string, match?: object): Handle {
    return this.#assert(assertion, site, {
      name: text(name, `the name in ${assertion}`),
      match: encodeFields(match, `the match in ${assertion}`),
    });
  }

  #atMost(assertion: string, site: Site, limit: number): Handle {
    return this.#assert(assertion, site, { limit: finite(limit, `the argument of ${assertion}`) });
  }

  #inOrder(assertion: string, site: Site, names: readonly string[]): Handle {
    return this.#assert(assertion, site, { names: list(names, `the argument of ${assertion}`).map((name) => text(name, "a name")) });
  }

  get events(): StreamEvent[] {
    return this.read("events") ?? [];
  }

  get toolCalls(): ToolCall[] {
    return this.read("toolCalls") ?? [];
  }

  get judge(): Judge {
    return createJudge(this.#session, this.#turn);
  }

  succeeded(): Handle {
    return this.#assert("succeeded", native.site());
  }

  parked(): Handle {
    return this.#assert("parked", native.site());
  }

  messageIncludes(pattern: string | RegExp): Handle {
    return this.#assert("messageIncludes", native.site(), { pattern: textPattern(pattern, "the argument of messageIncludes") });
  }

  calledTool(name: string, match?: ToolMatch): Handle {
    return this.#named("calledTool", native.site(), name, match);
  }

  notCalledTool(name: string, match?: ToolMatch): Handle {
    return this.#named("notCalledTool", native.site(), name, match);
  }

  toolOrder(names: readonly string[]): Handle {
    return this.#inOrder("toolOrder", native.site(), names);
  }

  usedNoTools(): Handle {
    return this.#assert("usedNoTools", native.site());
  }

  maxToolCalls(limit: number): Handle {
    return this.#atMost("maxToolCalls", native.site(), limit);
  }

  loadedSkill(skill: string): Handle {
    return this.#named("loadedSkill", native.site(), skill);
  }

  noFailedActions(): Handle {
    return this.#assert("noFailedActions", native.site());
  }

  calledSubagent(name: string, match?: SubagentMatch): Handle {
    return this.#named("calledSubagent", native.site(), name, match);
  }

  event(type: EventType, match?: { count?: number }): Handle {
    return this.#named("event", native.site(), type, match);
  }

  notEvent(type: EventType): Handle {
    return this.#named("notEvent", native.site(), type);
  }

  eventOrder(types: readonly EventType[]): Handle {
    return this.#inOrder("eventOrder", native.site(), types);
  }

  eventsSatisfy(first: EventsPredicate | string, second?: EventsPredicate | string): Handle {
    const [predicate, label = "predicate"] = typeof first === "string" ? [second, first] : [first, second];
    return this.#assert("eventsSatisfy", native.site(), {
      pattern: encodePattern(callable(predicate, "the predicate of eventsSatisfy")),
      name: text(label, "the label of eventsSatisfy"),
    });
  }

  maxTokens(limit: number): Handle {
    return this.#atMost("maxTokens", native.site(), limit);
  }

  maxCost(usd: number): Handle {
    return this.#atMost("maxCost", native.site(), usd);
  }

  maxDuration(milliseconds: number): Handle {
    return this.#atMost("maxDuration", native.site(), milliseconds);
  }
}
