declare module "wasmeval" {
  export interface CommandOptions {
    /** Added to the sandbox's own variables. */
    env?: Record<string, string>;
    cwd?: string;
    /** Runs as root, inside the sandbox only. */
    root?: boolean;
    /** Copies the output to the attempt's log. */
    stream?: boolean;
    timeoutMs?: number;
  }

  export interface CommandResult {
    stdout: string;
    stderr: string;
    exitCode: number;
    truncated?: boolean;
    timedOut?: boolean;
  }

  /** A file that `check` reads when the test ends, and `require` at once. */
  export interface SandboxFile {
    readonly sandboxPath: string;
  }

  export interface SourceFile {
    path: string;
    content: string;
  }

  export interface SourceFiles extends Array<SourceFile> {
    /** Every file, each under a `// path` line. */
    text(): string;
    /** Every file, without comments. */
    code(): string;
    /** The first file whose content matches. */
    fileMatching(pattern: RegExp): SourceFile | undefined;
    fileMatchingAll(patterns: readonly RegExp[]): SourceFile | undefined;
    hasPath(pattern: RegExp): boolean;
  }

  export interface SourceOptions {
    extensions?: readonly string[];
    ignoreDirs?: readonly string[];
    ignoreFiles?: readonly string[];
  }

  /** What has changed since the first send. */
  export interface Diff {
    /** The whole new content of a changed file. */
    get(path: string): string | undefined;
    isEmpty(): boolean;
    /** Some changed path or content matches. */
    matches(pattern: RegExp): boolean;
  }

  /** Relative paths resolve against `workdir`. */
  export interface Sandbox {
    readonly workdir: string;
    readonly sandboxId: string;
    /** Runs a program, with no shell. A non-zero exit code does not throw. */
    runCommand(command: string, args?: readonly string[], options?: CommandOptions): Promise<CommandResult>;
    /** Runs a bash script. */
    runShell(script: string, options?: CommandOptions): Promise<CommandResult>;
    readFile(path: string): Promise<string>;
    fileExists(path: string): Promise<boolean>;
    downloadFile(path: string): Promise<Buffer>;
    uploadFile(path: string, content: string | Uint8Array): Promise<void>;
    writeFiles(files: Record<string, string>, dir?: string): Promise<void>;
    uploadFiles(files: readonly { path: string; content: string | Uint8Array }[], dir?: string): Promise<void>;
    /** Copies a folder of the project. `local` is relative to the eval's file. */
    uploadDirectory(local: string, dir?: string, options?: { ignore?: readonly string[] }): Promise<void>;
    readSourceFiles(options?: SourceOptions): Promise<SourceFiles>;
    file(path: string): SandboxFile;
    readonly diff: Diff;
    fileChanged(path: string): AssertionHandle;
    fileDeleted(path: string): AssertionHandle;
    notInDiff(pattern: string | RegExp): AssertionHandle;
    /** No `shell` call by the agent failed, in any session. */
    noFailedShellCommands(): AssertionHandle;
  }
}

declare module "wasmeval/sandbox" {
  export type { CommandOptions, CommandResult, Diff, Sandbox, SandboxFile, SourceFile, SourceFiles } from "wasmeval";

  /** These return their argument. The operator chooses the backend, with `--sandbox`. */
  export function dockerSandbox(options?: object): object;
  export function e2bSandbox(options?: object): object;
  export function vercelSandbox(options?: object): object;
  export function defineSandbox(options?: object): object;
}
