import { defineDataset } from "wasmeval";
import { equals } from "wasmeval/expect";

/** The last number in a text. As numbers, "1,000.00" is 1000, and "25" does not end with 5. */
function lastNumber(text: string): number | undefined {
  // A dash after a digit or a letter is a subtraction or a hyphen, not a sign.
  const found = text.match(/(?:(?<![\w)])[-−]\$?)?(?:\d+(?:,\d{3}(?!\d))*(?:\.\d+)?|(?<![\w.])\.\d+)/g)?.at(-1);
  return found === undefined ? undefined : Number(found.replace("−", "-").replace(/[$,]/g, ""));
}

export default defineDataset<{ question: string; answer: string }>("data.jsonl", {
  description: "Ends with the right number",
  async test(t, { question, answer }) {
    const expected = lastNumber(answer);
    if (expected === undefined) throw new Error("the row's answer has no number");

    const turn = await t.send(question);

    t.check(lastNumber(turn.expectOk().message), equals(expected));
  },
});
