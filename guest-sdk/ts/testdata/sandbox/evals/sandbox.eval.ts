import { commandSucceeded, equals, excludes, includes, satisfies } from "niceeval/expect";
import { errs, fails, gives, passes, scores } from "../scenario";

export default [
  gives("commands run", [{ stdout: "a b\n", exitCode: 0 }, { stdout: "1\n", exitCode: 3 }], async (t) => {
    const results = await Promise.all([t.sandbox.runCommand("echo", ["a b"]), t.sandbox.runShell("echo $N; exit 3", { env: { N: "1" } })]);
    return results.map(({ stdout, exitCode }) => ({ stdout, exitCode }));
  }),
  fails("check awaits a command", (t) => void t.check(t.sandbox.runShell("exit 1"), commandSucceeded()), scores(0)),
  errs("a command that is not awaited is an error", "is an await missing?", (t) => {
    t.sandbox.runShell("true"); // here
  }, { located: true }),
  gives("files go in and come out", ["text", "00ff", true, false, "caught"], async ({ sandbox }) => {
    await sandbox.writeFiles({ "a.txt": "text" }, "in");
    await sandbox.uploadFile("b.bin", Uint8Array.of(0, 255));
    return [
      await sandbox.readFile(`${sandbox.workdir}/in/a.txt`), (await sandbox.downloadFile("b.bin")).toString("hex"),
      await sandbox.fileExists("b.bin"), await sandbox.fileExists("in"), await sandbox.readFile("absent").catch(() => "caught"),
    ];
  }),
  gives("a folder beside the eval is uploaded, and its sources read", [false, "// src/a.ts\nexport const a = 1; // note\n", "export const a = 1; \n", "src/a.ts", true], async (t) => {
    await t.sandbox.uploadDirectory("fixture", "src", { ignore: ["skip.txt"] });
    const files = await t.sandbox.readSourceFiles();
    return [await t.sandbox.fileExists("src/skip.txt"), files.text(), files.code(), files.fileMatchingAll([/export/g, /const/])?.path, files.hasPath(/a\.ts$/)];
  }),
  fails("check reads a file at the end, and require at once", async (t) => {
    const file = t.sandbox.file("seed.txt");
    await t.require(file, includes(/seeded/));
    await t.require(file, satisfies((text) => text === "seeded\n"));
    t.check(file, includes(/changed/));
    t.check(file, satisfies((text) => text === "changed"));
    t.check(t.sandbox.file("absent"), excludes("x"));
    await t.send("a");
    await t.sandbox.writeFiles({ "seed.txt": "changed" });
  }, scores(1, 1, 1, 1, 0)),
  fails("the diff is live, and starts at the first send", async (t) => {
    await t.sandbox.writeFiles({ "fixture.txt": "early" });
    await t.send("a");
    t.check(t.sandbox.diff.isEmpty(), equals(true));
    await t.sandbox.runShell("printf TODO > new.txt; rm seed.txt");
    const { diff } = t.sandbox;
    t.check([diff.get("./new.txt"), diff.get("constructor"), diff.matches(/seed/), diff.matches(/early/)], equals(["TODO", undefined, true, false]));
    t.sandbox.fileChanged("new.txt");
    t.sandbox.fileChanged("fixture.txt");
    t.sandbox.fileDeleted("seed.txt");
    t.sandbox.notInDiff(/todo/i);
    t.sandbox.noFailedShellCommands();
  }, scores(1, 1, 1, 0, 1, 0, 1)),
  passes("setup finds the workspace, and its cleanup runs after scoring", (t) => t.check(t.sandbox.file("copy.txt"), equals("seeded\n")), {}, {
    async setup(sandbox) {
      await sandbox.runCommand("cp", ["seed.txt", "copy.txt"]);
      return () => sandbox.runCommand("rm", ["copy.txt"]);
    },
  }),
  passes("a judge grades a file only when given one", async (t) => {
    await t.sandbox.writeFiles({ "essay.txt": "REJECT" });
    await t.send("a");
    t.judge.closedQA("Is it good?", { on: t.sandbox.file("essay.txt") });
    t.judge.closedQA("Is it good?", { on: "essay.txt" });
  }, scores(0, 1)),
];
