import type { Backend, Detail, Layout, ListedRun, State } from "./types.ts";

interface ExportedRun {
  layout: Layout;
  state: State;
  sources: Record<string, string | null>;
  chunks: number[];
}

const KEPT_BLOCKS = 48;
const blocks = new Map<string, Promise<unknown>>();

function block<T>(id: string): Promise<T> {
  const value = blocks.get(id) ?? unpack(id);
  blocks.delete(id);
  blocks.set(id, value);
  const [oldest] = blocks.keys();
  if (blocks.size > KEPT_BLOCKS && oldest) blocks.delete(oldest);
  return value as Promise<T>;
}

function unpack(id: string): Promise<unknown> {
  const binary = atob(document.getElementById(`data-${id}`)?.textContent ?? "");
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

async function open(key: string): Promise<ExportedRun & { chunk(index: number): Promise<Detail[]> }> {
  const place = (await embedded.runs()).findIndex((run) => run.key === key);
  if (place < 0) throw new Error(`This file has no run called "${key}".`);
  return { ...(await block<ExportedRun>(`run-${place}`)), chunk: (index) => block(`run-${place}-${index}`) };
}

function holds(value: unknown, query: string): boolean {
  if (typeof value === "string") return value.toLowerCase().includes(query);
  if (typeof value !== "object" || value === null) return false;
  return Object.entries(value).some(([key, inner]) => key !== "dataBase64" && holds(inner, query));
}

/** The runs inside a self-contained file. */
export const embedded: Backend = {
  live: false,
  runs: () => block<ListedRun[]>("runs"),
  layout: async (key) => (await open(key)).layout,
  summary: async (key) => (await open(key)).state,
  state: (key) => embedded.summary(key),
  previews: (key, slots) => Promise.all(slots.map(async (slot) => (await embedded.attempt(key, slot)).preview)),
  async attempt(key, slot) {
    const run = await open(key);
    const details = await run.chunk(run.chunks.findLastIndex((first) => first <= slot));
    const detail = details.find(({ preview }) => preview.slot === slot);
    if (!detail) throw new Error("That attempt has no record.");
    return detail;
  },
  async source(key, path) {
    const { sources } = await open(key);
    return Object.hasOwn(sources, path) ? (sources[path] ?? null) : null;
  },
  async search(key, query, signal) {
    const run = await open(key);
    const slots: number[] = [];
    for (const index of run.chunks.keys()) {
      signal.throwIfAborted();
      for (const { attempt, patches, preview } of await run.chunk(index)) {
        const { assertions, error, evidence, metadata, skipReason } = attempt;
        const checks = assertions.map(({ name, expected, actual, detail }) => [name, expected, actual, detail]);
        if (holds([checks, error, evidence, metadata, skipReason, patches], query.toLowerCase())) slots.push(preview.slot);
      }
    }
    return slots;
  },
};
