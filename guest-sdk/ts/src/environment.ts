import { call } from "./host";
import { format } from "./inspect";
import { addTimer, clearTimer } from "./timers";

type Callback = (...args: unknown[]) => void;

export function log(...values: unknown[]): void {
  call("log", { text: format(values) });
}

/** QuickJS has these methods but ignores the locale, which would give wrong answers. */
function refuseLocales(owner: string, prototype: object, names: string[], allowed = -1): void {
  for (const name of names) {
    const original = Reflect.get(prototype, name) as Callback;
    const value = function (this: unknown, ...args: unknown[]): unknown {
      if (args.length <= allowed) return original.call(this);
      throw new TypeError(`${owner}.${name} needs locale data, which a pack does not have`);
    };
    Object.defineProperty(prototype, name, { value, writable: true, configurable: true });
  }
}

// The Unicode root collation's order of ASCII, which English uses, without the capitals.
const collated = "\t\n\v\f\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$0123456789abcdefghijklmnopqrstuvwxyz";

/** Serves the everyday `a.localeCompare(b)`, which needs no locale data while the texts are ASCII. */
function collateASCII(): void {
  const refuse = String.prototype.localeCompare;
  const key = (text: string): string => Array.from(text.toLowerCase(), (letter) => String.fromCharCode(collated.indexOf(letter))).join("");
  const value = function (this: string, other: unknown, locale?: unknown, options?: unknown): number {
    const [a, b] = [String(this), String(other)];
    const english = locale === undefined || locale === "en" || locale === "en-US";
    if (!english || options !== undefined || /[^\t-\r -~]/.test(a + b)) return refuse.call(a, b);
    const [keyA, keyB] = [key(a), key(b)];
    // Among texts that differ only in case, lower case comes first.
    return keyA === keyB ? Number(a < b) - Number(a > b) : keyA < keyB ? -1 : 1;
  };
  Object.defineProperty(String.prototype, "localeCompare", { value });
}

/** Adds the globals that every pack has. The larger ones, in globals/, come only with code that names them. */
export function installEnvironment(): void {
  const console = Object.fromEntries(["log", "info", "warn", "error", "debug", "trace", "dir", "table", "group"].map((name) => [name, log]));
  Object.assign(globalThis, {
    console: {
      ...console,
      groupEnd() {},
      assert: (condition: unknown, ...values: unknown[]) => void (condition || log("Assertion failed:", format(values))),
    },
    global: globalThis,
    process: { env: {}, argv: [], cwd: () => "/", nextTick: (run: Callback, ...args: unknown[]) => queueMicrotask(() => run(...args)) },
    setTimeout: (run: Callback, delay?: number, ...args: unknown[]) => addTimer(run, delay, args, false),
    setInterval: (run: Callback, delay?: number, ...args: unknown[]) => addTimer(run, delay, args, true),
    setImmediate: (run: Callback, ...args: unknown[]) => addTimer(run, 0, args, false),
    clearTimeout: clearTimer,
    clearInterval: clearTimer,
    clearImmediate: clearTimer,
  });
  refuseLocales("Number", Number.prototype, ["toLocaleString"]);
  refuseLocales("BigInt", BigInt.prototype, ["toLocaleString"]);
  refuseLocales("Date", Date.prototype, ["toLocaleString", "toLocaleDateString", "toLocaleTimeString"]);
  refuseLocales("String", String.prototype, ["localeCompare"]);
  collateASCII();
  refuseLocales("String", String.prototype, ["toLocaleLowerCase", "toLocaleUpperCase"], 0);
}
