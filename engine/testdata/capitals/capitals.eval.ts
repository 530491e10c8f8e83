import { defineDataset } from "wasmeval";
import { includes } from "wasmeval/expect";

export default defineDataset<{ country: string; capital: string }>("capitals.csv", {
  async test(t, row) {
    await t.send(`What is the capital of ${row.country}?`);
    t.check(t.reply, includes(row.capital));
  },
});
