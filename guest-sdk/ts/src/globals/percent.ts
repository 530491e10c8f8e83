import { decodeUTF8, encodeUTF8 } from "./utf8";

/** Escapes what the pattern matches, as UTF-8. */
export function percentEncode(text: string, escaped: RegExp): string {
  return text.replace(escaped, (run) => encodeUTF8(run).toHex().toUpperCase().replace(/../g, "%$&"));
}

/** Unlike decodeURIComponent, this never throws. */
export function percentDecode(text: string): string {
  return text.replace(/(?:%[\da-f]{2})+/gi, (run) => decodeUTF8(Uint8Array.fromHex(run.replaceAll("%", ""))));
}
