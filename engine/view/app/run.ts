import { type Child, fill, h, notice, problem, visible } from "./dom.ts";
import { Evals } from "./evals.ts";
import { count, date, duration, plural } from "./format.ts";
import { Run } from "./model.ts";
import { overview } from "./overview.ts";
import { currentRoute, link, navigate, type Page, poll, released, type Route } from "./route.ts";
import type { Backend, State } from "./types.ts";
import { chip, outcomeBar, outcomeCounts, statusChip } from "./widgets.ts";

const RUNNING_MS = 700;
/** A run that has ended may yet be resumed. */
const IDLE_MS = 4000;

/** One run: its heading, then its overview or its evals. */
export class RunPage implements Page {
  private readonly heading = h("div", "run-heading");
  private readonly notices = h("div", "notices");
  private readonly body = h("div", "run-body", h("p", "empty", "Reading the run…"));
  private readonly sheet = h("div", "sheet stack");
  private readonly scroller = h("div", "scroll", this.sheet);
  readonly element = h("main", "run", this.heading, this.notices, this.body);
  private run: Run | undefined;
  private evals: Evals | undefined;
  private route = currentRoute();

  constructor(backend: Backend, key: string, signal: AbortSignal) {
    void poll(signal, async () => {
      try {
        const [state, layout] = await Promise.all([backend.state(key, this.run?.records ?? 0), !this.run && backend.layout(key)]);
        if (layout) this.run = new Run(backend, key, layout);
        await released();
        if (!signal.aborted) this.update(state);
        if (!state.summary) return 0;
        if (state.status.state === "running") return RUNNING_MS;
      } catch (error) {
        fill(this.notices, problem(error));
        if (!this.run) fill(this.body);
      }
      return backend.live ? IDLE_MS : null;
    });
  }

  private update(state: State): void {
    const { run } = this;
    if (!run) return;
    // Another run has taken the folder.
    if (state.started !== run.header.started) location.reload();
    const { reason } = state.status;
    fill(this.notices, state.problem && problem(state.problem), reason && notice("info", `The run stopped early: ${reason}.`));
    if (state.slots.length === 0 && run.state?.summary && run.state.status.state === state.status.state) return;
    run.apply(state);
    this.evals ??= new Evals(run);
    this.evals.update(state.slots);
    this.drawHeading(run, state);
    fill(
      this.sheet,
      state.summary
        ? overview(run, state.summary)
        : h("p", "empty", `Reading the run: ${plural(run.records, "attempt")} so far…`),
    );
    document.title = visible(`${run.header.pack.name} · wasmeval`);
    this.show(this.route);
  }

  show(route: Route): void {
    this.route = route;
    if (!this.evals) return;
    const content = route.page === "evals" ? this.evals.element : this.scroller;
    if (content.parentNode !== this.body) fill(this.body, content);
    for (const tab of this.heading.querySelectorAll<HTMLElement>("nav a"))
      tab.ariaCurrent = tab.dataset.page === route.page ? "page" : null;
    if (route.page === "evals") this.evals.show(route);
  }

  key(key: string): boolean {
    if (key !== "o" && key !== "g") return this.route.page === "evals" && (this.evals?.key(key) ?? false);
    navigate({ page: key === "o" ? "overview" : "evals" });
    return true;
  }

  private drawHeading({ header, key }: Run, { status, summary }: State): void {
    const facts = [
      date(header.started),
      status.elapsedMs > 0 && `took ${duration(status.elapsedMs)}`,
      header.runs > 1 && `${count(header.runs)} runs of each eval`,
      header.experiment && `experiment ${header.experiment}`,
      header.judges?.length ? `judged by ${header.judges.map((judge) => judge.name).join(", ")}` : "",
      header.shard && `shard ${header.shard.index}/${header.shard.count}`,
      header.strict && "strict",
      `seed ${header.seed}`,
    ];
    const tab = (page: Route["page"], ...label: Child[]): Child =>
      h("a", { href: link({ page, runs: [key] }), "data-page": page }, label);
    fill(
      this.heading,
      h(
        "div",
        "title",
        h("h1", { class: "clip", title: header.pack.digest }, header.pack.name || key),
        header.pack.version && chip(header.pack.version),
        statusChip(status),
        h("span", "muted clip", facts.filter(Boolean).join(" · ")),
      ),
      h(
        "div",
        "tabs",
        h("nav", "", tab("overview", "Overview"), tab("evals", "Evals", h("small", "", count(header.evals)))),
        summary && h("div", "progress", outcomeCounts(summary.counts, summary.softMisses), outcomeBar(summary.counts)),
      ),
    );
  }
}
