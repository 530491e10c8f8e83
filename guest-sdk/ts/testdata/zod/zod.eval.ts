import { jsonSchema, matches } from "niceeval/expect";
import { z } from "zod";
import { errs, fails, gives, passes, scores, turn } from "./scenario";

const Page = z.object({ title: z.string().min(1), address: z.url(), tags: z.array(z.string()) });
const page = { title: "Home", address: "https://example.com/a?b=1", tags: [] };
const Tree: z.ZodType = z.lazy(() => z.object({ child: Tree.optional() }));
const tree = (depth: number): object => (depth ? { child: tree(depth - 1) } : {});

export default [
  fails("matches explains what zod refused", (t) => {
    t.check(page, matches(Page));
    t.check({ ...page, address: "not a URL" }, matches(Page));
  }, { assertions: [{ score: 1, own: true }, { score: 0, detail: "address: Invalid URL" }] }),
  fails("outputMatches takes zod", async (t) => {
    const reply = await t.send(turn([], { data: page }));
    reply.outputMatches(Page);
    reply.outputMatches(Page.extend({ author: z.string() }));
  }, scores(1, 0)),
  fails("an async refinement is awaited", (t) => t.check("a", matches(z.string().refine(async () => false))), scores(0)),
  passes("a deep value is validated", (t) => t.check(tree(100), matches(Tree))),
  gives("send turns zod into JSON Schema", z.toJSONSchema(Page), async (t) => (await t.send("a", { schema: Page })).data.schema),
  errs("jsonSchema refuses zod", "use matches", (t) => t.check(1, jsonSchema(Page))),
  passes("jsonSchema takes what zod converts", (t) => t.check(page, jsonSchema(z.toJSONSchema(Page)))),
];
