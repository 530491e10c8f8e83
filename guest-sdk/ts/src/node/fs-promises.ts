import type * as Declared from "node:fs/promises";
import { appendFileSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "./assets";

function promised<Args extends unknown[], Result>(run: (...args: Args) => Result): (...args: Args) => Promise<Result> {
  return async (...args) => run(...args);
}

export const readFile = promised(readFileSync) as typeof Declared.readFile;
export const readdir = promised(readdirSync) as typeof Declared.readdir;
export const stat = promised(statSync);
export const access = promised((path: string | URL) => void statSync(path));
export const writeFile = promised(writeFileSync);
export const appendFile = promised(appendFileSync);
export const mkdir = promised(mkdirSync);

export default { readFile, readdir, stat, access, writeFile, appendFile, mkdir };
