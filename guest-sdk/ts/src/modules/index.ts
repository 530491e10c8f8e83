export { defineDataset, defineEval } from "../definitions";
export { stripComments } from "../sandbox";

export function getEnv(_name: string): string | undefined {
  return undefined;
}

export function requireEnv(name: string): string {
  throw new Error(`a pack cannot read the variable ${name}; pass a value with --flag KEY=VALUE and read t.flags`);
}

export function defineConfig<T>(config: T): T {
  return config;
}

export { defineConfig as defineExperiment };
