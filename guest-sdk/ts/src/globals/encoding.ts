import { decodeUTF8, encodeUTF8, latin1 } from "./utf8";

class TextEncoder {
  get encoding(): string {
    return "utf-8";
  }

  encode(text = ""): Uint8Array {
    return encodeUTF8(String(text));
  }

  encodeInto(text: string, target: Uint8Array): { read: number; written: number } {
    const bytes = this.encode(text);
    let written = Math.min(bytes.length, target.length);
    while ((bytes[written] ?? 0) >> 6 === 0b10) written--;
    target.set(bytes.subarray(0, written));
    return { read: decodeUTF8(bytes.subarray(0, written)).length, written };
  }
}

const unfinishedSequence = /(?:[\xc2-\xf4]|[\xe0-\xf4][\x80-\xbf]|[\xf0-\xf4][\x80-\xbf]{2})$/;

class TextDecoder {
  readonly encoding = "utf-8";
  readonly fatal: boolean;
  readonly ignoreBOM: boolean;
  #carried = new Uint8Array();
  #started = false;

  constructor(label = "utf-8", options: TextDecoderOptions = {}) {
    if (!/^\s*utf-?8\s*$/i.test(label)) throw new RangeError(`a pack can decode only UTF-8, not ${label}`);
    this.fatal = Boolean(options.fatal);
    this.ignoreBOM = Boolean(options.ignoreBOM);
  }

  decode(input: ArrayBuffer | ArrayBufferView = new ArrayBuffer(0), { stream = false }: TextDecodeOptions = {}): string {
    const fresh = ArrayBuffer.isView(input) ? new Uint8Array(input.buffer, input.byteOffset, input.byteLength) : new Uint8Array(input);
    const bytes = new Uint8Array(this.#carried.length + fresh.length);
    bytes.set(this.#carried);
    bytes.set(fresh, this.#carried.length);
    const end = bytes.length - (stream ? (unfinishedSequence.exec(latin1(bytes.subarray(-3)))?.[0].length ?? 0) : 0);
    this.#carried = bytes.slice(end);
    const text = decodeUTF8(bytes.subarray(0, end), this.fatal);
    const skipsBOM = !this.#started && !this.ignoreBOM && text.startsWith("\ufeff");
    this.#started = stream && (this.#started || text !== "");
    return skipsBOM ? text.slice(1) : text;
  }
}

Object.assign(globalThis, { TextEncoder, TextDecoder });
