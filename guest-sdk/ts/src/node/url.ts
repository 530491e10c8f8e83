import { fileURLToPath } from "../paths";
import { resolve } from "./path";

const { URL, URLSearchParams } = globalThis;

export function pathToFileURL(path: string): URL {
  return new URL(`file://${resolve(path).replace(/[%?#\\]/g, encodeURIComponent)}`);
}

export { fileURLToPath, URL, URLSearchParams };

export default { fileURLToPath, pathToFileURL, URL, URLSearchParams };
