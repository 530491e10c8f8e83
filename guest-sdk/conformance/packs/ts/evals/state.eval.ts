import { equals } from "wasmeval/expect";
import { scenario } from "../scenario.ts";

let counter = 0;
const first = new Uint8Array(1 << 16);
const hoard = [first];
const depth = (n: number): number => (n === 0 ? 0 : depth(n - 1) + 1);

export default [
  scenario("state/deep", (t) => t.check(depth(1000), equals(1000))),

  scenario("state/fresh", (t) => {
    const grown = new Uint8Array(8 << 20);
    t.check([counter, hoard.length, first[9], grown.at(-1)], equals([0, 1, 0, 0]));
    counter = first[9] = grown[grown.length - 1] = 1;
    hoard.push(grown);
  }),

  scenario("state/random", async (t) => {
    t.log(Math.random());
    await t.send("hello");
  }),
];
