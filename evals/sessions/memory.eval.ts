import { defineEval } from "wasmeval";
import { excludes, includes } from "wasmeval/expect";

export default defineEval({
  description: "Remembers within a session, and not across sessions",
  async test(t) {
    await t.send("My name is Ada.");
    await t.send("What is my name?");
    t.check(t.reply, includes("Ada"));

    const stranger = t.newSession();
    await stranger.send("What is my name?");
    t.check(stranger.reply, excludes("Ada"));
  },
});
