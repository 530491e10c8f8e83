import { grading, markOf } from "./assertions.ts";
import { type Child, h, some } from "./dom.ts";
import type { Mark } from "./model.ts";
import type { Assertion, Attempt, Change } from "./types.ts";
import { badge, chip } from "./widgets.ts";

const CONTEXT_LINES = 8;
const SHOWN_LINES = 400;
const LONGEST_LINE = 2000;
const MOST_FILES = 8;

// Enough of TypeScript, Go and Rust to colour one line at a time.
const KEYWORDS =
  "as async await break case const continue default defer else export false fn for from func " +
  "function if impl import in interface let match mut new nil null of package pub range return struct switch throw true try catch type use var while";
const TOKEN = new RegExp(
  `(//.*|^\\s*/?\\*(?:[*/\\s].*)?$)|("(?:\\\\.|[^"\\\\])*"?|'(?:\\\\.|[^'\\\\])*'|\`[^\`]*\`)|\\b(${KEYWORDS.replaceAll(" ", "|")})\\b|\\b(\\d[\\d_.]*)`,
);
const TOKEN_CLASSES = ["", "comment", "string", "keyword", "number"];

function highlight(line: string): Child {
  return line.split(TOKEN).map((piece, i) => {
    const kind = TOKEN_CLASSES[i % TOKEN_CLASSES.length];
    return piece && kind ? h("span", kind, piece) : piece;
  });
}

function place(loc = ""): { path: string; line: number } {
  const [, path = loc, line = 0] = /^(.*?):(\d+)(?::\d+)?$/s.exec(loc) ?? [];
  return { path, line: Number(line) };
}

/** The eval's source files, with a verdict on each assertion's line. */
export async function sources(attempt: Attempt, load: (path: string) => Promise<string | null>): Promise<Child> {
  const home = place(attempt.loc);
  const files = new Map([[home.path, new Map<number, Assertion[]>([[home.line, []]])]]);
  for (const assertion of attempt.assertions) {
    const { path, line } = place(assertion.loc);
    const lines = files.get(path) ?? new Map<number, Assertion[]>();
    const checks = lines.get(line) ?? [];
    checks.push(assertion);
    files.set(path, lines.set(line, checks));
  }
  files.delete("");
  const listings = await Promise.all(
    [...files].slice(0, MOST_FILES).map(async ([path, verdicts]) => {
      const source = await load(path);
      return source !== null && listing(path, source, verdicts);
    }),
  );
  return listings.some(Boolean) && listings;
}

function listing(path: string, source: string, verdicts: Map<number, Assertion[]>): HTMLElement {
  const lines = source.trimEnd().split(/\r?\n/);
  const marked = [...verdicts.keys()].filter((line) => line > 0).sort((a, b) => a - b);
  const draw = (from: number, to: number): Child =>
    some(lines.slice(from, to), SHOWN_LINES, (line, i) => sourceLine(line, from + i + 1, verdicts.get(from + i + 1) ?? []));
  const fold = (from: number, to: number): Child => {
    if (to - from <= CONTEXT_LINES) return draw(from, to);
    const button = h("button", { class: "more", type: "button" }, `Show lines ${from + 1} to ${to}`);
    button.addEventListener("click", () => button.replaceWith(h("div", "", draw(from, to))));
    return button;
  };
  const start = Math.min(Math.max((marked[0] ?? 0) - CONTEXT_LINES, 0), lines.length);
  const end = Math.min((marked.at(-1) ?? lines.length) + CONTEXT_LINES, lines.length);
  return h(
    "div",
    "framed file",
    h("header", "line", h("code", "clip", path)),
    h("div", "code", fold(0, start), draw(start, end), fold(end, lines.length)),
  );
}

function sourceLine(line: string, number: number, checks: Assertion[]): Child {
  const worst = (["failed", "soft", "passed"] satisfies Mark[])
    .map((mark) => checks.find((check) => markOf(check) === mark))
    .find(Boolean);
  const passed = checks.filter((check) => check.passed).length;
  const note = checks.length > 1 ? `${passed}/${checks.length}` : worst && grading(worst);
  return h(
    "div",
    { class: `code-line ${worst ? `is-${markOf(worst)}` : ""}`, "data-line": number, title: worst?.name },
    h("span", "gutter", worst && badge(markOf(worst))),
    h("code", "", line.length > LONGEST_LINE ? `${line.slice(0, LONGEST_LINE)}…` : highlight(line)),
    worst && note && h("small", markOf(worst), note),
  );
}

export function diff({ path, kind, omitted }: Change, patch: string): HTMLElement {
  const lines = patch.split("\n").slice(0, -1);
  const total = (sign: string): number => lines.filter((line) => line.startsWith(sign)).length;
  const kinds: Record<string, string | undefined> = { "+": "is-passed", "-": "is-failed", "@": "hunk", "\\": "hunk" };
  return h(
    "div",
    "framed file",
    h(
      "header",
      "line",
      h("code", "clip", path),
      chip(kind),
      h(
        "small",
        "loc",
        omitted ? `not kept: ${omitted}` : [h("span", "passed", `+${total("+")}`), " ", h("span", "failed", `−${total("-")}`)],
      ),
    ),
    lines.length > 0 &&
      h(
        "div",
        "code",
        some(lines, SHOWN_LINES, (line) =>
          h("div", `code-line patch ${kinds[line.charAt(0)] ?? ""}`, h("code", "", line.replace(/\r$/, ""))),
        ),
      ),
  );
}
