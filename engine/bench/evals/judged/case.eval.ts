import { defineDataset } from "wasmeval";
import { includes, matches } from "wasmeval/expect";

export default defineDataset<{ prompt: string; answer: string }>("cases.jsonl", {
  async test(t, row) {
    const turn = await t.send(row.prompt);
    t.check(turn.message, includes(row.answer));
    t.check(turn.message, matches(/is \d+\./));
    turn.judge.autoevals.closedQA("Gives a number").gate();
  },
});
