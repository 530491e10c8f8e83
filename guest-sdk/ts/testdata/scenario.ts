// Each scenario is an eval whose metadata says what its record must be.

import { defineEval, type EvalOptions, type TestContext } from "niceeval";
import { equals } from "niceeval/expect";

type Test = (t: TestContext) => unknown;

/** `assertions` lists some fields of each; null is absent. A loc of "here" is a line that ends with that comment. */
interface Expected {
  assertions?: object[];
  code?: string;
  /** Part of the error's message or hint. */
  error?: string;
  /** The top frame of the error's stack is a line that ends with the comment "here". */
  located?: boolean;
}

function scenario(outcome: string) {
  return (description: string, test: Test, expected: Expected = {}, options: EvalOptions = {}) =>
    defineEval({ ...options, description, metadata: { outcome, code: "guest", ...expected }, test });
}

export const passes = scenario("passed");
export const fails = scenario("failed");
export const skips = scenario("skipped");

export function errs(description: string, error: string, test: Test, expected: Expected = {}, options: EvalOptions = {}) {
  return scenario("errored")(description, test, { ...expected, error }, options);
}

export function gives(description: string, expected: unknown, compute: Test) {
  return passes(description, async (t) => t.check(await compute(t), equals(expected)));
}

export const scores = (...values: number[]): Expected => ({ assertions: values.map((score) => ({ score })) });
export const sleep = (milliseconds: number) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** A prompt that makes the test's agent reply with this turn. */
export const turn = (events: object[], rest: object = {}) => JSON.stringify({ events, status: "completed", toolObservability: true, ...rest });
export const says = (text: string) => ({ type: "message", role: "assistant", text });
export const calls = (name: string, input: object) => ({ type: "action.called", callId: name, name, input });
export const asks = (id: string) => ({ type: "input.requested", request: { id, prompt: `May I ${id}?`, options: [{ id: "yes" }, { id: "no" }] } });
