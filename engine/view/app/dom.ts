// Every node is made here, from text and never from markup.

export type Child = Node | string | number | false | null | undefined | Child[];
type Attributes = Record<string, string | number | boolean | undefined | ((event: Event) => void)>;
type Tag = keyof HTMLElementTagNameMap;

const HIDDEN = /(?![\n\t]|\u200c|\u200d|\r\n)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

/** Spells out control characters, and invisible ones such as bidi overrides. */
export function visible(text: string): string {
  return text.replace(HIDDEN, (hidden) => {
    const hex = (hidden.codePointAt(0) ?? 0).toString(16);
    return hex.length <= 2 ? `\\x${hex.padStart(2, "0")}` : `\\u{${hex}}`;
  });
}

function append(parent: Element, child: Child): void {
  if (Array.isArray(child)) for (const inner of child) append(parent, inner);
  else if (child instanceof Node) parent.append(child);
  else if (child || child === 0) parent.append(visible(String(child)));
}

export function fill(parent: Element, ...children: Child[]): void {
  parent.replaceChildren();
  append(parent, children);
}

function dress<E extends HTMLElement | SVGElement>(element: E, attributes: Attributes, children: Child[]): E {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value === undefined) continue;
    // The content security policy refuses style attributes, but not the CSS object model.
    else if (name.startsWith("--")) element.style.setProperty(name, String(value));
    else element.setAttribute(name, visible(String(value)));
  }
  append(element, children);
  return element;
}

/** Makes an element. Attributes named on… are listeners, and those named --… are CSS variables. */
export function h<T extends Tag>(tag: T, attributes: Attributes | string, ...children: Child[]): HTMLElementTagNameMap[T] {
  return dress(
    document.createElement(tag),
    typeof attributes === "string" ? { class: attributes || undefined } : attributes,
    children,
  );
}

export function svg(tag: string, attributes: Attributes, ...children: Child[]): SVGElement {
  return dress(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

const ICONS = {
  passed: "M3.5 8.5l3 3 6-7",
  failed: "M4.5 4.5l7 7m0-7l-7 7",
  errored: "M8 3.5v5.5m0 3.2v.1",
  skipped: "M4.5 8h7",
  soft: "M3 9c1.5-3 3.3-3 5-1s3.5 2 5-1",
  unrun: "M8 8v.1",
  close: "M4 4l8 8m0-8l-8 8",
  search: "M7 11.5a4.5 4.5 0 100-9 4.5 4.5 0 000 9zm3.3-1.2l3.2 3.2",
  theme: "M13.5 9.5a5.8 5.8 0 01-7-7 5.8 5.8 0 107 7z",
  keys: "M2 4h12v8H2zm3 5.5h6M4.5 6.5h.1m2.2 0h.1m2.2 0h.1m2.2 0h.1",
};

export type Icon = keyof typeof ICONS;

export function icon(name: Icon): SVGElement {
  return svg("svg", { class: "icon", viewBox: "0 0 16 16", "aria-hidden": true }, svg("path", { d: ICONS[name] }));
}

export function iconButton(name: Icon, label: string, onclick: () => void): HTMLElement {
  return h("button", { class: "icon-button", type: "button", title: label, "aria-label": label, onclick }, icon(name));
}

/** Shows the first of many items, and the rest on request, so that a huge record cannot stall the page. */
export function some<T>(items: readonly T[], most: number, draw: (item: T, index: number) => Child, from = 0): Child {
  const shown = items.slice(from, from + most).map((item, index) => draw(item, from + index));
  const left = items.length - from - most;
  if (left <= 0) return shown;
  const more = h("button", { class: "more", type: "button" }, `Show more (${left.toLocaleString("en")} left)`);
  more.addEventListener("click", () => more.replaceWith(...h("div", "", some(items, most, draw, from + most)).childNodes));
  return [shown, more];
}

const TEXT_PIECE = 20_000;

/** A block of text with its line breaks. */
export function text(classes: string, value: string | undefined): Child {
  if (!value) return null;
  const pieces = value.match(new RegExp(`.{1,${TEXT_PIECE}}`, "gsu")) ?? [];
  return h(
    "div",
    `text ${classes}`,
    some(pieces, 1, (piece) => piece),
  );
}

export function notice(kind: "errored" | "info", ...children: Child[]): HTMLElement {
  return h("div", { class: `notice ${kind}`, role: kind === "errored" ? "alert" : "note" }, children);
}

export function problem(error: unknown): HTMLElement {
  return notice("errored", error instanceof Error ? error.message : String(error));
}

export function card(title: string, note: Child, ...body: Child[]): HTMLElement {
  return h("section", "card", h("header", "", h("h2", "", title), h("span", "muted", note)), body);
}

export function table(head: Child[], rows: Child): HTMLElement {
  const titles = head.map((title) => title !== false && h("th", { scope: "col" }, title));
  return h("div", "table", h("table", "", h("thead", "", h("tr", "", titles)), h("tbody", "", rows)));
}
