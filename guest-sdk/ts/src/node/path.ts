import type { ParsedPath } from "node:path";
import { segments } from "../paths";
import { text } from "../validate";

export const sep = "/";
export const delimiter = ":";

export function isAbsolute(path: string): boolean {
  return text(path, "a path").startsWith("/");
}

export function normalize(path: string): string {
  const absolute = isAbsolute(path);
  const body = segments(path).filter((part) => !absolute || part !== "..").join("/");
  if (absolute && body === "") return "/";
  return (absolute ? "/" : "") + (body || ".") + (path.endsWith("/") ? "/" : "");
}

export function join(...paths: string[]): string {
  return normalize(paths.filter((path) => text(path, "a path") !== "").join("/"));
}

export function resolve(...paths: string[]): string {
  const fromLastRoot = paths.slice(Math.max(paths.findLastIndex(isAbsolute), 0));
  return normalize(`/${fromLastRoot.join("/")}/.`);
}

export function relative(from: string, to: string): string {
  const [start, end] = [segments(resolve(from)), segments(resolve(to))];
  let shared = 0;
  while (shared < start.length && start[shared] === end[shared]) shared++;
  return [...start.slice(shared).fill(".."), ...end.slice(shared)].join("/");
}

export function parse(path: string): ParsedPath {
  const root = isAbsolute(path) ? "/" : "";
  const trimmed = path.replace(/\/+$/, "");
  const slash = trimmed.lastIndexOf("/");
  const base = trimmed.slice(slash + 1);
  const dot = base === ".." ? 0 : base.lastIndexOf(".");
  const ext = dot > 0 ? base.slice(dot) : "";
  return { root, dir: slash > 0 ? trimmed.slice(0, slash) : root, base, ext, name: base.slice(0, base.length - ext.length) };
}

export function format({ root = "", dir = "", base, name = "", ext = "" }: Partial<ParsedPath>): string {
  const file = base || name + (ext === "" || ext.startsWith(".") ? ext : `.${ext}`);
  return dir === "" || dir === root ? root + file : `${dir}/${file}`;
}

export function dirname(path: string): string {
  return parse(path).dir || ".";
}

export function basename(path: string, suffix = ""): string {
  const { base } = parse(path);
  return base.endsWith(suffix) && (base !== suffix || path === suffix) ? base.slice(0, base.length - suffix.length) : base;
}

export function extname(path: string): string {
  return parse(path).ext;
}

export const posix = { sep, delimiter, isAbsolute, normalize, join, resolve, relative, parse, format, dirname, basename, extname };

export default { ...posix, posix };
