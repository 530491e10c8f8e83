import { defineEval } from "niceeval";
import { isTrue } from "niceeval/expect";
import { JUnit } from "niceeval/reporters";
import { diary } from "./shared";

export default [true, false].map((value) => defineEval({ reporters: [diary, JUnit("out/junit.xml")], test: (t) => t.check(value, isTrue()) }));
