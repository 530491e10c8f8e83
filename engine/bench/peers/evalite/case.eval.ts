import { readFileSync } from "node:fs";
import { evalite } from "evalite";

type Row = { prompt: string; answer: string };

// evalite slows down quadratically with the size of a suite.
const SUITE_SIZE = 100;
const rows = readFileSync("cases.jsonl", "utf8").trim().split("\n").map((line) => JSON.parse(line) as Row);

async function ask(content: string, model = "mock"): Promise<string> {
  const response = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ model, messages: [{ role: "user", content }] }),
  });
  const { choices } = (await response.json()) as { choices: [{ message: { content: string } }] };
  return choices[0].message.content;
}

async function thirdCheck(output: string): Promise<boolean> {
  const judge = process.env.JUDGE_MODEL;
  if (!judge) return !output.includes("sorry");
  const verdict = await ask(`Does this give a number? Answer in JSON, with the choice Y or N.\n${output}`, judge);
  return (JSON.parse(verdict) as { choice: string }).choice === "Y";
}

for (let start = 0; start < rows.length; start += SUITE_SIZE) {
  evalite<string, string, string>(`cases from ${start}`, {
    data: rows.slice(start, start + SUITE_SIZE).map((row) => ({ input: row.prompt, expected: row.answer })),
    task: (input) => ask(input),
    scorers: [
      { name: "includes", scorer: ({ output, expected }) => Number(output.includes(expected ?? "")) },
      { name: "matches", scorer: ({ output }) => Number(/is \d+\./.test(output)) },
      { name: "third", scorer: async ({ output }) => Number(await thirdCheck(output)) },
    ],
  });
}
