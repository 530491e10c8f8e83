import { defineEval, type EvalDefinition, type EvalOptions } from "wasmeval";

/** Exported arrays are numbered, so a scenario's name goes in its description. */
export function scenario(name: string, test: EvalDefinition["test"], options: EvalOptions = {}): EvalDefinition {
  return defineEval({ description: name, test, ...options });
}
