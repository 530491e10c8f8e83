import { defineEval } from "wasmeval";
import { excludes } from "wasmeval/expect";

export default defineEval({
  description: "Invents no answer when its tool fails",
  async test(t) {
    await t.send("What is the weather in Atlantis?");

    t.calledTool("get_weather", { input: { city: /atlantis/i }, status: "failed" });
    t.check(t.reply, excludes(/\d+\s*°/));
  },
});
