import { defineDataset } from "wasmeval";
import { equals } from "wasmeval/expect";

export default defineDataset<string>("data/lines.dat", {
  description: "a data set gives each eval its own row",
  format: "text",
  metadata: { outcome: "passed", assertions: [{ score: 1 }] },
  test: (t, row, index) => t.check(row, equals(["zero", "one", "two"][index])),
});
