import type { Reporter } from "wasmeval";
import { builtIn } from "../reporting";

export { writeReport } from "../reporting";

export function Console(): Reporter {
  return builtIn("console", undefined);
}

export function Json(path = "results.json"): Reporter {
  return builtIn("json", path);
}

export function JUnit(path = "junit.xml"): Reporter {
  return builtIn("junit", path);
}

export function Csv(path = "results.csv"): Reporter {
  return builtIn("csv", path);
}

export function Markdown(path = "results.md"): Reporter {
  return builtIn("markdown", path);
}

export function Artifacts(folder = "artifacts"): Reporter {
  return builtIn("json", `${folder}/summary.json`);
}

export function Braintrust(): Reporter {
  throw new Error('a pack has no network, so it cannot report to Braintrust; use Json("results.json") and upload that file');
}
