import type { Usage } from "./types.ts";

export const UNKNOWN = "–";

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const count = (n: number): string => n.toLocaleString("en");
export const compact = (n: number): string => COMPACT.format(n);
export const plural = (n: number, noun: string): string => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
export const decimal = (n: number): string => n.toFixed(2);

/** Never rounds to 0% or 100% a rate that is neither. */
export function percent(rate: number): string {
  if (rate === 0 || rate === 1) return `${100 * rate}%`;
  if (rate < 0.001) return "<0.1%";
  return rate > 0.999 ? ">99.9%" : `${(100 * rate).toFixed(1)}%`;
}

export function duration(ms: number): string {
  if (ms < 0.1) return "<0.1 ms";
  if (ms < 999.5) return `${ms.toFixed(ms < 10 ? 1 : 0)} ms`;
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000);
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min${seconds % 60 ? ` ${seconds % 60} s` : ""}`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor(seconds / 60) % 60} min`;
}

export function dollars(usd: number): string {
  return `$${usd > 0 && usd < 1 ? usd.toLocaleString("en", { minimumSignificantDigits: 2, maximumSignificantDigits: 2 }) : usd.toFixed(2)}`;
}

export function bytes(n: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(n, 1)) / 10), 3);
  return `${Number((n / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB"][power]}`;
}

export function date(iso: string): string {
  return new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

export function tokens(usage: Usage): number {
  return usage.inputTokens + usage.outputTokens + (usage.cacheReadTokens ?? 0) + (usage.cacheWriteTokens ?? 0);
}

/** The cost of some usages, which is unknown if that of any is. */
export function cost(...usages: (Usage | null | undefined)[]): string {
  if (usages.length === 0 || usages.some((usage) => usage?.costUSD === undefined)) return "unknown";
  const total = usages.reduce((sum, usage) => sum + (usage?.costUSD ?? 0), 0);
  return (usages.some((usage) => usage?.costEstimated) ? "~" : "") + dollars(total);
}

export function json(value: unknown): string | undefined {
  return typeof value === "string" ? value : JSON.stringify(value, null, 2);
}
