import "./theme.css";
import "./pages.css";
import "./evals.css";
import { fill, h, icon, iconButton } from "./dom.ts";
import { embedded } from "./embedded.ts";
import { remote } from "./remote.ts";
import { currentRoute, link, navigate, type Page } from "./route.ts";
import { RunPage } from "./run.ts";
import { comparePage, runsPage } from "./runs.ts";

const THEME_KEY = "wasmeval-theme";
const SHORTCUTS: [keys: string, meaning: string][] = [
  ["j k ↓ ↑", "Next or previous eval"],
  ["l h → ←", "Next or previous agent"],
  ["] [", "Next or previous attempt"],
  ["Enter Esc", "Open or close the attempt"],
  ["a f e d", "All, failed, errored or different"],
  ["s u", "Soft misses, or not run"],
  ["/", "Search"],
  ["r o g", "Runs, overview or grid"],
  ["t", "Light or dark"],
];

const backend = document.getElementById("data-runs") ? embedded : remote;
const crumbs = h("nav", { class: "crumbs", "aria-label": "Breadcrumbs" });
const outlet = h("div", "outlet");
const help = h(
  "dialog",
  { "aria-label": "Keyboard shortcuts", onclick: () => help.close() },
  h("h2", "", "Keyboard shortcuts"),
  SHORTCUTS.map(([keys, meaning]) =>
    h(
      "p",
      "",
      meaning,
      h(
        "span",
        "",
        keys.split(" ").map((key) => h("kbd", "", key)),
      ),
    ),
  ),
);
let current: { identity: string; page: Page; life: AbortController } | undefined;

/** A browser may refuse storage, as for a file or in a sandbox. The theme then lasts as long as the page. */
function remembered(theme?: string): string | null {
  try {
    if (theme) localStorage.setItem(THEME_KEY, theme);
    return localStorage.getItem(THEME_KEY);
  } catch {
    return null;
  }
}

function toggleTheme(): void {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
  remembered(dataset.theme);
}

function show(): void {
  const route = currentRoute();
  const kind = route.page === "evals" ? "overview" : route.page;
  const identity = JSON.stringify([kind, route.runs]);
  if (identity !== current?.identity) {
    current?.life.abort();
    const life = new AbortController();
    const key = route.runs[0] ?? "";
    const pages = {
      runs: () => runsPage(backend, life.signal),
      compare: () => comparePage(backend, route.runs),
      overview: () => new RunPage(backend, key, life.signal),
    };
    current = { identity, page: pages[kind](), life };
    document.title = "wasmeval";
    fill(
      crumbs,
      h("a", { href: link({ page: "runs" }) }, "Runs"),
      kind !== "runs" && h("span", "clip", kind === "compare" ? "Compare" : key),
    );
    fill(outlet, current.page.element);
  }
  current.page.show?.(route);
}

function onKey(event: KeyboardEvent): void {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || help.open || !(target instanceof HTMLElement)) return;
  if (target.matches("input[type=search], select")) {
    if (key !== "Escape" && !(key === "Enter" && target.matches("input"))) return;
    target.blur();
  } else if (key === "Enter" && target.matches("a, button, summary")) return;
  // Arrows scroll the attempt while it has the focus.
  else if (/^(Arrow|Home|End)/.test(key) && target.closest(".attempt")) return;
  else if (key === "t") toggleTheme();
  else if (key === "?") help.showModal();
  else if (key === "r") location.hash = link({ page: "runs" });
  else if (!current?.page.key?.(key)) return;
  event.preventDefault();
}

async function start(): Promise<void> {
  const theme = remembered();
  if (theme) document.documentElement.dataset.theme = theme;
  const brand = h("a", { class: "brand", href: link({ page: "runs" }) }, icon("passed"), "wasmeval");
  const tools = [
    iconButton("keys", "Keyboard shortcuts (?)", () => help.showModal()),
    iconButton("theme", "Light or dark (t)", toggleTheme),
  ];
  document.body.append(h("header", "top", brand, crumbs, tools), outlet, help);
  if (!location.hash) {
    // The list says why, if the runs cannot be read.
    const [only, second] = await backend.runs().catch(() => []);
    if (only && !second) navigate({ page: "overview", runs: [only.key] }, "replace");
  }
  addEventListener("hashchange", show);
  addEventListener("keydown", onKey);
  show();
}

void start();
