import { card, type Child, h, table } from "./dom.ts";
import { compact, cost, decimal, duration, tokens, UNKNOWN } from "./format.ts";
import type { AgentSummary } from "./types.ts";
import { agentName, estimateFigure, figure, outcomeCounts, series, whisker } from "./widgets.ts";

/** An agent in a run. Its index picks its colour. */
export interface Entrant {
  agent: AgentSummary;
  index: number;
  run?: string;
}

const rate = ({ agent }: Entrant): number => agent.passRate?.value ?? -1;

export function leaderboard(entrants: Entrant[]): HTMLElement {
  const ranked = entrants.toSorted((a, b) => rate(b) - rate(a));
  const metered = entrants.some(({ agent }) => agent.usage);
  const row = (entrant: Entrant): Child => {
    const { agent, index, run } = entrant;
    const { usage, judgeUsage, latencyMs } = agent;
    const rank = agent.passRate ? ranked.findIndex((other) => rate(other) === rate(entrant)) + 1 : UNKNOWN;
    return h(
      "tr",
      "",
      h("td", "rank", rank),
      h(
        "td",
        "",
        h("div", "entrant", agentName(agent.name, index), run && h("span", "muted", run)),
        outcomeCounts(agent.counts, agent.softMisses),
      ),
      h("td", "wide", h("div", "rate", estimateFigure(agent.passRate), whisker(agent.passRate, series(index)))),
      h("td", "", estimateFigure(agent.meanScore, decimal)),
      metered && [
        h("td", "", figure(cost(usage), judgeUsage && `judge ${cost(judgeUsage)}`)),
        h("td", "", usage ? figure(compact(tokens(usage)), `${compact(usage.outputTokens)} out`) : UNKNOWN),
      ],
      h("td", "", latencyMs ? figure(duration(latencyMs.p50), `p95 ${duration(latencyMs.p95)}`) : UNKNOWN),
    );
  };
  const head = ["", "Agent", "Pass rate", "Mean score", metered && "Cost", metered && "Tokens", "Latency"];
  const board = card("Leaderboard", "95% intervals. Rates leave out errored and skipped attempts.", table(head, ranked.map(row)));
  board.classList.add("leaderboard");
  return board;
}
