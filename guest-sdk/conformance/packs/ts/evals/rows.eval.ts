import { defineDataset, type Reporter } from "wasmeval";
import { equals } from "wasmeval/expect";
import { JUnit, writeReport } from "wasmeval/reporters";

const seen: string[] = [];
const tally: Reporter = {
  onRunStart: (evals) => seen.push(...evals.map(({ id }) => id)),
  onEvalComplete: (result) => seen.push(`${result.outcome} ${result.assertions[0]?.name}`),
  onRunComplete(summary) {
    writeReport("tally.txt", seen.join("\n"));
    writeReport("tally.txt", `\n${summary.passed} passed`, { append: true });
  },
};

export default defineDataset<{ a: string; b: string; sum: string }>("data/sums.csv", {
  reporters: [tally, JUnit("rows.xml")],
  test: (t, row) => t.check(Number(row.a) + Number(row.b), equals(Number(row.sum))),
});
