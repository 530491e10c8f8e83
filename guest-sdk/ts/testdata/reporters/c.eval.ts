import { defineEval } from "niceeval";
import { diary } from "./shared";

export default defineEval({ reporters: [diary], test: () => Promise.reject(new Error("boom")) });
