import { card, type Child, h, notice, table } from "./dom.ts";
import { compact, cost, count, decimal, percent, plural, tokens, UNKNOWN } from "./format.ts";
import { leaderboard } from "./leaderboard.ts";
import type { Run } from "./model.ts";
import { plot } from "./plot.ts";
import { link, type Route } from "./route.ts";
import type { AgentSummary, Estimate, Summary } from "./types.ts";
import { agentName, estimateFigure, figure, intervalText, series, whisker } from "./widgets.ts";

const MOST_ROWS = 30;
const MOST_FLAKY = 8;

type Link = (filter: Partial<Route>) => string;

export function overview(run: Run, summary: Summary): Child {
  const { agents } = summary;
  const entrants = agents.map((agent, index) => ({ agent, index }));
  const toEvals: Link = (filter) => link({ page: "evals", runs: [run.key], ...filter });
  return [
    summary.biased &&
      notice(
        "info",
        `Early exit cut ${plural(summary.cut, "attempt")}, so pass rates and mean scores are biased. pass@k is not.`,
      ),
    tiles(summary, toEvals),
    leaderboard(entrants),
    h("div", "cards", plot(entrants), byTag(agents, toEvals), byAssertion(agents), repeats(agents), flaky(agents, toEvals)),
  ];
}

function tiles({ agents, counts, softMisses }: Summary, toEvals: Link): HTMLElement {
  const tile = (label: string, value: string, note: string, kind = "", href?: string): Child =>
    h(
      href ? "a" : "div",
      { class: `tile ${value === "0" ? "" : kind}`, href },
      h("span", "", label),
      h("strong", "", value),
      h("small", "clip", note),
    );
  const best = agents.toSorted((a, b) => (b.passRate?.value ?? -1) - (a.passRate?.value ?? -1))[0];
  const rate = best?.passRate;
  const codes = [...new Set(agents.flatMap((agent) => Object.keys(agent.errors)))];
  const usages = agents.flatMap((agent) => (agent.judgeUsage ? [agent.usage, agent.judgeUsage] : [agent.usage]));
  const used = usages.reduce((sum, usage) => sum + (usage ? tokens(usage) : 0), 0);
  return h(
    "div",
    "tiles",
    agents.length > 1
      ? tile("Best pass rate", rate ? percent(rate.value) : UNKNOWN, rate ? best.name : "")
      : tile("Pass rate", rate ? percent(rate.value) : UNKNOWN, intervalText(rate)),
    tile("Passed", count(counts.passed), `${count(counts.skipped)} skipped, ${count(counts.unrun)} unrun`, "passed", toEvals({})),
    tile("Failed", count(counts.failed), "missed an assertion", "failed", toEvals({ show: "failed" })),
    tile("Errored", count(counts.errored), codes.join(", ") || "could not be measured", "errored", toEvals({ show: "errored" })),
    tile("Soft misses", count(softMisses), "below a soft threshold", "soft", toEvals({ show: "soft" })),
    tile("Cost", cost(...usages), used > 0 ? `${compact(used)} tokens` : "no usage reported"),
  );
}

interface Measure {
  name: string;
  estimate: Estimate | null;
  note: string;
}

/** A card that compares the agents on each of some named measures. */
function breakdown(
  title: string,
  note: string,
  measures: Measure[][],
  format: (value: number) => string,
  label: (name: string) => Child,
): Child {
  const names = [...new Set(measures.flat().map((measure) => measure.name))];
  if (names.length === 0) return null;
  const line = (measure: Measure | undefined, index: number): Child =>
    h(
      "div",
      { class: "measure", title: intervalText(measure?.estimate, format) },
      whisker(measure?.estimate, series(index)),
      h("span", "", measure?.estimate ? format(measure.estimate.value) : UNKNOWN),
      h("small", "", measure?.note),
    );
  const rows = names.slice(0, MOST_ROWS).map((name) => {
    const lines = measures.map((own, index) =>
      line(
        own.find((measure) => measure.name === name),
        index,
      ),
    );
    return h("div", "breakdown", h("div", { class: "clip", title: name }, label(name)), h("div", "", lines));
  });
  return card(title, names.length > MOST_ROWS ? `${note}, for ${MOST_ROWS} of ${count(names.length)}` : note, rows);
}

function byTag(agents: AgentSummary[], toEvals: Link): Child {
  const measures = agents.map(({ tags }) =>
    tags.map(({ tag, passRate, counts }) => {
      const unscored = (["errored", "skipped"] as const)
        .filter((kind) => counts[kind] > 0)
        .map((kind) => `${count(counts[kind])} ${kind}`);
      return {
        name: tag,
        estimate: passRate,
        note: [`${count(counts.passed)}/${count(counts.passed + counts.failed)}`, ...unscored].join(", "),
      };
    }),
  );
  return breakdown("Tags", "Pass rate", measures, percent, (tag) => h("a", { href: toEvals({ tag }) }, tag));
}

export function byAssertion(agents: AgentSummary[]): Child {
  const measures = agents.map(({ metrics }) =>
    metrics.map((metric) => ({
      name: metric.name,
      estimate: metric.meanScore,
      note: `${count(metric.missed)} of ${count(metric.count)} missed`,
    })),
  );
  return breakdown("Assertions", "Mean score", measures, decimal, (name) => h("code", "", name));
}

function repeats(agents: AgentSummary[]): Child {
  const rows = agents.flatMap((agent, index) =>
    agent.repeats
      .filter(({ k }) => k > 1)
      .map(({ k, passAtK, passHatK, tooFew }, place) =>
        h(
          "tr",
          place > 0 ? "continued" : "",
          h("td", "", place === 0 && agentName(agent.name, index)),
          h("td", "", figure(k, tooFew > 0 && `${plural(tooFew, "eval")} had too few`)),
          h("td", "", estimateFigure(passAtK)),
          h("td", "", estimateFigure(passHatK)),
        ),
      ),
  );
  return (
    rows.length > 0 &&
    card("Repeats", "The chance that any, and that all, of k attempts pass", table(["Agent", "k", "pass@k", "pass^k"], rows))
  );
}

function flaky(agents: AgentSummary[], toEvals: Link): Child {
  const all = agents.flatMap((agent, index) => agent.flaky.map((flake) => ({ ...flake, agent: agent.name, index })));
  const evenness = ({ passed, failed }: (typeof all)[number]): number => Math.min(passed, failed) / (passed + failed);
  all.sort((a, b) => evenness(b) - evenness(a) || Number(a.id > b.id) - Number(a.id < b.id));
  const rows = all
    .slice(0, MOST_FLAKY)
    .map(({ id, agent, index, passed, failed }) =>
      h(
        "tr",
        "",
        h("td", "", h("a", { class: "clip", href: toEvals({ show: "different", eval: id, agent }) }, id)),
        h("td", "", agentName(agent, index)),
        h("td", "", `${passed} of ${passed + failed}`),
      ),
    );
  const seeAll = h("a", { href: toEvals({ show: "different" }) }, `${count(all.length)} in all`);
  return all.length > 0 && card("Flaky evals", seeAll, table(["Eval", "Agent", "Passed"], rows));
}
