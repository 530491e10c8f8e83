// wasmeval run evals/agents --agent "exec:python3 evals/agents/exec_agent.py"
import { defineEval } from "wasmeval";
import { equals } from "wasmeval/expect";

export default defineEval({
  description: "Saves notes with a tool, and keeps each session's apart",
  async test(t) {
    const saved = await t.send("Note: buy milk");
    saved.calledTool("save_note", { input: { note: "buy milk" } });

    const recalled = await t.send("What are my notes?");
    recalled.usedNoTools();
    t.check(recalled.message, equals("Your notes: buy milk"));

    const stranger = await t.newSession().send("What are my notes?");
    t.check(stranger.message, equals("Your notes: none"));
  },
});
