import { defineEval } from "wasmeval";

export default defineEval({ agent: "fast", judge: "harsh", test() {} });
