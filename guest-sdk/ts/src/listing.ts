import type { EvalOptions } from "wasmeval";
import { Dataset, type Definition } from "./definitions";
import { errorAt } from "./errors";
import { locationOf, type Site } from "./native";
import { indexOfReporter, listReporters } from "./reporting";
import { finite, list, text, wrongType } from "./validate";

export type EvalFile = [id: string, path: string, defaultExport: unknown];

type Options = EvalOptions & { site?: Site };

/** By the index of the listing's entry: what to run, and the file that exported it. */
export const entries: (Definition | Definition[] | Dataset)[] = [];
export const entryFiles: string[] = [];

function optional<T, U>(value: T | undefined, what: string, convert: (value: T, what: string) => U): U | undefined {
  return value === undefined || value === null ? undefined : convert(value, what);
}

function describeEntry(id: string, path: string, options: Options, count: number | undefined): object {
  try {
    if (options.setup !== undefined && typeof options.setup !== "function") throw wrongType("setup", "a function", options.setup);
    return {
      id,
      count,
      loc: options.site ? locationOf(options.site) : path,
      description: optional(options.description, "description", text),
      tags: optional(options.tags, "tags", list)?.map((tag) => text(tag, "a tag")),
      metadata: options.metadata,
      timeoutMs: optional(options.timeoutMs, "timeoutMs", (value, what) => Math.ceil(finite(value, what))),
      agent: optional(options.agent, "agent", text),
      judge: optional(typeof options.judge === "object" ? options.judge?.model : options.judge, "judge", text),
      reporters: optional(options.reporters, "reporters", list)?.map(indexOfReporter),
    };
  } catch (error) {
    throw errorAt(options.site, `${id}: ${(error as Error).message}`);
  }
}

function sameItems(a: readonly unknown[] | undefined, b: readonly unknown[] | undefined): boolean {
  return a === b || (Array.isArray(a) && a.length === b?.length && a.every((item, index) => item === b[index]));
}

/** Evals that are listed alike share one entry, however many they are. */
function listedAlike(a: Options, b: Options): boolean {
  return (
    a.site === b.site &&
    a.description === b.description &&
    a.metadata === b.metadata &&
    a.timeoutMs === b.timeoutMs &&
    a.agent === b.agent &&
    a.judge === b.judge &&
    (a.tags === b.tags || sameItems(a.tags, b.tags)) &&
    (a.reporters === b.reporters || sameItems(a.reporters, b.reporters))
  );
}

function notAnEval(path: string, what: string, value: unknown): Error {
  return errorAt(undefined, `${path}: ${wrongType(what, "an eval made by defineEval", value).message}`);
}

export function buildListing(files: EvalFile[]): string {
  const listed: string[] = [];
  function add(id: string, path: string, entry: (typeof entries)[number], options: Options, count?: number): void {
    listed.push(JSON.stringify(describeEntry(id, path, options, count)));
    entries.push(entry);
    entryFiles.push(path);
  }

  for (const [id, path, exported] of files) {
    if (exported === undefined) throw errorAt(undefined, `${path} has no default export; write export default defineEval({ … })`);
    if (exported instanceof Dataset) {
      add(id, path, exported, exported.options, exported.length);
    } else if (Array.isArray(exported)) {
      const rows: Definition[] = exported;
      let alike = rows.length > 0;
      for (let index = 0; index < rows.length; index++) {
        if (typeof rows[index]?.test !== "function") throw notAnEval(path, `item ${index} of the default export`, rows[index]);
        alike &&= listedAlike(rows[0]!, rows[index]!);
      }
      if (alike) add(id, path, rows, rows[0]!, rows.length);
      else rows.forEach((row, index) => add(`${id}/${String(index).padStart(4, "0")}`, path, row, row));
    } else {
      const definition = exported as Definition;
      if (typeof definition?.test !== "function") throw notAnEval(path, "the default export", exported);
      add(id, path, definition, definition);
    }
  }
  return `{"evals":[${listed.join(",")}],"reporters":${JSON.stringify(listReporters())}}`;
}
