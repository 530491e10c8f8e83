import type { DataFormat, Dataset as Public, DatasetDefinition, EvalDefinition, EvalOptions, TestContext } from "wasmeval";
import { call } from "./host";
import { native, type Site } from "./native";
import { assetPath } from "./paths";
import { callable, setRow, wrongType } from "./validate";

export interface Definition extends EvalDefinition {
  site?: Site;
}

function define<T extends EvalOptions & { test: unknown }>(given: T, site: Site): T & { site: Site } {
  if (typeof given !== "object" || given === null) throw wrongType("an eval's definition", "an object with a test function", given);
  if ("id" in given) throw new TypeError("an eval's id comes from the path of its file; remove `id`");
  callable(given.test, "an eval's test");
  return { ...given, site };
}

export function defineEval(given: EvalDefinition): EvalDefinition {
  return define(given, native.site());
}

export class Dataset implements Public {
  readonly length: number;
  readonly options: EvalOptions & { site: Site };
  #definition: DatasetDefinition<never>;
  #file: { path: string; format: DataFormat | undefined };

  constructor(path: string, given: DatasetDefinition<never>, site: Site) {
    this.options = this.#definition = define(given, site);
    this.#file = { path: assetPath(path), format: given.format };
    this.length = call<{ count?: number }>("asset", { op: "count", ...this.#file }).count ?? 0;
    if (this.length === 0) throw new Error(`the data set ${path} has no rows`);
  }

  test(t: TestContext, index: number): unknown {
    const { path, format } = this.#file;
    const { rows } = call<{ rows: [never] }>("asset", { op: "rows", path, format, index, limit: 1 });
    return this.#definition.test(t, setRow(rows[0]), index);
  }
}

export function defineDataset<Row>(path: string, given: DatasetDefinition<Row>): Public {
  return new Dataset(path, given, native.site());
}
