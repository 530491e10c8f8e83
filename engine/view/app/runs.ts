import { type Child, fill, h, notice, problem, table } from "./dom.ts";
import { date, duration, plural } from "./format.ts";
import { leaderboard } from "./leaderboard.ts";
import { byAssertion } from "./overview.ts";
import { plot } from "./plot.ts";
import { link, navigate, type Page, poll } from "./route.ts";
import type { Backend, ListedRun, State } from "./types.ts";
import { agentName, estimateFigure, figure, outcomeBar, outcomeCounts, statusChip } from "./widgets.ts";

const REFRESH_MS = 1500;
const SHOWN_AGENTS = 3;

/** The list of runs. A run's figures are fetched once it scrolls into view. */
export function runsPage(backend: Backend, signal: AbortSignal): Page {
  const body = h("div", "");
  const picked = new Set<string>();
  const compare = h(
    "button",
    { class: "button", type: "button", onclick: () => navigate({ page: "compare", runs: [...picked] }) },
    "Compare",
  );
  const pick = (key: string): void => {
    if (!picked.delete(key)) picked.add(key);
    compare.disabled = picked.size < 2;
  };
  compare.disabled = true;

  const rows = new Map<string, HTMLElement>();
  let listed = "";
  void poll(signal, async () => {
    try {
      const runs = await backend.runs();
      if (JSON.stringify(runs) !== listed) {
        listed = JSON.stringify(runs);
        const drawn = runs.map((run) => {
          const identity = JSON.stringify(run);
          if (!rows.has(identity)) rows.set(identity, runRow(backend, run, pick, signal));
          return rows.get(identity);
        });
        const empty = h(
          "p",
          "empty",
          "No runs yet. Those that ",
          h("code", "", "wasmeval run"),
          " starts in this folder appear here.",
        );
        fill(
          body,
          h(
            "section",
            "card runs",
            runs.length > 0 ? table(["", "Pack", "Agents", "Attempts", "Best pass rate", "Started", ""], drawn) : empty,
          ),
        );
      }
    } catch (error) {
      listed = "";
      fill(body, problem(error));
    }
    return backend.live ? REFRESH_MS : null;
  });

  return {
    element: h(
      "main",
      "scroll",
      h(
        "div",
        "sheet",
        h(
          "div",
          "title",
          h("h1", "", "Runs"),
          h("span", "spacer"),
          h("small", "", "Tick two or more to rank their agents together"),
          compare,
        ),
        body,
      ),
    ),
    key(key) {
      const move = { j: 1, ArrowDown: 1, k: -1, ArrowUp: -1 }[key];
      const links = [...body.querySelectorAll("a")];
      if (move) links[Math.max(links.indexOf(document.activeElement as HTMLAnchorElement) + move, 0)]?.focus();
      return move !== undefined;
    },
  };
}

function runRow(
  backend: Backend,
  { key, header, problem: unreadable }: ListedRun,
  pick: (key: string) => void,
  signal: AbortSignal,
): HTMLElement {
  if (!header) return h("tr", "", h("td", ""), h("td", "", key), h("td", { class: "errored", colspan: 5 }, unreadable));
  const [counts, rate, started, status] = [h("td", "wide"), h("td", ""), h("td", "", figure(date(header.started))), h("td", "")];
  const more = header.agents.length - SHOWN_AGENTS;
  const row = h(
    "tr",
    "",
    h("td", "", h("input", { type: "checkbox", "aria-label": `Compare ${key}`, onchange: () => pick(key) })),
    h("td", "", figure(h("a", { class: "clip", href: link({ page: "overview", runs: [key] }) }, header.pack.name || key), key)),
    h(
      "td",
      "",
      h(
        "div",
        "agents",
        header.agents.slice(0, SHOWN_AGENTS).map(({ name }, index) => agentName(name, index)),
        more > 0 && h("small", "", `${more} more`),
      ),
    ),
    counts,
    rate,
    started,
    status,
  );
  const draw = ({ summary, status: now, problem: damage }: State): void => {
    if (!summary) return;
    const best = summary.agents.map((agent) => agent.passRate).sort((a, b) => (b?.value ?? -1) - (a?.value ?? -1))[0];
    fill(
      counts,
      outcomeBar(summary.counts),
      outcomeCounts(summary.counts, summary.softMisses),
      damage && h("small", "errored", damage),
    );
    fill(rate, estimateFigure(best), summary.biased && h("small", "", "biased by early exit"));
    fill(started, figure(date(header.started), now.elapsedMs > 0 && `took ${duration(now.elapsedMs)}`));
    fill(status, statusChip(now));
  };
  const watcher = new IntersectionObserver((entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    watcher.disconnect();
    poll(signal, async () => {
      const state = await backend.summary(key);
      draw(state);
      return state.status.state === "running" ? REFRESH_MS : null;
    }).catch((error: unknown) => fill(counts, problem(error)));
  });
  watcher.observe(row);
  return row;
}

/** One leaderboard for the agents of several runs. */
export function comparePage(backend: Backend, keys: string[]): Page {
  const body = h("div", "stack");
  const load = async (): Promise<Child> => {
    const [listed, states] = await Promise.all([backend.runs(), Promise.all(keys.map((key) => backend.summary(key)))]);
    const packs = new Set(
      listed.filter(({ key }) => keys.includes(key)).map(({ header }) => `${header?.pack.digest} ${header?.evals}`),
    );
    const entrants = states
      .flatMap(({ summary }, i) => summary?.agents.map((agent) => ({ agent, run: keys[i] ?? "" })) ?? [])
      .map((entrant, index) => ({ ...entrant, index }));
    return [
      packs.size > 1 &&
        notice(
          "info",
          "These runs differ in their packs or evals. ",
          h("code", "", "wasmeval compare"),
          " pairs the evals that two runs share.",
        ),
      states.some(({ summary }) => summary?.biased) && notice("info", "Early exit cut attempts, so some pass rates are biased."),
      states.map((state) => state.problem && problem(state.problem)),
      leaderboard(entrants),
      h("div", "cards", plot(entrants), byAssertion(entrants.map(({ agent }) => agent))),
    ];
  };
  void load()
    .catch(problem)
    .then((content) => fill(body, content));
  return {
    element: h(
      "main",
      "scroll",
      h("div", "sheet", h("div", "title", h("h1", "", `Comparing ${plural(keys.length, "run")}`)), body),
    ),
  };
}
