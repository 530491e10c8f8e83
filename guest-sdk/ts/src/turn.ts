import type { Schema, TurnHandle, TurnStatus, Usage } from "wasmeval";
import { check, TurnData, type Handle } from "./assertions";
import { noteReply } from "./matcher";
import { equals, matches } from "./modules/expect";
import { native } from "./native";
import { Scope } from "./scope";

export interface TurnReply {
  turn: number;
  status: TurnStatus;
  message?: string;
  failure?: string;
}

export class Turn extends Scope implements TurnHandle {
  declare readonly status: TurnStatus;
  declare readonly message: string;
  #session: number;
  #reply: TurnReply;
  #fetched: Record<string, unknown> | undefined;

  constructor(session: number, reply: TurnReply) {
    super(session, reply.turn);
    this.#session = session;
    this.#reply = reply;
    this.status = reply.status;
    this.message = reply.message ?? "";
    noteReply(this.message, session, reply.turn);
  }

  /** A turn never changes, so each field is fetched once. */
  protected override read<T>(field: string): T | undefined {
    const fetched = (this.#fetched ??= {});
    if (!(field in fetched)) fetched[field] = super.read(field);
    return fetched[field] as T | undefined;
  }

  get data(): unknown {
    return this.read("data");
  }

  get usage(): Usage | undefined {
    return this.read("usage");
  }

  expectOk(): this {
    if (this.status === "failed") throw new Error(`the turn failed: ${this.#reply.failure || "the agent gave no reason"}`);
    return this;
  }

  #output(): TurnData {
    return new TurnData(this.#session, this.#reply.turn, () => this.data);
  }

  outputEquals(expected: unknown): Handle {
    return check(this.#output(), equals(expected), native.site());
  }

  outputMatches(schema: Schema | RegExp): Handle {
    return check(this.#output(), matches(schema), native.site());
  }
}
