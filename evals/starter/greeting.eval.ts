import { defineEval } from "wasmeval";
import { excludes, includes } from "wasmeval/expect";

export default defineEval({
  description: "Returns a greeting",
  tags: ["smoke"],
  async test(t) {
    await t.send("Hello!");

    t.succeeded();
    t.check(t.reply, includes(/\b(hello|hi|hey)\b/i));
    t.check(t.reply, excludes("As an AI"));
  },
});
