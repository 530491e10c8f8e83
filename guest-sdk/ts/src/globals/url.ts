import { bind, URLSearchParams } from "./search-params";
import { defaultPorts, encodeFragment, encodeQuery, encodeUser, normalizePath, parseHostAndPort, parsePort, parseURL, type Parts } from "./url-parse";

function partsOf(input: unknown, base: unknown): Parts | undefined {
  if (base === undefined) return parseURL(String(input), undefined);
  const from = parseURL(String(base), undefined);
  return from && parseURL(String(input), from);
}

function validParts(input: unknown, base?: unknown): Parts {
  const parts = partsOf(input, base);
  if (!parts) throw Object.assign(new TypeError("Invalid URL"), { code: "ERR_INVALID_URL", input });
  return parts;
}

/** As the standard has it, a setter ignores a value that is not valid. */
class URL {
  #parts: Parts;
  #params: URLSearchParams | undefined;

  constructor(input: unknown, base?: unknown) {
    this.#parts = validParts(input, base);
  }

  static canParse(input: unknown, base?: unknown): boolean {
    return partsOf(input, base) !== undefined;
  }

  static parse(input: unknown, base?: unknown): URL | null {
    return URL.canParse(input, base) ? new URL(input, base) : null;
  }

  get href(): string {
    const { scheme, username, password, host, path, query, fragment } = this.#parts;
    const user = username || password ? `${username}${password && `:${password}`}@` : "";
    const withoutHost = path.startsWith("//") ? "/." : "";
    const authority = host === undefined ? withoutHost : `//${user}${this.host}`;
    return `${scheme}:${authority}${path}${query === undefined ? "" : `?${query}`}${fragment === undefined ? "" : `#${fragment}`}`;
  }
  set href(value: string) {
    this.#parts = validParts(value);
  }

  get origin(): string {
    const { scheme, path } = this.#parts;
    if (scheme === "blob" && /^https?:/i.test(path)) return URL.parse(path)?.origin ?? "null";
    return defaultPorts.get(scheme) ? `${scheme}://${this.host}` : "null";
  }

  get protocol(): string {
    return `${this.#parts.scheme}:`;
  }
  set protocol(value: string) {
    const scheme = /^[a-z][a-z\d+.-]*(?=:|$)/i.exec(value)?.[0].toLowerCase();
    if (!scheme || defaultPorts.has(scheme) !== defaultPorts.has(this.#parts.scheme) || this.#parts.host === "") return;
    this.#parts = partsOf(this.href.replace(/^[^:]*/, scheme), undefined) ?? this.#parts;
  }

  get #hasServer(): boolean {
    return Boolean(this.#parts.host) && this.#parts.scheme !== "file";
  }

  get username(): string {
    return this.#parts.username;
  }
  set username(value: string) {
    if (this.#hasServer) this.#parts.username = encodeUser(String(value));
  }

  get password(): string {
    return this.#parts.password;
  }
  set password(value: string) {
    if (this.#hasServer) this.#parts.password = encodeUser(String(value));
  }

  get host(): string {
    return this.hostname + (this.port && `:${this.port}`);
  }
  set host(value: string) {
    const text = String(value).replace(/[/?#].*/s, "");
    const place = this.#parts.opaque ? undefined : parseHostAndPort(text, this.#parts.scheme);
    if (place) Object.assign(this.#parts, /:\d+$/.test(text) ? place : { host: place.host });
  }

  get hostname(): string {
    return this.#parts.host ?? "";
  }
  set hostname(value: string) {
    if (!/:[^\]]*$/.test(value)) this.host = value;
  }

  get port(): string {
    return this.#parts.port;
  }
  set port(value: string) {
    const digits = /^\d+|^$/.exec(value)?.[0];
    if (this.#hasServer && digits !== undefined) this.#parts.port = parsePort(digits, this.#parts.scheme) ?? this.port;
  }

  get pathname(): string {
    return this.#parts.path;
  }
  set pathname(value: string) {
    if (!this.#parts.opaque) this.#parts.path = normalizePath(String(value), this.#parts.scheme);
  }

  get search(): string {
    return this.#parts.query ? `?${this.#parts.query}` : "";
  }
  set search(value: string) {
    this.#parts.query = value === "" ? undefined : encodeQuery(String(value).replace(/^\?/, ""), this.#parts.scheme);
  }

  get searchParams(): URLSearchParams {
    if (!this.#params) {
      this.#params = new URLSearchParams();
      bind(this.#params, () => this.#parts.query ?? "", (query) => (this.#parts.query = query || undefined));
    }
    return this.#params;
  }

  get hash(): string {
    return this.#parts.fragment ? `#${this.#parts.fragment}` : "";
  }
  set hash(value: string) {
    this.#parts.fragment = value === "" ? undefined : encodeFragment(String(value).replace(/^#/, ""));
  }

  get [Symbol.toStringTag](): string {
    return "URL";
  }

  toString(): string {
    return this.href;
  }

  toJSON(): string {
    return this.href;
  }
}

Object.assign(globalThis, { URL, URLSearchParams });
