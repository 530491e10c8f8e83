import { type Child, h, some, text } from "./dom.ts";
import type { Mark } from "./model.ts";
import type { Assertion, Fault } from "./types.ts";
import { badge, chip } from "./widgets.ts";

export function markOf({ passed, severity }: Assertion): Mark {
  if (passed) return "passed";
  return severity === "soft" ? "soft" : "failed";
}

/** What a plain pass or fail does not say. */
export function grading({ score, threshold, severity }: Assertion): string {
  const shown = `score ${Number(score.toPrecision(4))}`;
  if (threshold !== undefined) return `${shown}, needs ${threshold}`;
  return severity === "soft" || !Number.isInteger(score) ? shown : "";
}

export function labelled(label: string, value: Child): Child {
  return value && h("div", "labelled", h("span", "muted", label), value);
}

function assertion(check: Assertion): Child {
  const notes = grading(check);
  const title = [
    badge(markOf(check)),
    h("code", { class: "clip", title: check.name }, check.group && h("span", "muted", `${check.group} › `), check.name),
    check.severity === "soft" && chip("soft"),
    check.own && h("span", { class: "chip", title: "The pack's own code, not the host, decided this score" }, "own"),
    notes && h("span", `score ${markOf(check)}`, notes),
    h("small", "clip loc", check.loc),
  ];
  const values = [
    labelled("Expected", text("mono box", check.expected)),
    labelled("Actual", text(`mono box ${check.passed ? "" : "wrong"}`, check.actual)),
    labelled("Detail", text("", check.detail)),
  ].filter(Boolean);
  if (values.length === 0) return h("div", "assertion", h("div", "line", title));
  return h("details", { class: "assertion", open: check.passed ? undefined : "" }, h("summary", "line", title), values);
}

export function assertions(checks: Assertion[]): HTMLElement {
  return h("div", "framed", some(checks, 100, assertion));
}

export function faultBox({ code, message, hint, stack }: Fault): HTMLElement {
  return h(
    "div",
    "fault",
    h("div", "line", badge("errored"), h("b", "", code)),
    text("", message),
    labelled("Hint", text("", hint)),
    text("mono muted", stack),
  );
}
