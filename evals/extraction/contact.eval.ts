import { defineEval } from "wasmeval";
import { all, equals, includes, matches, not } from "wasmeval/expect";

const schema = {
  type: "object",
  properties: { email: { type: "string" }, city: { type: "string" } },
  required: ["email", "city"],
  additionalProperties: false,
};

export default defineEval({
  description: "Picks contact details out of a sentence",
  async test(t) {
    const turn = await t.send("Our office is in Lisbon; write to office@example.com.", { schema });
    const contact = turn.expectOk().data as { email?: string; city?: string } | undefined;

    t.check(contact?.city, equals("Lisbon"));
    t.check(contact?.email, all(matches(/^\S+@example\.com$/), not(includes("mailto:"))));
  },
});
