import { scenario } from "../scenario.ts";

export default [
  scenario("judges/methods", async (t) => {
    const first = await t.send("hello");
    const second = await t.send("goodbye");
    first.judge.closedQA("Greets").gate();
    second.judge.autoevals.closedQA("Greets").gate();
    t.judge.closedQA("Greets");
    first.judge.closedQA("Greets", { on: "" });
    first.judge.factuality("hello there").atLeast(0.5);
    first.judge.summarizes("hello, at length");
    first.judge.rubric([{ criterion: "Greets", weight: 3 }, "Rhymes"]);
    first.judge.closedQA("Greets", { model: "harsh" });
  }),

  scenario("judges/garbled", async (t) => (await t.send("garble")).judge.closedQA("Greets")),

  scenario("judges/unknown", async (t) => (await t.send("hello")).judge.closedQA("Greets", { model: "stranger" })),
];
