const errorTypes = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];

function refuse(what: string): never {
  throw new DOMException(`${what} could not be cloned`, "DataCloneError");
}

function emptyCopy(value: object, clone: <T>(inner: T) => T): object {
  if (Array.isArray(value)) return Object.assign([], { length: value.length });
  if (value instanceof Date) return new Date(value);
  if (value instanceof RegExp) return new RegExp(value);
  if (value instanceof Map) return new Map();
  if (value instanceof Set) return new Set();
  if (value instanceof ArrayBuffer) return value.slice(0);
  if (value instanceof DataView) return new DataView(clone(value.buffer), value.byteOffset, value.byteLength);
  if (ArrayBuffer.isView(value)) {
    const view = value as Uint8Array;
    return new (Reflect.get(globalThis, view[Symbol.toStringTag]) as typeof Uint8Array)(clone(view.buffer), view.byteOffset, view.length);
  }
  if (value instanceof Error) {
    const type = errorTypes.find(({ name }) => name === value.name) ?? Error;
    const copy = new type(value.message, "cause" in value ? { cause: value.cause } : {});
    copy.stack = value.stack;
    return copy;
  }
  if ([Boolean, Number, String, BigInt].some((type) => value instanceof type)) return Object(value.valueOf());
  const tag = Object.prototype.toString.call(value);
  return tag === "[object Object]" ? {} : refuse(tag);
}

function structuredClone<T>(root: T): T {
  const copies = new Map<object, object>();
  function clone<V>(value: V): V {
    if (typeof value === "function" || typeof value === "symbol") refuse(`a ${typeof value}`);
    if (typeof value !== "object" || value === null) return value;
    if (copies.has(value)) return copies.get(value) as V;
    const copy = emptyCopy(value, clone);
    copies.set(value, copy);
    if (value instanceof Map) value.forEach((inner, key) => (copy as typeof value).set(clone(key), clone(inner)));
    else if (value instanceof Set) value.forEach((inner) => (copy as typeof value).add(clone(inner)));
    else if (copy instanceof Error && "cause" in copy) copy.cause = clone(copy.cause);
    else if (Array.isArray(copy) || copy.constructor === Object) {
      for (const [key, inner] of Object.entries(value)) {
        Object.defineProperty(copy, key, { value: clone(inner), writable: true, enumerable: true, configurable: true });
      }
    }
    return copy as V;
  }
  return clone(root);
}

Object.assign(globalThis, { structuredClone });

export {};
