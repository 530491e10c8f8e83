import { AttemptPanel } from "./attempt.ts";
import { fill, h, icon } from "./dom.ts";
import { count, plural } from "./format.ts";
import { Grid } from "./grid.ts";
import { type Cell, FILTERS, type Run } from "./model.ts";
import { currentRoute, navigate, type Route } from "./route.ts";

const TYPING_MS = 250;
const MOVES: Record<string, [rows: number, columns: number] | undefined> = {
  j: [1, 0],
  ArrowDown: [1, 0],
  k: [-1, 0],
  ArrowUp: [-1, 0],
  l: [0, 1],
  ArrowRight: [0, 1],
  h: [0, -1],
  ArrowLeft: [0, -1],
  Home: [-Infinity, 0],
  End: [Infinity, 0],
};

/** The filters, the grid, and the attempt that is open. */
export class Evals {
  readonly element: HTMLElement;
  private readonly filters = h("div", { class: "segmented", role: "group", "aria-label": "Show" });
  private readonly tags = h("select", { "aria-label": "Tag" });
  private readonly search = h("input", { type: "search", placeholder: "Search ids and transcripts", "aria-label": "Search" });
  private readonly tally = h("span", { class: "muted tally", role: "status" });
  private readonly grid: Grid;
  private readonly panel: AttemptPanel;
  private route = currentRoute();
  /** The filter that the rows on show were chosen by. */
  private applied: string | undefined;
  private hits = { query: "", records: 0, rows: new Set<number>(), note: "", search: new AbortController() };
  private open: number | undefined;

  constructor(private readonly run: Run) {
    this.grid = new Grid(run, (cell, slot) => this.openAttempt(cell, slot));
    this.panel = new AttemptPanel(run, (cell, slot) => this.openAttempt(cell, slot), closeAttempt);
    fill(
      this.tags,
      h("option", "", "All tags"),
      run.tags.map((tag) => h("option", "", tag)),
    );
    this.tags.addEventListener("change", () => navigate({ tag: run.tags[this.tags.selectedIndex - 1] ?? "" }));
    this.search.addEventListener("input", () => navigate({ q: this.search.value }, "replace"));
    const toolbar = h(
      "div",
      "toolbar",
      this.filters,
      run.tags.length > 0 && this.tags,
      h("label", "search", icon("search"), this.search),
      this.tally,
    );
    this.element = h("div", "evals", toolbar, h("div", "split", this.grid.element, this.panel.element));
  }

  /** Takes note of new records. */
  update(slots: number[]): void {
    this.applied = undefined;
    this.grid.forget(slots);
    if (this.open !== undefined && slots.includes(this.open)) this.open = undefined;
  }

  show(route: Route): void {
    this.route = route;
    if (this.search.value !== route.q) this.search.value = route.q;
    this.tags.selectedIndex = this.run.tags.indexOf(route.tag) + 1;
    this.searchTranscripts(route.q);
    const filter = JSON.stringify([route.show, route.tag, route.q]);
    if (filter !== this.applied) {
      const changed = this.applied !== undefined;
      this.applied = filter;
      this.filter();
      if (changed) this.grid.rewind();
    }

    const row = route.eval ? this.run.ids.indexOf(route.eval) : -1;
    this.element.classList.toggle("open", route.eval !== "");
    if (row < 0) {
      this.open = undefined;
      this.panel.close(route.eval);
    } else {
      const cell = { row, column: Math.max(this.run.columns.indexOf(route.agent), 0) };
      const slot = this.run.slots(cell)[Number(route.attempt) - 1] ?? this.run.notable(cell);
      if (slot !== this.open) {
        this.open = slot;
        this.grid.select(cell);
        void this.panel.open(cell, slot);
      }
      this.panel.drawHeading(cell, slot);
    }
    this.grid.draw();
  }

  private filter(): void {
    const { run, route } = this;
    const query = route.q.toLowerCase();
    const chosen = FILTERS.find(({ name }) => name === route.show);
    const totals = FILTERS.map((filter) => ({ ...filter, total: 0 }));
    const rows: number[] = [];
    run.groups.forEach((group, row) => {
      if (route.tag && !group.tags.includes(route.tag)) return;
      if (query && !this.hits.rows.has(row) && !`${run.ids[row]}\n${group.description}`.toLowerCase().includes(query)) return;
      const marks = run.marksIn(row);
      for (const filter of totals) if (filter.test(marks)) filter.total++;
      if (!chosen || chosen.test(marks)) rows.push(row);
    });
    const offered = totals.filter(({ name, total }) => total > 0 || name === route.show || (name !== "soft" && name !== "unrun"));
    fill(
      this.filters,
      offered.map(({ name, label, total }) =>
        h(
          "button",
          { type: "button", "aria-pressed": name === route.show, onclick: () => navigate({ show: name }) },
          label,
          h("small", "", count(total)),
        ),
      ),
    );
    fill(this.tally, this.hits.note || plural(rows.length, "eval"));
    this.grid.rows = rows;
  }

  /** Ids match at once. Transcripts take a pass over the run, made again if it has grown. */
  private searchTranscripts(query: string): void {
    const { run, hits: last } = this;
    const same = query === last.query;
    if (same && (last.records === run.records || last.note)) return;
    last.search.abort();
    const hits = {
      query,
      records: run.records,
      rows: same ? last.rows : new Set<number>(),
      note: query && "Searching…",
      search: new AbortController(),
    };
    this.hits = hits;
    if (!query) return;
    const { signal } = hits.search;
    setTimeout(async () => {
      try {
        hits.rows = new Set((await run.backend.search(run.key, query, signal)).map((slot) => run.rowOf(slot)));
        hits.note = "";
      } catch (error) {
        hits.note = `Only ids were searched. ${error}`;
      }
      if (signal.aborted) return;
      this.applied = undefined;
      this.show(this.route);
    }, TYPING_MS);
  }

  private openAttempt(cell: Cell, slot = this.run.notable(cell)): void {
    const { ids, columns, header } = this.run;
    const attempt = { eval: ids[cell.row] ?? "", agent: columns[cell.column] ?? "", attempt: String((slot % header.runs) + 1) };
    navigate(attempt, this.route.eval ? "replace" : "push");
  }

  key(key: string): boolean {
    const [move, filter] = [MOVES[key], FILTERS.find((candidate) => candidate.key === key)];
    if (move) {
      const cell = this.grid.move(...move);
      if (cell && this.route.eval) this.openAttempt(cell);
    } else if (filter) navigate({ show: filter.name });
    else if (key === "/") this.search.select();
    else if (key === "Escape" && this.route.eval) closeAttempt();
    else if (key === "Enter" && this.grid.selected) this.openAttempt(this.grid.selected);
    else if ((key === "[" || key === "]") && this.grid.selected && this.open !== undefined) {
      const slot = this.open + (key === "[" ? -1 : 1);
      if (this.run.slots(this.grid.selected).includes(slot)) this.openAttempt(this.grid.selected, slot);
    } else return false;
    return true;
  }
}

function closeAttempt(): void {
  navigate({ eval: "", agent: "", attempt: "" });
}
