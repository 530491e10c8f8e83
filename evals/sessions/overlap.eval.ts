import { defineEval } from "wasmeval";
import { excludes, includes } from "wasmeval/expect";

const names = ["Ada", "Grace", "Edsger"];

export default defineEval({
  description: "Keeps simultaneous conversations apart",
  async test(t) {
    await Promise.all(
      names.map((name) =>
        t.group(name, async () => {
          const session = t.newSession();
          await session.send(`My name is ${name}.`);
          await session.send("What is my name?");

          session.succeeded();
          t.check(session.reply, includes(name));
          for (const other of names.filter((each) => each !== name)) t.check(session.reply, excludes(other));
        }),
      ),
    );
  },
});
