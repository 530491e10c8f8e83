// The parts of Node that a pack has. The file system holds the pack's assets, with the project at "/".

type BufferEncoding = "utf8" | "utf-8" | "base64" | "base64url" | "hex" | "latin1" | "binary";

interface Buffer extends Uint8Array {
  toString(encoding?: BufferEncoding): string;
}

declare const Buffer: {
  from(data: string | ArrayLike<number> | ArrayBuffer, encoding?: BufferEncoding): Buffer;
  concat(parts: readonly Uint8Array[]): Buffer;
  byteLength(text: string, encoding?: BufferEncoding): number;
  isBuffer(value: unknown): value is Buffer;
};

declare const process: {
  /** Always empty. */
  env: Record<string, string | undefined>;
  cwd(): string;
};

interface ImportMeta {
  url: string;
  dirname: string;
  filename: string;
}

declare module "node:fs" {
  export type Encoding = BufferEncoding | { encoding: BufferEncoding };
  export interface Stats {
    size: number;
    isFile(): boolean;
    isDirectory(): boolean;
    isSymbolicLink(): boolean;
  }
  export interface Dirent extends Stats {
    name: string;
    parentPath: string;
  }
  export function readFileSync(path: string | URL, encoding: Encoding): string;
  export function readFileSync(path: string | URL): Buffer;
  export function readdirSync(path: string | URL, options: { withFileTypes: true; recursive?: boolean }): Dirent[];
  export function readdirSync(path: string | URL, options?: { recursive?: boolean }): string[];
  export function statSync(path: string | URL): Stats;
  export function existsSync(path: string | URL): boolean;
  /** In a reporter only: writes under reports/ in the run folder. */
  export function writeFileSync(path: string, content: string): void;
  export function appendFileSync(path: string, content: string): void;
  export function mkdirSync(path: string, options?: object): void;
  export const promises: typeof import("node:fs/promises");
}

declare module "node:fs/promises" {
  import type { Dirent, Encoding, Stats } from "node:fs";
  export function readFile(path: string | URL, encoding: Encoding): Promise<string>;
  export function readFile(path: string | URL): Promise<Buffer>;
  export function readdir(path: string | URL, options: { withFileTypes: true; recursive?: boolean }): Promise<Dirent[]>;
  export function readdir(path: string | URL, options?: { recursive?: boolean }): Promise<string[]>;
  export function stat(path: string | URL): Promise<Stats>;
  export function access(path: string | URL): Promise<void>;
  /** In a reporter only: writes under reports/ in the run folder. */
  export function writeFile(path: string, content: string): Promise<void>;
  export function appendFile(path: string, content: string): Promise<void>;
  export function mkdir(path: string, options?: object): Promise<void>;
}

declare module "node:path" {
  export interface ParsedPath {
    root: string;
    dir: string;
    base: string;
    ext: string;
    name: string;
  }
  export const sep: "/";
  export const delimiter: ":";
  export function normalize(path: string): string;
  export function join(...paths: string[]): string;
  export function resolve(...paths: string[]): string;
  export function relative(from: string, to: string): string;
  export function isAbsolute(path: string): boolean;
  export function dirname(path: string): string;
  export function basename(path: string, suffix?: string): string;
  export function extname(path: string): string;
  export function parse(path: string): ParsedPath;
  export function format(parts: Partial<ParsedPath>): string;
}

declare module "node:url" {
  export function fileURLToPath(url: string | URL): string;
  export function pathToFileURL(path: string): URL;
}

declare module "fs" { export * from "node:fs"; }
declare module "fs/promises" { export * from "node:fs/promises"; }
declare module "path" { export * from "node:path"; }
declare module "url" { export * from "node:url"; }
