// Builds do not check types, and JSON drops what it cannot hold. These guards
// keep a slip, such as a misspelt column, from becoming a verdict.

export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof value === "object" && value !== null && typeof (value as PromiseLike<unknown>).then === "function";
}

/** The row of the data set that this attempt tests. */
let row: unknown;

export function setRow<T>(tested: T): T {
  return (row = tested);
}

export function wrongType(what: string, wanted: string, value: unknown): TypeError {
  let found: string = typeof value === "object" ? "an object" : `a ${typeof value}`;
  if (value === undefined || value === null || typeof value === "number") found = String(value);
  else if (Array.isArray(value)) found = "an array";
  else if (isThenable(value)) found = "a promise; is an await missing?";
  if (value === undefined && typeof row === "object" && row !== null) found += `; the row has: ${Object.keys(row).slice(0, 20).join(", ")}`;
  return new TypeError(`${what} must be ${wanted}, not ${found}`);
}

export function text(value: unknown, what: string): string {
  if (typeof value !== "string") throw wrongType(what, "a string", value);
  return value;
}

export function finite(value: unknown, what: string): number {
  if (!Number.isFinite(value)) throw wrongType(what, "a finite number", value);
  return value as number;
}

export function callable<T>(value: T, what: string): T {
  if (typeof value !== "function") throw wrongType(what, "a function", value);
  return value;
}

export function list<T>(value: readonly T[], what: string): readonly T[] {
  if (!Array.isArray(value)) throw wrongType(what, "an array", value);
  return value;
}

export function options<T extends object>(value: T | undefined, what: string, keys: readonly string[]): Partial<T> {
  if (value === undefined) return {};
  if (Object.prototype.toString.call(value) !== "[object Object]") throw wrongType(`the options of ${what}`, "a plain object", value);
  for (const key of Object.keys(value)) {
    if (!keys.includes(key)) throw new TypeError(`${what} has no option "${key}"; choose from: ${keys.join(", ")}`);
  }
  return value;
}
