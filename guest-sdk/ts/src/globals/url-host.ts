// Host parsing of https://url.spec.whatwg.org. Each function returns undefined for invalid input.
// oxlint-disable no-control-regex

import { percentDecode, percentEncode } from "./percent";

function ipv4Number(part: string): number {
  if (/^0x[\da-f]*$/i.test(part)) return Number.parseInt(part.slice(2) || "0", 16);
  if (/^0[0-7]*$/.test(part)) return Number.parseInt(part, 8);
  return /^[1-9]\d*$/.test(part) ? Number(part) : Number.NaN;
}

function ipv4(parts: string[]): string | undefined {
  const numbers = parts.map(ipv4Number);
  const last = numbers.pop()!;
  if (parts.length > 4 || !numbers.every((number) => number < 256) || !(last < 256 ** (4 - numbers.length))) return undefined;
  const address = numbers.reduce((sum, number, index) => sum + number * 256 ** (3 - index), last);
  return [24, 16, 8, 0].map((shift) => (address >>> shift) & 255).join(".");
}

function ipv6(text: string): string | undefined {
  const hexOnly = text.replace(/(?<=:)(?:(?:0|[1-9]\d{0,2})\.){3}(?:0|[1-9]\d{0,2})$/, (dotted) => {
    const bytes = dotted.split(".").map(Number);
    return bytes.some((byte) => byte > 255) ? dotted : Uint8Array.from(bytes).toHex().replace(/.{4}/, "$&:");
  });
  const halves = hexOnly.split("::").map((half) => (half === "" ? [] : half.split(":")));
  const missing = 8 - halves.flat().length;
  if (halves.length > 2 || (halves.length === 2 ? missing < 1 : missing !== 0)) return undefined;
  const pieces = [...halves[0]!, ...Array<string>(missing).fill("0"), ...(halves[1] ?? [])];
  if (!pieces.every((piece) => /^[\da-f]{1,4}$/i.test(piece))) return undefined;
  const full = `:${pieces.map((piece) => Number.parseInt(piece, 16).toString(16)).join(":")}:`;
  const longest = full.match(/(?::0(?=:)){2,}/g)?.reduce((best, run) => (run.length > best.length ? run : best));
  return `[${(longest ? full.replace(`${longest}:`, "::") : full).replace(/^:(?!:)|(?<!:):$/g, "")}]`;
}

/** RFC 3492. */
function punycode(label: string): string {
  const points = Array.from(label, (character) => character.codePointAt(0)!);
  const basic = label.replace(/[^\0-\x7f]/g, "");
  const digit = (value: number): string => "abcdefghijklmnopqrstuvwxyz0123456789"[value]!;
  let output = basic && `${basic}-`;
  let [next, delta, bias, handled] = [128, 0, 72, basic.length];
  for (; handled < points.length; delta++, next++) {
    const least = Math.min(...points.filter((point) => point >= next));
    delta += (least - next) * (handled + 1);
    next = least;
    for (const point of points) {
      if (point < next) delta++;
      if (point !== next) continue;
      let rest = delta;
      for (let k = 36, limit; rest >= (limit = Math.min(Math.max(k - bias, 1), 26)); k += 36) {
        output += digit(limit + ((rest - limit) % (36 - limit)));
        rest = Math.floor((rest - limit) / (36 - limit));
      }
      output += digit(rest);
      delta = Math.floor(delta / (handled === basic.length ? 700 : 2));
      delta += Math.floor(delta / ++handled);
      for (bias = 0; delta > 455; bias += 36) delta = Math.floor(delta / 35);
      bias += Math.floor((36 * delta) / (delta + 38));
      delta = 0;
    }
  }
  return `xn--${output}`;
}

export function parseHost(text: string, special: boolean): string | undefined {
  if (text.startsWith("[")) return text.endsWith("]") ? ipv6(text.slice(1, -1)) : undefined;
  if (!special) return /[\0 #/:<>?@[\\\]^|]/.test(text) ? undefined : percentEncode(text, /[^ -~]+/g);
  // Compatibility forms and lower case stand in for the tables of UTS #46.
  const domain = percentDecode(text).normalize("NFKC").toLowerCase().replaceAll("\u3002", ".").replace(/[\xad\u200b\ufeff]/g, "");
  if (domain === "" || /[\0- #%/:<>?@[\\\]^|\x7f-\x9f\ufffd]/.test(domain)) return undefined;
  const labels = domain.replace(/\.$/, "").split(".");
  if (/^(?:\d+|0x[\da-f]*)$/.test(labels.at(-1)!)) return ipv4(labels);
  return domain.replace(/[^.]+/g, (label) => (/^[\0-\x7f]*$/.test(label) ? label : punycode(label)));
}
