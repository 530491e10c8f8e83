import { decodeUTF8, encodeUTF8, fromLatin1, latin1 } from "./utf8";

const codecs: Record<string, [encode: (text: string) => Uint8Array, decode: (bytes: Uint8Array) => string]> = {
  utf8: [encodeUTF8, decodeUTF8],
  latin1: [fromLatin1, latin1],
  binary: [fromLatin1, latin1],
  hex: [(text) => Uint8Array.fromHex(text), (bytes) => bytes.toHex()],
  base64: [fromBase64, (bytes) => bytes.toBase64()],
  base64url: [fromBase64, (bytes) => bytes.toBase64({ alphabet: "base64url", omitPadding: true })],
};

function fromBase64(text: string): Uint8Array {
  return Uint8Array.fromBase64(text.replaceAll("-", "+").replaceAll("_", "/"));
}

function codec(encoding = "utf8"): (typeof codecs)[string] {
  const found = codecs[encoding.toLowerCase().replace("-", "")];
  if (!found) throw new TypeError(`a pack has no encoding "${encoding}"; choose from: ${Object.keys(codecs).join(", ")}`);
  return found;
}

/** The part of Node's Buffer that converts between bytes and text. */
class Bytes extends Uint8Array {
  override toString(encoding?: string, start?: number, end?: number): string {
    return codec(encoding)[1](this.subarray(start, end));
  }

  equals(other: Uint8Array): boolean {
    return this.length === other.length && this.every((byte, index) => byte === other[index]);
  }
}

const Buffer = Object.assign(Bytes, {
  from: (data: string | ArrayLike<number>, encoding?: string) => new Bytes(typeof data === "string" ? codec(encoding)[0](data) : data),
  alloc: (size: number) => new Bytes(size),
  isBuffer: (value: unknown) => value instanceof Bytes,
  byteLength: (text: string, encoding?: string) => codec(encoding)[0](text).length,
  concat: (parts: Uint8Array[]) => new Bytes(fromLatin1(parts.map(latin1).join(""))),
});

Object.assign(globalThis, { Buffer });
