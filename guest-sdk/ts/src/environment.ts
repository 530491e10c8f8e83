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
  refuseLocales("String", String.prototype, ["toLocaleLowerCase", "toLocaleUpperCase"], 0);
}
