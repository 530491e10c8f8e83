import { defineEval } from "wasmeval";
import { equals } from "wasmeval/expect";
import fromNode from "./node.json";
import probes from "./probes.mjs";

export default Object.entries(probes).map(([description, run]) =>
  defineEval({
    description,
    test(t) {
      const results = run();
      t.check(results.length, equals(fromNode[description].length));
      results.forEach((result, index) => result === fromNode[description][index] || t.check(result, equals(fromNode[description][index])));
    },
  }),
);
