export function latin1(bytes: Uint8Array): string {
  return atob(bytes.toBase64());
}

export function fromLatin1(text: string): Uint8Array {
  return Uint8Array.fromBase64(btoa(text));
}

// The detours through escape and base64 keep the loops in C.
export function encodeUTF8(text: string): Uint8Array {
  return fromLatin1(unescape(encodeURIComponent(text.toWellFormed())));
}

/** The longest start of a valid sequence, which is what one U+FFFD replaces. */
const sequence =
  /[\xc2-\xdf][\x80-\xbf]|(?:\xe0[\xa0-\xbf]|\xed[\x80-\x9f]|[\xe1-\xec\xee\xef][\x80-\xbf])[\x80-\xbf]?|(?:\xf0[\x90-\xbf]|\xf4[\x80-\x8f]|[\xf1-\xf3][\x80-\xbf])[\x80-\xbf]{0,2}|[\x80-\xff]/g;

export function decodeUTF8(bytes: Uint8Array, fatal = false): string {
  const strictly = (text: string): string | undefined => {
    try {
      return decodeURIComponent(escape(text));
    } catch {
      if (fatal) throw new TypeError("the data is not valid UTF-8");
      return undefined;
    }
  };
  const raw = latin1(bytes);
  return strictly(raw) ?? raw.replace(sequence, (part) => strictly(part) ?? "\ufffd");
}
