import { defineEval } from "wasmeval";

export default defineEval({
  description: "Uses a tool only when it needs one, and then the right one",
  async test(t) {
    await t.group("small talk", async () => {
      const turn = await t.send("Good morning!");
      turn.usedNoTools();
    });

    await t.group("arithmetic", async () => {
      const turn = await t.send("What is 12 * (3 + 4)?");
      turn.calledTool("calculator", { input: { expression: (text: string) => text.includes("12") } });
      turn.notCalledTool("get_weather");
      turn.messageIncludes(/\b84\b/);
    });

    t.noFailedActions();
  },
});
