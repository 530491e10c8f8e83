import { commandSucceeded, equals, excludes, includes, isTrue, satisfies } from "wasmeval/expect";
import { scenario } from "../scenario.ts";

export default [
  scenario("sandbox/commands", async (t) => {
    const box = t.sandbox;
    t.check((await box.runCommand("cat", ["seed.txt"])).stdout, equals("seeded\n"));
    t.check((await box.runShell("echo $A $PWD", { env: { A: "b" }, cwd: "/tmp" })).stdout, equals("b /tmp\n"));
    const failed = await box.runShell("echo no >&2; exit 3");
    t.check([failed.stderr, failed.exitCode, box.workdir], equals(["no\n", 3, "/workspace"]));
    t.check((await box.runCommand("sleep", ["60"], { timeoutMs: 50 })).timedOut, isTrue("stopped"));
    t.check(await box.runCommand("true"), commandSucceeded());
  }),

  scenario("sandbox/files", async (t) => {
    const box = t.sandbox;
    await box.writeFiles({ "a.ts": "one" }, "src");
    await box.uploadFile("b.bin", new Uint8Array([0, 255]));
    await box.uploadDirectory("../fixture", "copy", { ignore: ["skipped"] });
    const missing = await box.readFile("missing").catch(() => true);
    t.check([await box.readFile("src/a.ts"), (await box.downloadFile("b.bin"))[1], missing], equals(["one", 255, true]));
    t.check([await box.fileExists("copy/kept.txt"), await box.fileExists("copy/skipped/gone.txt")], equals([true, false]));
    t.check((await box.readSourceFiles({ extensions: ["ts"] }))[0], equals({ path: "src/a.ts", content: "one" }));
  }),

  scenario(
    "sandbox/changes",
    async (t) => {
      const box = t.sandbox;
      await t.require(box.file("old.txt"), equals("old"));
      t.check(box.file("new.txt"), includes("hello"));
      t.check(box.file("new.txt"), satisfies((text) => text === "hello", "greets"));
      t.check(box.file("old.txt"), excludes("hello"));
      await t.send("tools");
      await box.runShell("printf hello > new.txt; rm old.txt");
      t.check(box.diff.get("new.txt"), equals("hello"));
      box.fileChanged("new.txt");
      box.fileChanged("seed.txt");
      box.fileDeleted("old.txt");
      box.fileDeleted("seed.txt");
      box.notInDiff(/secret/);
      box.notInDiff(/hel+o/);
      box.noFailedShellCommands();
      t.judge.closedQA("Greets", { on: box.file("new.txt") });
    },
    {
      async setup(box) {
        await box.writeFiles({ "old.txt": "old" });
        return async () => console.log((await box.runShell("rm new.txt && echo cleaned")).stdout);
      },
    },
  ),

  scenario("sandbox/quiet", async (t) => {
    await t.send("hello");
    t.sandbox.noFailedShellCommands();
  }),
];
