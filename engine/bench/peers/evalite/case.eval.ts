import { readFileSync } from "node:fs";
import { evalite } from "evalite";

type Row = { prompt: string; answer: string };

// evalite slows down quadratically with the size of a suite.
const SUITE_SIZE = 100;
const rows = readFileSync("cases.jsonl", "utf8").trim().split("\n").map((line) => JSON.parse(line) as Row);

async function ask(content: string): Promise<string> {
  const response = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ model: "mock", messages: [{ role: "user", content }] }),
  });
  const { choices } = (await response.json()) as { choices: [{ message: { content: string } }] };
  return choices[0].message.content;
}

for (let start = 0; start < rows.length; start += SUITE_SIZE) {
  evalite<string, string, string>(`cases from ${start}`, {
    data: rows.slice(start, start + SUITE_SIZE).map((row) => ({ input: row.prompt, expected: row.answer })),
    task: ask,
    scorers: [
      { name: "includes", scorer: ({ output, expected }) => Number(output.includes(expected ?? "")) },
      { name: "matches", scorer: ({ output }) => Number(/is \d+\./.test(output)) },
      { name: "excludes", scorer: ({ output }) => Number(!output.includes("sorry")) },
    ],
  });
}
