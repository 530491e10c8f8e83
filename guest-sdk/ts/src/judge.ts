import type { Criterion, Judge as Public, JudgeOptions } from "wasmeval";
import { recordJudged, type Handle } from "./assertions";
import { members } from "./host";
import { native, type Site } from "./native";
import { finite, list, options, text } from "./validate";
import { encode, FileReference } from "./values";

export function createJudge(session: number, turn: number | undefined): Public {
  function ask(method: string, question: object, given: JudgeOptions | undefined, site: Site): Handle {
    const { on, model } = options(given, method, ["on", "model"]);
    const request: Record<string, unknown> = { ...question, session, turn, judge: model };
    // Grading the conversation in place of a value that turned out missing would mislead.
    if (given && "on" in given) request.on = on instanceof FileReference ? encode(on) : text(on, `the "on" of ${method}`);
    return recordJudged(method, members(request), site);
  }

  function against(method: string) {
    return (reference: string, given?: JudgeOptions): Handle =>
      ask(method, { reference: text(reference, `the argument of ${method}`) }, given, native.site());
  }

  function weigh(item: Criterion): object {
    const { criterion, weight = 1 } = typeof item === "string" ? { criterion: item } : options(item, "a criterion", ["criterion", "weight"]);
    return { criterion: text(criterion, "a criterion"), weight: finite(weight, "a weight") };
  }

  const methods = {
    closedQA: against("closedQA"),
    factuality: against("factuality"),
    summarizes: against("summarizes"),
    rubric: (criteria: readonly Criterion[], given?: JudgeOptions): Handle =>
      ask("rubric", { criteria: list(criteria, "the criteria of rubric").map(weigh) }, given, native.site()),
  };
  return { ...methods, autoevals: methods };
}
