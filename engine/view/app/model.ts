import type { Backend, Header, Layout, RowGroup, State } from "./types.ts";

/** Indexed by the marks of index.go. A soft attempt passed but missed a soft threshold. */
export const MARKS = ["unrun", "passed", "failed", "errored", "skipped", "soft"] as const;
export type Mark = (typeof MARKS)[number];

export const MARK_LABELS: Record<Mark, string> = {
  unrun: "Not run",
  passed: "Passed",
  failed: "Failed",
  errored: "Errored",
  skipped: "Skipped",
  soft: "Soft miss",
};

const bit = (mark: Mark): number => 1 << MARKS.indexOf(mark);
const [UNRUN, PASSED, SOFT] = [bit("unrun"), bit("passed"), bit("soft")];
const has = (mark: Mark) => {
  const wanted = bit(mark);
  return (marks: number): boolean => (marks & wanted) !== 0;
};

function differ(marks: number): boolean {
  const outcomes = (marks & SOFT ? marks | PASSED : marks) & ~(SOFT | UNRUN);
  return (outcomes & (outcomes - 1)) !== 0;
}

/** Each filter tests the set of marks in a row. */
export const FILTERS = [
  { name: "", label: "All", key: "a", test: () => true },
  { name: "failed", label: "Failed", key: "f", test: has("failed") },
  { name: "errored", label: "Errored", key: "e", test: has("errored") },
  { name: "different", label: "Different", key: "d", test: differ },
  { name: "soft", label: "Soft misses", key: "s", test: has("soft") },
  { name: "unrun", label: "Not run", key: "u", test: has("unrun") },
];

export interface Cell {
  row: number;
  column: number;
}

/** A run's grid, at two bytes for each attempt. */
export class Run {
  readonly header: Header;
  readonly ids: string[];
  readonly groups: RowGroup[];
  readonly columns: string[];
  readonly tags: string[];
  state: State | undefined;
  /** How many of the journal's records have been applied. */
  records = 0;
  private readonly marks: Uint8Array;
  private readonly scores: Int8Array;

  constructor(
    readonly backend: Backend,
    readonly key: string,
    layout: Layout,
  ) {
    this.header = layout.header;
    this.ids = layout.ids;
    this.groups = layout.groups.flatMap((group) => Array<RowGroup>(group.rows).fill(group));
    this.columns = this.header.agentPerEval ? ["Result"] : this.header.agents.map((agent) => agent.name);
    this.tags = [...new Set(layout.groups.flatMap((group) => group.tags))].sort();
    this.marks = new Uint8Array(this.header.planned);
    this.scores = new Int8Array(this.header.planned).fill(-1);
  }

  apply(state: State): void {
    state.slots.forEach((slot, i) => {
      this.marks[slot] = state.marks[i] ?? 0;
      this.scores[slot] = state.scores[i] ?? -1;
    });
    this.records += state.slots.length;
    this.state = state;
  }

  slots({ row, column }: Cell): number[] {
    const { runs } = this.header;
    return Array.from({ length: runs }, (_, attempt) => (row * this.columns.length + column) * runs + attempt);
  }

  rowOf(slot: number): number {
    return Math.floor(slot / this.columns.length / this.header.runs);
  }

  mark(slot: number): Mark {
    return MARKS[this.marks[slot] ?? 0] ?? "unrun";
  }

  /** The attempt in a cell that most needs reading. */
  notable(cell: Cell): number {
    const slots = this.slots(cell);
    const order: Mark[] = ["failed", "errored", "soft", "passed", "skipped", "unrun"];
    return order.map((mark) => slots.find((slot) => this.mark(slot) === mark)).find((slot) => slot !== undefined) ?? 0;
  }

  score(cell: Cell): number | undefined {
    const scores = this.slots(cell)
      .map((slot) => this.scores[slot] ?? -1)
      .filter((score) => score >= 0);
    return scores.length > 0 ? scores.reduce((sum, score) => sum + score) / scores.length / 100 : undefined;
  }

  /** The marks in a row, as bits. Attempts that early exit spared are not missing. */
  marksIn(row: number): number {
    const { runs, earlyExit } = this.header;
    let all = 0;
    for (let column = 0; column < this.columns.length; column++) {
      const first = (row * this.columns.length + column) * runs;
      let marks = 0;
      for (let slot = first; slot < first + runs; slot++) marks |= 1 << (this.marks[slot] ?? 0);
      all |= earlyExit && marks & (PASSED | SOFT) ? marks & ~UNRUN : marks;
    }
    return all;
  }
}
