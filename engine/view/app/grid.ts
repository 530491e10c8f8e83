import { type Child, fill, h } from "./dom.ts";
import { decimal, duration } from "./format.ts";
import { type Cell, MARK_LABELS, type Run } from "./model.ts";
import type { Preview } from "./types.ts";
import { agentName, badge, chip, estimateFigure } from "./widgets.ts";

const ROW_PX = 76;
const HEAD_PX = 44;
/** Browsers cap an element's height. Beyond this, a pixel of scrolling stands for more than one. */
const TALLEST_PX = 8_000_000;
const SPARE_ROWS = 2;
const MOST_BADGES = 6;
const MOST_FETCHED = 500;
const KEPT_PREVIEWS = 20_000;

/** Evals by agents. Only the rows in view exist, and their text is fetched as they appear. */
export class Grid {
  private readonly head = h("div", { class: "grid-row grid-head", role: "row" });
  private readonly window = h("div", { class: "grid-window", role: "rowgroup" });
  private readonly body = h("div", "grid-body", this.window);
  readonly element = h("div", { class: "grid", role: "grid", "aria-label": "Evals by agent", tabindex: 0 }, this.head, this.body);
  rows: number[] = [];
  selected: Cell | undefined;
  private readonly previews = new Map<number, Preview | null>();
  private fetching = false;

  constructor(
    private readonly run: Run,
    private readonly open: (cell: Cell, slot?: number) => void,
  ) {
    this.element.style.setProperty("--columns", String(run.columns.length));
    this.element.style.setProperty("--row", `${ROW_PX}px`);
    this.element.style.setProperty("--head", `${HEAD_PX}px`);
    this.element.addEventListener("scroll", () => this.drawRows(), { passive: true });
    new ResizeObserver(() => this.drawRows()).observe(this.element);
  }

  forget(slots: number[]): void {
    for (const slot of slots) this.previews.delete(slot);
  }

  rewind(): void {
    this.element.scrollTop = 0;
  }

  draw(): void {
    const { columns, state, header } = this.run;
    const title = (name: string, index: number): Child =>
      h(
        "div",
        { role: "columnheader" },
        header.agentPerEval ? name : [agentName(name, index), estimateFigure(state?.summary?.agents[index]?.passRate)],
      );
    fill(this.head, h("div", { role: "columnheader" }, "Eval"), columns.map(title));
    this.element.ariaRowCount = String(this.rows.length + 1);
    this.drawRows();
  }

  move(rows: number, columns: number): Cell | undefined {
    const place = this.selected ? this.rows.indexOf(this.selected.row) : -1;
    const row = this.rows[clamp(place + rows, this.rows.length - 1)];
    if (row === undefined) return undefined;
    this.select({ row, column: clamp((this.selected?.column ?? 0) + columns, this.run.columns.length - 1) });
    this.element.focus({ preventScroll: true });
    return this.selected;
  }

  select(cell: Cell): void {
    this.selected = cell;
    const place = this.rows.indexOf(cell.row);
    if (place >= 0) {
      const { view, stretch } = this.measure();
      const top = Math.min(Math.max(this.element.scrollTop * stretch, (place + 1) * ROW_PX - view), place * ROW_PX);
      this.element.scrollTop = top / stretch;
    }
    this.drawRows();
    this.window.querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  private measure(): { view: number; stretch: number } {
    const [whole, view] = [this.rows.length * ROW_PX, Math.max(this.element.clientHeight - HEAD_PX, 0)];
    this.body.style.height = `${Math.min(whole, TALLEST_PX)}px`;
    return { view, stretch: whole > TALLEST_PX ? (whole - view) / (TALLEST_PX - view) : 1 };
  }

  private drawRows(): void {
    if (!this.element.isConnected) return;
    const { view, stretch } = this.measure();
    const top = this.element.scrollTop * stretch;
    const first = Math.max(Math.floor(top / ROW_PX) - SPARE_ROWS, 0);
    const shown = this.rows.slice(first, Math.ceil((top + view) / ROW_PX) + SPARE_ROWS);
    this.window.style.top = `${this.element.scrollTop - top + first * ROW_PX}px`;
    const wanted: number[] = [];
    fill(
      this.window,
      shown.length > 0 ? shown.map((row, i) => this.row(row, first + i, wanted)) : h("p", "empty", "No eval matches."),
    );
    if (wanted.length > 0 && !this.fetching) void this.fetch(wanted.slice(0, MOST_FETCHED));
  }

  private async fetch(slots: number[]): Promise<void> {
    this.fetching = true;
    if (this.previews.size > KEPT_PREVIEWS) this.previews.clear();
    for (const slot of slots) this.previews.set(slot, null);
    // The run's page reports a server that is gone, and an attempt its own damage when opened.
    for (const preview of await this.run.backend.previews(this.run.key, slots).catch(() => []))
      this.previews.set(preview.slot, preview);
    this.fetching = false;
    this.drawRows();
  }

  private row(row: number, place: number, wanted: number[]): HTMLElement {
    const { run } = this;
    let prompt = "";
    const cells = run.columns.map((_, column) => {
      const slot = run.notable({ row, column });
      if (run.mark(slot) !== "unrun" && !this.previews.has(slot)) wanted.push(slot);
      prompt ||= this.previews.get(slot)?.prompt ?? "";
      return this.cell({ row, column }, slot);
    });
    const group = run.groups[row];
    const current = this.selected?.row === row;
    const title = h(
      "div",
      { role: "rowheader", ...this.opener({ row, column: this.selected?.column ?? 0 }) },
      h(
        "div",
        "cell-line",
        h("b", { class: "clip", title: run.ids[row] }, run.ids[row]),
        group?.tags.slice(0, 2).map((tag) => chip(tag)),
      ),
      h("p", "", prompt || group?.description),
    );
    return h("div", { class: `grid-row${current ? " current" : ""}`, role: "row", "aria-rowindex": place + 2 }, title, cells);
  }

  /** Rows are redrawn as their text arrives, which would lose a click between press and release. */
  private opener(cell: Cell): Record<string, (event: Event) => void> {
    return {
      onmousedown: (event) => {
        const slot = (event.target as Element).closest<HTMLElement>("[data-slot]")?.dataset.slot;
        if ((event as MouseEvent).button === 0) this.open(cell, slot === undefined ? undefined : Number(slot));
      },
    };
  }

  private cell(cell: Cell, notable: number): HTMLElement {
    const { run } = this;
    const slots = run.slots(cell);
    const [mark, preview, score] = [run.mark(notable), this.previews.get(notable), run.score(cell)];
    const passes = slots.filter((slot) => ["passed", "soft"].includes(run.mark(slot))).length;
    const scored = passes + slots.filter((slot) => run.mark(slot) === "failed").length;
    const badges = (slots.length > MOST_BADGES ? [notable] : slots).map((slot) =>
      h("span", { "data-slot": slot }, badge(run.mark(slot))),
    );
    const selected = this.selected?.row === cell.row && this.selected.column === cell.column;
    const unanswered = mark === "errored" || mark === "skipped" || !preview?.reply;
    return h(
      "div",
      {
        class: `cell is-${mark}`,
        role: "gridcell",
        "aria-selected": selected,
        title: preview?.reason || undefined,
        ...this.opener(cell),
      },
      h(
        "div",
        "cell-line",
        h("span", "badges", badges),
        h("span", `verdict ${mark}`, slots.length > 1 && scored > 0 ? `${passes}/${scored}` : MARK_LABELS[mark]),
        h(
          "small",
          "clip",
          [score !== undefined && decimal(score), preview && duration(preview.durationMs)].filter(Boolean).join(" · "),
        ),
      ),
      h("p", "", unanswered ? preview?.reason : preview.reply),
    );
  }
}

function clamp(value: number, most: number): number {
  return Math.max(Math.min(value, most), 0);
}
