import { defineDataset } from "wasmeval";
import { includes, satisfies } from "wasmeval/expect";

export default defineDataset<{ prompt: string; name: string }>("names.csv", {
  description: "Uses the name that it was given",
  async test(t, row) {
    const turn = await t.send(row.prompt);

    t.check(turn.message, includes(row.name));
    // A soft check is reported, but fails the eval only under --strict.
    t.check(turn.message, satisfies((text) => text.length <= 200, "is brief")).soft(1);
  },
});
