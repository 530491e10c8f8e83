import { type Child, h, icon } from "./dom.ts";
import { count, percent, UNKNOWN } from "./format.ts";
import { MARK_LABELS, type Mark } from "./model.ts";
import type { Counts, Estimate, Status } from "./types.ts";

const OUTCOMES = ["passed", "failed", "errored", "skipped", "unrun"] as const;
const SERIES = 8;

/** The colour of the agent at an index. */
export const series = (index: number): string => `var(--series-${index % SERIES})`;

export function agentName(name: string, index: number): HTMLElement {
  return h("span", { class: "agent", title: name, "--series": series(index) }, h("span", "clip", name));
}

export function badge(mark: Mark): HTMLElement {
  return h("span", { class: `badge ${mark}`, role: "img", "aria-label": MARK_LABELS[mark] }, icon(mark));
}

export function chip(label: Child, kind = ""): HTMLElement {
  return h("span", `chip ${kind}`, label);
}

export function statusChip({ state }: Status): HTMLElement {
  if (state === "running") return chip("Running", "live");
  return state === "finished" ? chip("Finished") : chip("Stopped", "errored");
}

export function outcomeBar(counts: Counts): HTMLElement {
  const parts = OUTCOMES.filter((outcome) => counts[outcome] > 0);
  const title = parts.map((outcome) => `${count(counts[outcome])} ${outcome}`).join(", ");
  return h(
    "div",
    { class: "outcome-bar", title },
    parts.map((outcome) => h("i", { class: outcome, "--share": counts[outcome] })),
  );
}

export function outcomeCounts(counts: Counts, softMisses = 0): HTMLElement {
  const figure = (mark: Mark, n: number, label: string) => n > 0 && h("span", mark, h("b", "", count(n)), ` ${label}`);
  return h(
    "div",
    "outcome-counts",
    OUTCOMES.map((outcome) => figure(outcome, counts[outcome], outcome)),
    figure("soft", softMisses, softMisses === 1 ? "soft miss" : "soft misses"),
  );
}

export function intervalText(estimate: Estimate | null | undefined, format = percent): string {
  return estimate?.interval ? `${format(estimate.interval.low)} – ${format(estimate.interval.high)}` : "";
}

/** A value with a smaller note below it. */
export function figure(value: Child, note?: Child): HTMLElement {
  return h("div", "figure", h("span", "", value), h("small", "", note));
}

export function estimateFigure(estimate: Estimate | null | undefined, format = percent): HTMLElement {
  return figure(estimate ? format(estimate.value) : UNKNOWN, intervalText(estimate, format));
}

/** A value and its interval on a scale from 0 to 1. */
export function whisker(estimate: Estimate | null | undefined, colour: string): HTMLElement {
  const { low, high } = estimate?.interval ?? {};
  return h(
    "div",
    { class: "whisker", "--series": colour, "--value": estimate?.value, "--low": low, "--high": high },
    estimate?.interval && h("i", ""),
    estimate && h("b", ""),
  );
}
