// Compiles only while each module provides what types/ declares.

type Provides<Declared, Actual extends Declared> = Actual;

export type Modules = [
  Provides<typeof import("wasmeval"), typeof import("./src/modules/index")>,
  Provides<typeof import("wasmeval/expect"), typeof import("./src/modules/expect")>,
  Provides<typeof import("wasmeval/loaders"), typeof import("./src/modules/loaders")>,
  Provides<typeof import("wasmeval/reporters"), typeof import("./src/modules/reporters")>,
  Provides<typeof import("wasmeval/sandbox"), typeof import("./src/modules/sandbox")>,
  Provides<typeof import("node:fs"), typeof import("./src/node/fs")>,
  Provides<typeof import("node:path"), typeof import("./src/node/path")>,
  Provides<typeof import("node:url"), typeof import("./src/node/url")>,
];
