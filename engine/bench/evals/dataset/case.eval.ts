import { defineDataset } from "wasmeval";
import { excludes, includes, matches } from "wasmeval/expect";

export default defineDataset<{ prompt: string; answer: string }>("cases.jsonl", {
  async test(t, row) {
    const { message } = await t.send(row.prompt);
    t.check(message, includes(row.answer));
    t.check(message, matches(/is \d+\./));
    t.check(message, excludes("sorry"));
  },
});
