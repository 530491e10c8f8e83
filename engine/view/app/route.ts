// All that a link can say is in the fragment, so links work in a file too.

export interface Route {
  page: "runs" | "compare" | "overview" | "evals";
  runs: string[];
  show: string;
  tag: string;
  q: string;
  /** The attempt that is open. */
  eval: string;
  agent: string;
  attempt: string;
}

const RELEASE_CHECK_MS = 50;
const KEYS = ["show", "tag", "q", "eval", "agent", "attempt"] as const;

export function currentRoute(): Route {
  const [path, query] = location.hash.split("?");
  const params = new URLSearchParams(query);
  const page = (["compare", "overview", "evals"] as const).find((name) => path === `#/${name}`) ?? "runs";
  const values = Object.fromEntries(KEYS.map((key) => [key, params.get(key) ?? ""])) as Pick<Route, (typeof KEYS)[number]>;
  return { page, runs: params.getAll("run"), ...values };
}

export function link(route: Pick<Route, "page"> & Partial<Route>): string {
  const params = new URLSearchParams(route.runs?.map((run) => ["run", run]));
  for (const key of KEYS) if (route[key]) params.set(key, route[key]);
  return `#/${route.page}${params.size > 0 ? `?${params}` : ""}`;
}

/** Changes part of the route. Small steps replace it, so that Back undoes large ones. */
export function navigate(changes: Partial<Route>, how: "push" | "replace" = "push"): void {
  history[how === "push" ? "pushState" : "replaceState"](null, "", link({ ...currentRoute(), ...changes }));
  dispatchEvent(new HashChangeEvent("hashchange"));
}

export interface Page {
  element: HTMLElement;
  /** Follows a change of route within the page. */
  show?(route: Route): void;
  /** Reports whether the key meant something. */
  key?(key: string): boolean;
}

/** Calls step until the signal ends, each time after the milliseconds that it returns. */
export async function poll(signal: AbortSignal, step: () => Promise<number | null>): Promise<void> {
  while (!signal.aborted) {
    const wait = await step();
    if (wait === null) return;
    await sleep(wait);
  }
}

/** Waits while a mouse button is down. Redrawing between its press and release would lose the click. */
export async function released(): Promise<void> {
  while (document.body.matches(":active")) await sleep(RELEASE_CHECK_MS);
}

function sleep(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}
