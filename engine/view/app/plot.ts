import { card, type Child, fill, h, svg } from "./dom.ts";
import { compact, decimal, dollars, duration, percent } from "./format.ts";
import type { Entrant } from "./leaderboard.ts";
import type { AgentSummary, Estimate } from "./types.ts";
import { intervalText, series } from "./widgets.ts";

interface Axis {
  label: string;
  title: string;
  of(agent: AgentSummary): number | undefined;
  format(value: number): string;
}

const X_AXES: Axis[] = [
  { label: "Cost", title: "Mean cost of an attempt", of: (agent) => agent.attemptCostUSD?.mean, format: dollars },
  { label: "Tokens", title: "Mean tokens in an attempt", of: (agent) => agent.attemptTokens?.mean, format: compact },
  { label: "Latency", title: "Median latency", of: (agent) => agent.latencyMs?.p50, format: duration },
];
const Y_AXES = [
  { label: "Pass rate", of: (agent: AgentSummary) => agent.passRate, format: percent },
  { label: "Mean score", of: (agent: AgentSummary) => agent.meanScore, format: decimal },
] as const;

const BOX = { width: 600, height: 320, left: 52, right: 572, top: 16, bottom: 270 };
const LABEL = { letters: 34, letterWidth: 6.4, height: 14 };

interface Point {
  entrant: Entrant;
  x: number;
  y: Estimate;
}

/** The choice of axes outlives the redrawing of a live run. */
const chosen: { x?: Axis; y: (typeof Y_AXES)[number] } = { y: Y_AXES[0] };

export function plot(entrants: Entrant[]): HTMLElement {
  const [switches, body] = [h("span", "switches"), h("div", "plot")];
  const draw = (): void => {
    const known = X_AXES.filter((axis) => entrants.some(({ agent }) => axis.of(agent) !== undefined));
    const spreads = (axis: Axis): boolean => entrants.some(({ agent }) => axis.of(agent));
    const xAxis = known.find((axis) => axis === chosen.x) ?? known.find(spreads) ?? known[0];
    const choose = (label: string, pressed: boolean, change: Partial<typeof chosen>): Child => {
      const onclick = (): void => {
        Object.assign(chosen, change);
        draw();
      };
      return h("button", { type: "button", "aria-pressed": pressed, onclick }, label);
    };
    fill(
      switches,
      h(
        "span",
        "segmented small",
        Y_AXES.map((y) => choose(y.label, y === chosen.y, { y })),
      ),
      xAxis &&
        h(
          "span",
          "segmented small",
          known.map((x) => choose(x.label, x === xAxis, { x })),
        ),
    );
    if (!xAxis) {
      fill(body, h("p", "empty", "Nothing has been scored."));
      return;
    }
    const points = entrants.flatMap((entrant): Point[] => {
      const [x, y] = [xAxis.of(entrant.agent), chosen.y.of(entrant.agent)];
      return x !== undefined && y ? [{ entrant, x, y }] : [];
    });
    const absent = entrants.filter((entrant) => !points.some((point) => point.entrant === entrant));
    fill(
      body,
      chart(points, xAxis),
      !known.some((axis) => axis.label === "Cost") && h("p", "muted", "No agent's cost is known."),
      absent.length > 0 && h("p", "muted", `Unknown for ${absent.map(({ agent }) => agent.name).join(", ")}.`),
    );
  };
  draw();
  return card("Cost against score", switches, body);
}

/** A round step that divides a range into about five. */
function step(range: number): number {
  const power = 10 ** Math.floor(Math.log10(range / 5));
  return power * ([1, 2, 5].find((multiple) => range / (power * multiple) <= 5) ?? 10);
}

function chart(points: Point[], axis: Axis): SVGElement {
  const largest = 1.08 * Math.max(0, ...points.map((point) => point.x)) || 1;
  const tick = step(largest);
  const ticks = Array.from({ length: Math.ceil(largest / tick) + 1 }, (_, i) => i * tick);
  const x = (value: number): number => BOX.left + (value / (ticks.at(-1) ?? 1)) * (BOX.right - BOX.left);
  const y = (value: number): number => BOX.bottom - value * (BOX.bottom - BOX.top);

  // The frontier joins the agents that no cheaper one beats.
  const frontier: Point[] = [];
  for (const point of points.toSorted((a, b) => a.x - b.x || b.y.value - a.y.value)) {
    if (point.y.value > (frontier.at(-1)?.y.value ?? -1)) frontier.push(point);
  }

  const labels: { from: number; to: number; y: number }[] = [];
  const mark = ({ entrant, x: value, y: score }: Point): Child => {
    const { name } = entrant.agent;
    const ambiguous = points.some((other) => other.entrant !== entrant && other.entrant.agent.name === name);
    const whole = ambiguous ? `${entrant.run} ${name}` : name;
    const label = whole.length > LABEL.letters ? `${whole.slice(0, LABEL.letters - 1)}…` : whole;
    const [cx, cy, width] = [x(value), y(score.value), label.length * LABEL.letterWidth];
    const from = cx + 11 + width > BOX.width ? cx - 11 - width : cx + 11;
    const place = { from, to: from + width, y: cy + 4 };
    const collides = (): boolean =>
      labels.some((other) => other.from < place.to && place.from < other.to && Math.abs(other.y - place.y) < LABEL.height);
    while (collides()) place.y += score.value > 0.5 ? 2 : -2;
    labels.push(place);
    return svg(
      "g",
      { class: "point", "--series": series(entrant.index) },
      svg(
        "title",
        {},
        `${name} ${entrant.run ?? ""}\n${chosen.y.format(score.value)} ${intervalText(score, chosen.y.format)}\n${axis.format(value)}`,
      ),
      score.interval && svg("path", { d: `M${cx - 4} ${y(score.interval.low)}h8m-4 0V${y(score.interval.high)}m-4 0h8` }),
      svg("circle", { cx, cy, r: 6 }),
      svg("text", { x: from < cx ? place.to : from, y: place.y, "text-anchor": from < cx ? "end" : "start" }, label),
    );
  };
  return svg(
    "svg",
    {
      viewBox: `0 0 ${BOX.width} ${BOX.height}`,
      role: "img",
      "aria-label": `${chosen.y.label} against ${axis.title.toLowerCase()}`,
    },
    [0, 0.2, 0.4, 0.6, 0.8, 1].map((value) => [
      svg("path", { class: "rule", d: `M${BOX.left} ${y(value)}H${BOX.right}` }),
      svg("text", { x: BOX.left - 10, y: y(value) + 4, "text-anchor": "end" }, chosen.y.format(value).replace(".0%", "%")),
    ]),
    ticks.map((value) =>
      svg("text", { x: x(value), y: BOX.bottom + 20, "text-anchor": "middle" }, value ? axis.format(value) : "0"),
    ),
    svg("text", { x: (BOX.left + BOX.right) / 2, y: BOX.height - 8, "text-anchor": "middle" }, axis.title),
    svg("polyline", { class: "frontier", points: frontier.map((point) => `${x(point.x)},${y(point.y.value)}`).join(" ") }),
    points.map(mark),
  );
}
