import { appendFileSync } from "node:fs";
import type { Reporter } from "niceeval/reporters";

const note = (...words: unknown[]) => appendFileSync("./seen.txt", `${words.join(" ").trim()}\n`);

export const diary: Reporter = {
  onRunStart: (evals, agent) => note("start", evals.map(({ id }) => id), agent.name),
  async onEvalComplete({ id, outcome, error }) {
    await new Promise((resolve) => setTimeout(resolve, 1000));
    note(id, outcome, error);
    throw new Error("this only warns");
  },
  onRunComplete: ({ passed, failed, errored, results }) => note("complete", passed, failed, errored, results.map(({ id }) => id)),
};
