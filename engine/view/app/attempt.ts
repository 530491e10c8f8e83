import { assertions, faultBox } from "./assertions.ts";
import { diff, sources } from "./code.ts";
import { type Child, fill, h, iconButton, notice, problem, some, text } from "./dom.ts";
import { bytes, compact, cost, count, duration, json, percent, tokens } from "./format.ts";
import { type Cell, MARK_LABELS, type Run } from "./model.ts";
import { judgements, transcript } from "./transcript.ts";
import type { Detail, Header, Usage } from "./types.ts";
import { badge, chip, figure } from "./widgets.ts";

const MOST_ATTEMPTS = 30;

/** Everything about one attempt. */
export class AttemptPanel {
  private readonly heading = h("header", "");
  private readonly jumps = h("nav", { "aria-label": "Sections" });
  private readonly body = h("div", { class: "scroll", tabindex: 0 });
  readonly element = h("aside", { class: "attempt", "aria-label": "Attempt" }, this.heading, this.jumps, this.body);
  /** Counts requests, so that a slow answer cannot replace a later one. */
  private latest = 0;

  constructor(
    private readonly run: Run,
    private readonly choose: (cell: Cell, slot?: number) => void,
    private readonly dismiss: () => void,
  ) {}

  /** Empties the panel, or says that a link names an eval which the run lacks. */
  close(unknownEval: string): void {
    this.latest++;
    fill(this.heading, h("div", "title", h("h2", "clip", unknownEval), iconButton("close", "Close", this.dismiss)));
    fill(this.jumps);
    fill(this.body, unknownEval && notice("errored", "This run has no such eval."));
  }

  drawHeading(cell: Cell, slot: number): void {
    const { run } = this;
    const [mark, group, slots] = [run.mark(slot), run.groups[cell.row], run.slots(cell)];
    const option = (label: Child, to: Cell, target: number, pressed: boolean): Child =>
      h(
        "button",
        { type: "button", "aria-pressed": pressed, onclick: () => this.choose(to, target) },
        badge(run.mark(target)),
        h("span", "clip", label),
      );
    const agents = run.columns.map((name, column) => {
      const [other, current] = [{ row: cell.row, column }, column === cell.column];
      return option(name, other, current ? slot : run.notable(other), current);
    });
    const first = Math.max(slots.indexOf(slot) - MOST_ATTEMPTS / 2, 0);
    const attempts = slots
      .slice(first, first + MOST_ATTEMPTS)
      .map((other, i) => option(`#${first + i + 1}`, cell, other, other === slot));
    fill(
      this.heading,
      h(
        "div",
        "title",
        h("h2", "clip", run.ids[cell.row]),
        chip(mark === "soft" ? "Passed, with a soft miss" : MARK_LABELS[mark], mark),
        group?.tags.slice(0, 6).map((tag) => chip(tag)),
        iconButton("close", "Close", this.dismiss),
      ),
      group?.description && h("p", "muted", group.description),
      h(
        "div",
        "switches",
        agents.length > 1 && h("div", "segmented small", agents),
        attempts.length > 1 && h("div", "segmented small", attempts),
      ),
    );
  }

  async open(cell: Cell, slot: number): Promise<void> {
    const request = ++this.latest;
    let sections: [string, Child][] = [];
    let lead: Child;
    try {
      if (this.run.mark(slot) === "unrun") lead = h("p", "empty", this.whyUnrun(cell));
      else {
        const detail = await this.run.backend.attempt(this.run.key, slot);
        const { error, skipReason } = detail.attempt;
        lead = [error && faultBox(error), skipReason && notice("info", `Skipped: ${skipReason}`)];
        sections = (await this.sections(detail)).filter(([, content]) => content);
      }
    } catch (error) {
      lead = problem(error);
    }
    if (request !== this.latest) return;
    const drawn = sections.map(([title, content]) => ({
      title,
      section: h("section", { "aria-label": title }, h("h3", "", title), content),
    }));
    fill(
      this.jumps,
      drawn.map(({ title, section }) => h("button", { type: "button", onclick: () => section.scrollIntoView() }, title)),
    );
    fill(
      this.body,
      lead,
      drawn.map(({ section }) => section),
    );
    this.body.scrollTop = 0;
  }

  private whyUnrun(cell: Cell): string {
    const { run } = this;
    if (run.header.earlyExit && run.slots(cell).some((slot) => ["passed", "soft"].includes(run.mark(slot))))
      return "Early exit spared this attempt.";
    if (!run.state?.summary) return "Reading the run…";
    return run.state.status.state === "running" ? "This attempt has not finished yet." : "This attempt was not run.";
  }

  private async sections(detail: Detail): Promise<[string, Child][]> {
    const { attempt, patches } = detail;
    const { effects = [], diff: changes = [], log } = attempt.evidence;
    return [
      ["Assertions", attempt.assertions.length > 0 && assertions(attempt.assertions)],
      ["Transcript", transcript(effects)],
      ["Judge", judgements(effects)],
      ["Files changed", changes.length > 0 && some(changes, 30, (change, i) => diff(change, patches[i] ?? ""))],
      ["Source", await sources(attempt, (path) => this.run.backend.source(this.run.key, path))],
      ["Log", text("mono box", log)],
      ["Metadata", text("mono box", json(attempt.metadata))],
      ["Fuel and limits", resources(detail, this.run.header)],
    ];
  }
}

function resources({ attempt, hostCalls }: Detail, { limits }: Header): Child {
  const effects = (kind: string): number => attempt.evidence.effects?.filter((effect) => effect.kind === kind).length ?? 0;
  const gauge = (label: string, used: number, limit: number | undefined, format: (n: number) => string, short = format): Child =>
    h(
      "div",
      { class: "gauge", title: limit && `${percent(Math.min(used / limit, 1))} of the limit` },
      h("span", "muted", label),
      figure(format(used), limit !== undefined && `of ${short(limit)}`),
      limit !== undefined && h("i", { class: used >= limit ? "full" : "", "--value": Math.min(used / limit, 1) }),
    );
  const spend = (label: string, usage: Usage | undefined): Child =>
    usage &&
    h(
      "div",
      "gauge",
      h("span", "muted", label),
      figure(`${count(tokens(usage))} tokens`, `${count(usage.outputTokens)} out, cost ${cost(usage)}`),
    );
  return h(
    "div",
    "gauges",
    gauge("Fuel", attempt.fuel, limits.fuel, count, compact),
    gauge("Memory", attempt.memoryBytes ?? 0, limits.memory, bytes),
    gauge("Time", attempt.durationMs, limits.timeout, duration),
    gauge("Host calls", hostCalls, limits["host-calls"], count),
    gauge("Sends", effects("send"), limits.sends, count),
    gauge("Judge calls", effects("judge"), limits["judge-calls"], count),
    h("div", "gauge", h("span", "muted", "Agent"), figure(attempt.agent, attempt.model)),
    spend("Agent's usage", attempt.usage),
    spend("Judge's usage", attempt.judgeUsage),
  );
}
