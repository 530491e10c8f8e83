import { defineEval } from "wasmeval";
import { equals } from "wasmeval/expect";

const bits = (value: number): string => new BigUint64Array(new Float64Array([value]).buffer)[0].toString(16);
const depth = (n: number): number => (n === 0 ? 0 : depth(n - 1) + 1);

export default [
  defineEval({
    description: "nan",
    async test(t) {
      const zero = (await t.send("0")).message.length - 1;
      t.check([zero / zero, Math.sqrt(zero - 1), 1 / zero - 1 / zero].map(bits), equals(Array(3).fill("7ff8000000000000")));
    },
  }),
  defineEval({
    description: "remainders",
    async test(t) {
      const seven = Number((await t.send("7")).message);
      t.check([-23 % seven, 23 % -seven, 2 ** 53 % seven, String(-(2n ** 63n) % BigInt(seven))], equals([-2, 2, 4, "-1"]));
    },
  }),
  defineEval({
    description: "mathematics",
    async test(t) {
      const values = Array.from({ length: 50 }, () => Math.sin(Math.random() * 1e9) ** Math.E + Math.log(Math.random()));
      await t.send(`${values.map(bits).join()} ${Date.now()}`);
    },
  }),
  defineEval({ description: "deep", test: async (t) => void t.check(depth(200), equals(200)) }),
  defineEval({ description: "endless", test: async (t) => void t.check(depth(-1), equals(0)) }),
];
