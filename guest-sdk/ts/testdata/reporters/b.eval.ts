import { defineEval } from "niceeval";
import { JUnit, writeReport } from "niceeval/reporters";

export default defineEval({
  reporters: [JUnit("./out/junit.xml"), { onEvent: ({ type }) => writeReport("events.txt", `${type} `, { append: true }) }],
  test: (t) => t.send("a"),
});
