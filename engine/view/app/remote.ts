import type { Backend } from "./types.ts";

async function get<T>(name: string, query: Record<string, string | number | number[]>, signal?: AbortSignal): Promise<T> {
  const pairs = Object.entries(query).flatMap(([key, values]) => [values].flat().map((value) => [key, String(value)]));
  const response = await fetch(`api/${name}?${new URLSearchParams(pairs)}`, { signal: signal ?? null }).catch(() => {
    throw new Error("The viewer's server does not answer. Start it again with `wasmeval view`.");
  });
  if (!response.ok) throw new Error(await response.text());
  return (await response.json()) as T;
}

export const remote: Backend = {
  live: true,
  runs: () => get("runs", {}),
  layout: (run) => get("layout", { run }),
  summary: (run) => get("summary", { run }),
  state: (run, after) => get("state", { run, after }),
  previews: (run, slot) => get("previews", { run, slot }),
  attempt: (run, slot) => get("attempt", { run, slot }),
  source: (run, path) => get("source", { run, path }),
  search: (run, q, signal) => get("search", { run, q }, signal),
};
