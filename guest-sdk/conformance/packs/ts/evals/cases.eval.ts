import { defineEval } from "wasmeval";
import { equals } from "wasmeval/expect";
import { loadYaml } from "wasmeval/loaders";

const { sizes } = await loadYaml<{ sizes: number[] }>("data/person.yaml");

export default sizes.map((size) => defineEval({ test: (t) => t.check(size, equals(1)) }));
