import type { Dataset as Public, DatasetDefinition, EvalDefinition, EvalOptions, TestContext } from "wasmeval";
import { call, members } from "./host";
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
  #rowRequest: string;

  constructor(path: string, given: DatasetDefinition<never>, site: Site) {
    this.options = this.#definition = define(given, site);
    const file = members({ path: assetPath(path), format: given.format });
    this.#rowRequest = `{"op":"rows"${file},"limit":1,"index":`;
    this.length = call<{ count?: number }>("asset", `{"op":"count"${file}}`).count ?? 0;
    if (this.length === 0) throw new Error(`the data set ${path} has no rows`);
  }

  test(t: TestContext, index: number): unknown {
    const { rows } = call<{ rows: [never] }>("asset", this.#rowRequest + index + "}");
    return this.#definition.test(t, setRow(rows[0]), index);
  }
}

export function defineDataset<Row>(path: string, given: DatasetDefinition<Row>): Public {
  return new Dataset(path, given, native.site());
}
