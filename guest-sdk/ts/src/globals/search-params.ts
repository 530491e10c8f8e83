import { percentDecode, percentEncode } from "./percent";

type Pair = [name: string, value: string];

/** Makes the parameters a view of a URL's query. */
export let bind: (params: URLSearchParams, read: () => string, write: (query: string) => void) => void;

function parse(query: string): Pair[] {
  return query
    .split("&")
    .filter(Boolean)
    .map((pair) => {
      const [name, ...value] = pair.replaceAll("+", " ").split("=");
      return [percentDecode(name!), percentDecode(value.join("="))];
    });
}

function encode(text: string): string {
  return percentEncode(text, /[^\w*.\- ]+/g).replaceAll(" ", "+");
}

function pairOf(name: unknown, value: unknown): Pair {
  return [String(name).toWellFormed(), String(value).toWellFormed()];
}

export class URLSearchParams {
  #stored: Pair[];
  #url: { read(): string; write(query: string): void; query?: string } | undefined;

  static {
    bind = (params, read, write) => (params.#url = { read, write });
  }

  constructor(init: string | Iterable<readonly [unknown, unknown]> | Record<string, unknown> = "") {
    if (typeof init !== "object" || init === null) this.#stored = parse(String(init).replace(/^\?/, ""));
    else this.#stored = Array.from(Symbol.iterator in init ? init : Object.entries(init), ([name, value]) => pairOf(name, value));
  }

  get #pairs(): Pair[] {
    const url = this.#url;
    if (url && url.query !== url.read()) this.#stored = parse((url.query = url.read()));
    return this.#stored;
  }

  #replace(pairs: Pair[]): void {
    this.#stored = pairs;
    this.#url?.write((this.#url.query = serialize(pairs)));
  }

  get size(): number {
    return this.#pairs.length;
  }

  getAll(name: string): string[] {
    return this.#pairs.filter(([key]) => key === String(name)).map(([, value]) => value);
  }

  get(name: string): string | null {
    return this.getAll(name)[0] ?? null;
  }

  has(name: string, value?: string): boolean {
    return this.getAll(name).some((held) => value === undefined || held === String(value));
  }

  append(name: string, value: string): void {
    const pairs = this.#pairs;
    pairs.push(pairOf(name, value));
    this.#replace(pairs);
  }

  delete(name: string, value?: string): void {
    this.#replace(this.#pairs.filter(([key, held]) => key !== String(name) || (value !== undefined && held !== String(value))));
  }

  set(name: string, value: string): void {
    const first = this.#pairs.findIndex(([key]) => key === String(name));
    const others = this.#pairs.filter(([key]) => key !== String(name));
    this.#replace(others.toSpliced(first < 0 ? others.length : first, 0, pairOf(name, value)));
  }

  sort(): void {
    this.#replace(this.#pairs.toSorted(([a], [b]) => Number(a > b) - Number(a < b)));
  }

  entries(): IterableIterator<Pair> {
    return this.#pairs.map((pair): Pair => [...pair]).values();
  }

  keys(): IterableIterator<string> {
    return this.#pairs.map(([name]) => name).values();
  }

  values(): IterableIterator<string> {
    return this.#pairs.map(([, value]) => value).values();
  }

  forEach(visit: (value: string, name: string, params: this) => void, self?: unknown): void {
    for (const [name, value] of this) visit.call(self, value, name, this);
  }

  [Symbol.iterator](): IterableIterator<Pair> {
    return this.entries();
  }

  get [Symbol.toStringTag](): string {
    return "URLSearchParams";
  }

  toString(): string {
    return serialize(this.#pairs);
  }
}

function serialize(pairs: Pair[]): string {
  return pairs.map(([name, value]) => `${encode(name)}=${encode(value)}`).join("&");
}
