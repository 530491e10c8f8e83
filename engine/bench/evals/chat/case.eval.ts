import { defineDataset } from "wasmeval";
import { equals, satisfies, similarity } from "wasmeval/expect";

export default defineDataset<{ prompt: string; answer: string }>("cases.jsonl", {
  async test(t, row) {
    const first = await t.send(row.prompt);
    await t.send("Are you sure?");
    const last = await t.send("Say it once more.");

    t.succeeded();
    t.usedNoTools();
    t.check(last.message.match(/\d+\./g)?.at(-1), equals(row.answer));
    t.check(last.message.slice(-200), similarity(first.message.slice(-200)).gate(0.9));
    t.check(last.message, satisfies((text: string) => text.split(/\s+/).length < 1000, "is brief"));
  },
});
