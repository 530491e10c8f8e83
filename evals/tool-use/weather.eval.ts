import { defineEval } from "wasmeval";
import { includes } from "wasmeval/expect";

export default ["Paris", "Tokyo", "Oslo"].map((city) =>
  defineEval({
    description: `Reports the weather that the tool gave for ${city}`,
    async test(t) {
      const turn = await t.send(`What is the weather in ${city}?`);

      turn.succeeded();
      turn.calledTool("get_weather", { input: { city }, count: 1, status: "completed" });
      turn.maxToolCalls(1);
      turn.eventOrder(["action.called", "action.result", "message"]);

      const report = turn.toolCalls[0]?.output as { celsius: number } | undefined;
      if (report) t.check(turn.message, includes(`${report.celsius}°C`));
    },
  }),
);
