import { defineEval } from "wasmeval";
import { equals } from "wasmeval/expect";
import { loadText, loadYaml } from "wasmeval/loaders";

export default defineEval({
  description: "options",
  tags: ["a", "b"],
  metadata: { level: 2 },
  timeoutMs: 60_000,
  async test(t) {
    const { name } = await loadYaml<{ name: string }>("data/person.yaml");
    const missing = await loadText(["data", "missing.txt"].join("/")).catch(() => true);
    t.check([name, await loadText("data/note.txt"), missing], equals(["Ada", "a note\n", true]));
  },
});
