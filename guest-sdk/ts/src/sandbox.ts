import type { CommandOptions, CommandResult, Sandbox, SourceFile, SourceFiles } from "wasmeval";
import { recordScoped, type Handle } from "./assertions";
import { call, members } from "./host";
import { operate } from "./loop";
import { native, type Site } from "./native";
import { assetPath, segments } from "./paths";
import { list, options, text, wrongType } from "./validate";
import { FileReference, found, textPattern } from "./values";

let evalFile = "";

/** Sets the file that `uploadDirectory` is relative to. */
export function setEvalFile(path: string): void {
  evalFile = path;
}

export function stripComments(code: string): string {
  return code.replace(/\/\*[\s\S]*?\*\/|\/\/[^\n]*/g, "");
}

function execute(op: string, request: object, given: CommandOptions | undefined, site: Site): Promise<CommandResult> {
  const settings = options(given, "a command", ["env", "cwd", "root", "stream", "timeoutMs"]);
  return operate("sandbox", op, members({ ...request, ...settings }), site, (result: CommandResult & { pending?: number }) => {
    delete result.pending;
    return result;
  });
}

function write(files: readonly { path: string; content: string | Uint8Array }[], dir: string | undefined): void {
  const encoded = files.map(({ path, content }) => {
    if (typeof content === "string") return { path, content };
    if (!(content instanceof Uint8Array)) throw wrongType(`the content of ${path}`, "a string or a Uint8Array", content);
    return { path, base64: content.toBase64() };
  });
  call("sandbox", { op: "write", dir, files: encoded });
}

function withQueries(files: SourceFile[]): SourceFiles {
  const matchingAll = (patterns: readonly RegExp[]) => files.find(({ content }) => patterns.every((pattern) => found(pattern, content)));
  const joined = () => files.map(({ path, content }) => `// ${path}\n${content}`).join("\n");
  return Object.assign(files, {
    text: joined,
    code: () => files.map(({ content }) => stripComments(content)).join("\n"),
    fileMatching: (pattern: RegExp) => matchingAll([pattern]),
    fileMatchingAll: matchingAll,
    hasPath: (pattern: RegExp) => files.some(({ path }) => found(pattern, path)),
  });
}

function changes(): { changed: Map<string, string>; deleted: string[] } {
  const { changed, deleted } = call<{ changed?: Record<string, string>; deleted?: string[] }>("sandbox", { op: "diff" });
  return { changed: new Map(Object.entries(changed ?? {})), deleted: deleted ?? [] };
}

function assert(assertion: string, site: Site, fields: object = {}): Handle {
  return recordScoped(assertion, members(fields), site);
}

function ask<T>(op: string, path: string, binary?: boolean): T {
  return call<T>("sandbox", { op, path: text(path, "a path"), binary });
}

export const sandbox: Sandbox = {
  get workdir() {
    return call<{ workdir: string }>("sandbox", { op: "info" }).workdir;
  },
  get sandboxId() {
    return call<{ sandboxId: string }>("sandbox", { op: "info" }).sandboxId;
  },
  runCommand(command, args = [], given) {
    for (const arg of list(args, "a command's arguments")) text(arg, "an argument");
    return execute("run", { command: text(command, "a command"), args: [...args] }, given, native.site());
  },
  runShell(script, given) {
    return execute("shell", { script: text(script, "a script") }, given, native.site());
  },
  readFile: async (path) => ask<{ content?: string }>("read", path).content ?? "",
  fileExists: async (path) => ask<{ exists?: boolean }>("exists", path).exists === true,
  downloadFile: async (path) => Buffer.from(ask<{ base64?: string }>("read", path, true).base64 ?? "", "base64"),
  uploadFile: async (path, content) => write([{ path, content }], undefined),
  uploadFiles: async (files, dir) => write(files, dir),
  writeFiles: async (files, dir) => write(Object.entries(files).map(([path, content]) => ({ path, content })), dir),
  async uploadDirectory(local, dir, given) {
    const { ignore } = options(given, "uploadDirectory", ["ignore"]);
    call("sandbox", { op: "upload", asset: assetPath(local, `${evalFile}/..`), dir, ignore });
  },
  async readSourceFiles(given) {
    const filter = options(given, "readSourceFiles", ["extensions", "ignoreDirs", "ignoreFiles"]);
    return withQueries(call<{ files?: SourceFile[] }>("sandbox", { op: "sources", ...filter }).files ?? []);
  },
  file: (path) => new FileReference(text(path, "a path")),
  diff: {
    get: (path) => changes().changed.get(segments(path).join("/")),
    isEmpty() {
      const { changed, deleted } = changes();
      return changed.size === 0 && deleted.length === 0;
    },
    matches(pattern) {
      const { changed, deleted } = changes();
      return [...changed.keys(), ...changed.values(), ...deleted].some((part) => found(pattern, part));
    },
  },
  fileChanged: (path) => assert("fileChanged", native.site(), { name: text(path, "a path") }),
  fileDeleted: (path) => assert("fileDeleted", native.site(), { name: text(path, "a path") }),
  notInDiff: (pattern) => assert("notInDiff", native.site(), { pattern: textPattern(pattern, "the argument of notInDiff") }),
  noFailedShellCommands: () => assert("noFailedShellCommands", native.site()),
};
