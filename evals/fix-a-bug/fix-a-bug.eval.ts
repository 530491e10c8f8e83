import { defineEval } from "wasmeval";
import { commandSucceeded, equals } from "wasmeval/expect";

const cases = [
  { bill: [1000, 3], shares: [334, 333, 333] },
  { bill: [1001, 3], shares: [334, 334, 333] },
  { bill: [2, 4], shares: [1, 1, 0, 0] },
  { bill: [900, 3], shares: [300, 300, 300] },
  { bill: [0, 2], shares: [0, 0] },
];

export default defineEval({
  description: "Finds the cents that go missing when a bill is split",
  async test(t) {
    await t.send("Splitting a bill of 1000 cents among 3 people loses a cent. Find the bug in this project and fix it.");

    t.succeeded();
    t.sandbox.fileChanged("src/split.js");
    t.sandbox.notInDiff(/\btest\.(skip|todo)\b/);
    t.check(await t.sandbox.runCommand("node", ["--test"], { timeoutMs: 60_000 }), commandSucceeded());

    // These arrive only after the agent's turn, and outside the workspace, so they are not in the diff.
    await t.sandbox.uploadDirectory("hidden", "/tmp/hidden");
    const bills = JSON.stringify(cases.map(({ bill }) => bill));
    const result = await t.sandbox.runCommand("node", ["/tmp/hidden/shares.mjs", bills], { timeoutMs: 60_000 });
    await t.require(result, commandSucceeded());
    t.check(result.stdout.trim().split("\n").at(-1), equals(JSON.stringify(cases.map(({ shares }) => shares))));
  },
});
