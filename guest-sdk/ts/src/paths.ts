import { text } from "./validate";

/** The parts of a path, without "." and with each ".." applied where it can be. */
export function segments(path: string): string[] {
  const parts: string[] = [];
  for (const part of path.split("/")) {
    if (part === ".." && parts.length > 0 && parts.at(-1) !== "..") parts.pop();
    else if (part !== "" && part !== ".") parts.push(part);
  }
  return parts;
}

export function fileURLToPath(url: string | URL): string {
  const match = /^file:\/\/(\/[^?#]*)/.exec(String(url));
  if (!match) throw new TypeError(`${String(url)} is not a file URL`);
  return decodeURIComponent(match[1]!);
}

/** Names an asset. The project is at "/"; a relative path starts from the folder `from`. */
export function assetPath(given: string | URL, from = ""): string {
  const path = typeof given === "object" && given?.href ? fileURLToPath(given) : text(given, "a path");
  return segments(path.startsWith("/") ? path : `${from}/${path}`).join("/") || ".";
}
