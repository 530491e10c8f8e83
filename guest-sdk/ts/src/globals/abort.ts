interface AbortEvent {
  type: "abort";
  target: AbortSignal;
}

type Listener = ((event: AbortEvent) => void) | { handleEvent(event: AbortEvent): void };

let fire: (signal: AbortSignal, reason: unknown) => void;

class AbortSignal {
  onabort: ((event: AbortEvent) => void) | null = null;
  #reason: unknown;
  #listeners = new Set<Listener>();

  static {
    fire = (signal, reason = new DOMException("This operation was aborted", "AbortError")) => {
      if (signal.aborted) return;
      signal.#reason = reason;
      const event: AbortEvent = { type: "abort", target: signal };
      for (const listener of [signal.onabort, ...signal.#listeners]) {
        if (typeof listener === "function") listener.call(signal, event);
        else listener?.handleEvent(event);
      }
    };
  }

  static abort(reason?: unknown): AbortSignal {
    const signal = new AbortSignal();
    fire(signal, reason);
    return signal;
  }

  static timeout(milliseconds: number): AbortSignal {
    const signal = new AbortSignal();
    setTimeout(() => fire(signal, new DOMException("The operation timed out", "TimeoutError")), milliseconds);
    return signal;
  }

  static any(sources: AbortSignal[]): AbortSignal {
    const signal = new AbortSignal();
    for (const source of sources) {
      if (source.aborted) fire(signal, source.reason);
      else source.addEventListener("abort", () => fire(signal, source.reason));
    }
    return signal;
  }

  get aborted(): boolean {
    return this.#reason !== undefined;
  }

  get reason(): unknown {
    return this.#reason;
  }

  throwIfAborted(): void {
    if (this.aborted) throw this.#reason;
  }

  addEventListener(type: string, listener: Listener): void {
    if (type === "abort") this.#listeners.add(listener);
  }

  removeEventListener(type: string, listener: Listener): void {
    if (type === "abort") this.#listeners.delete(listener);
  }
}

class AbortController {
  readonly signal = new AbortSignal();

  abort(reason?: unknown): void {
    fire(this.signal, reason);
  }
}

Object.assign(globalThis, { AbortController, AbortSignal });

export {};
