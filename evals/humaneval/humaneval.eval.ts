import { defineDataset } from "wasmeval";
import { commandSucceeded, equals } from "wasmeval/expect";

interface Problem {
  prompt: string;
  entry_point: string;
  /** Python that defines `check(candidate)`. */
  test: string;
}

/** The code in a reply, which may be fenced, and may be a whole function or just its body. */
function codeOf(reply: string, name: string): string {
  const blocks = [...reply.matchAll(/^```[\w]*[ \t]*\r?\n([\s\S]*?)^```/gm)].map((match) => match[1] ?? "");
  return blocks.findLast((block) => block.includes(`def ${name}(`)) ?? blocks[0] ?? reply;
}

export default defineDataset<Problem>("data.jsonl", {
  description: "Completes a function so that its tests pass",
  async test(t, { prompt, entry_point, test }) {
    const turn = await t.send(prompt);

    // The prompt comes first for its imports and helpers. A second definition replaces the first.
    const code = codeOf(turn.expectOk().message, entry_point);
    await t.sandbox.writeFiles({ "solution.py": `${prompt}\n${code}\n` });

    // Exit code 0 is not enough, since a solution may just exit. Only the end of the tests prints this.
    const proof = `passed-${Math.random().toString(36).slice(2)}`;
    const harness = [
      "import os, runpy",
      `scope = runpy.run_path("solution.py", run_name="solution")`,
      `exec(${JSON.stringify(test)}, scope)`,
      `scope["check"](scope[${JSON.stringify(entry_point)}])`,
      `os.write(2, b"\\n${proof}")`,
    ].join("\n");
    await t.sandbox.writeFiles({ "/tmp/harness.py": harness });
    const result = await t.sandbox.runShell("exec </tmp/harness.py; rm /tmp/harness.py; exec python3 -I -", { timeoutMs: 30_000 });
    if (result.exitCode === 127 && result.stderr.includes("python3: not found")) throw new Error("the sandbox has no python3");

    await t.require(result, commandSucceeded());
    t.check(result.stderr.includes(proof) ? "ran to the end" : "exited early", equals("ran to the end"));
  },
});
