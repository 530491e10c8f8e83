// The synchronous half of node:fs, over the pack's assets.

import type { Dirent, Encoding, Stats } from "node:fs";
import { call, HostError } from "../host";
import { assetPath } from "../paths";
import { assertReporting, writeReport } from "../reporting";

type Path = string | URL;

function ask<T>(op: string, path: Path, binary?: boolean): T {
  try {
    return call<T>("asset", { op, path: assetPath(path), binary });
  } catch (error) {
    if (error instanceof HostError) error.code = "ENOENT";
    throw error;
  }
}

export function readFileSync(path: Path, encoding: Encoding): string;
export function readFileSync(path: Path): Buffer;
export function readFileSync(path: Path, given?: Encoding): string | Buffer {
  const encoding = typeof given === "object" ? given?.encoding : given;
  if (encoding && /^utf-?8$/i.test(encoding)) return ask<{ content?: string }>("read", path).content ?? "";
  const bytes = Buffer.from(ask<{ base64?: string }>("read", path, true).base64 ?? "", "base64");
  return encoding ? bytes.toString(encoding) : bytes;
}

export function existsSync(path: Path): boolean {
  return ask<{ kind: string }>("stat", path).kind !== "none";
}

export function statSync(path: Path): Stats {
  const { kind, size = 0 } = ask<{ kind: string; size?: number }>("stat", path);
  // Reading it fails with the host's advice on how to pack the file.
  if (kind === "none") ask("read", path);
  return { size, isFile: () => kind === "file", isDirectory: () => kind === "directory", isSymbolicLink: () => false };
}

export function readdirSync(path: Path, options: { withFileTypes: true; recursive?: boolean }): Dirent[];
export function readdirSync(path: Path, options?: { recursive?: boolean }): string[];
export function readdirSync(path: Path, options?: { withFileTypes?: boolean; recursive?: boolean }): (string | Dirent)[] {
  const top = assetPath(path);
  const found: (string | Dirent)[] = [];
  const folders = [""];
  for (const folder of folders) {
    for (const name of ask<{ names?: string[] }>("list", `${top}/${folder}`).names ?? []) {
      const stats = options?.withFileTypes || options?.recursive ? statSync(`${top}/${folder}${name}`) : undefined;
      found.push(options?.withFileTypes ? { ...stats!, name, parentPath: `${typeof path === "string" ? path : top}/${folder}`.slice(0, -1) } : folder + name);
      if (options?.recursive && stats!.isDirectory()) folders.push(`${folder}${name}/`);
    }
  }
  return found;
}

export function writeFileSync(path: string, content: string): void {
  writeReport(path, content);
}

export function appendFileSync(path: string, content: string): void {
  writeReport(path, content, { append: true });
}

/** A report's folders are made when it is written. */
export function mkdirSync(): void {
  assertReporting();
}
