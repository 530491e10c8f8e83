const deepestShown = 6;

/** Shows a value on one line, much as Node does. */
export function inspect(value: unknown, parents: object[] = []): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "function") return `[Function ${value.name || "(anonymous)"}]`;
  if (typeof value !== "object" || value === null || value instanceof RegExp || value instanceof Error) return String(value);
  if (value instanceof Date) return value.toJSON() ?? "Invalid Date";
  if (value instanceof Promise) return "[Promise]";
  if (parents.includes(value)) return "[Circular]";
  if (parents.length >= deepestShown) return "…";
  const path = [...parents, value];
  const show = (inner: unknown): string => inspect(inner, path);
  if (Array.isArray(value) || value instanceof Uint8Array) return `[${Array.from(value, show).join(", ")}]`;
  if (value instanceof Set) return `Set {${Array.from(value, show).join(", ")}}`;
  if (value instanceof Map) return `Map {${Array.from(value, ([key, inner]) => `${show(key)} => ${show(inner)}`).join(", ")}}`;
  if ("toJSON" in value && typeof value.toJSON === "function") return show(value.toJSON());
  return `{${Object.entries(value).map(([key, inner]) => `${key}: ${show(inner)}`).join(", ")}}`;
}

function plain(value: unknown): string {
  return typeof value === "string" ? value : inspect(value);
}

/** Formats the arguments of console.log. */
export function format(values: unknown[]): string {
  const [first, ...rest] = values;
  if (typeof first !== "string" || rest.length === 0) return values.map(plain).join(" ");
  const filled = first.replace(/%[sdifjoOc%]/g, (directive) => {
    if (directive === "%%") return "%";
    if (rest.length === 0) return directive;
    const value = rest.shift();
    if (directive === "%c") return "";
    if (directive === "%j") return JSON.stringify(value);
    return directive === "%i" ? String(Math.trunc(Number(value))) : plain(value);
  });
  return [filled, ...rest.map(plain)].join(" ");
}
