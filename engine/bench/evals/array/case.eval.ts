import { defineEval } from "wasmeval";
import { excludes, includes, matches } from "wasmeval/expect";
import { loadJsonl } from "wasmeval/loaders";

const rows = await loadJsonl<{ prompt: string; answer: string }>("cases.jsonl");

export default rows.map((row) =>
  defineEval({
    async test(t) {
      const { message } = await t.send(row.prompt);
      t.check(message, includes(row.answer));
      t.check(message, matches(/is \d+\./));
      t.check(message, excludes("sorry"));
    },
  }),
);
