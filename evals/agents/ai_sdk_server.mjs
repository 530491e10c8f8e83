// An AI SDK chat route with a tool that needs approval.
//   npm install ai@6 @ai-sdk/openai-compatible@2 zod
//   OPENAI_BASE_URL=… OPENAI_API_KEY=… node ai_sdk_server.mjs 3000
//   wasmeval run PACK --agent ai-sdk:http://127.0.0.1:3000 --model MODEL
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { convertToModelMessages, stepCountIs, streamText, tool, validateUIMessages } from "ai";
import { z } from "zod";

const provider = createOpenAICompatible({
  name: "openai",
  baseURL: process.env.OPENAI_BASE_URL ?? "https://api.openai.com/v1",
  apiKey: process.env.OPENAI_API_KEY,
  includeUsage: true,
});

const tools = {
  refund_order: tool({
    description: "Refund an order in full",
    inputSchema: z.object({ orderId: z.string() }),
    needsApproval: true,
    execute: ({ orderId }) => ({ refunded: orderId }),
  }),
};

const server = createServer(async (request, response) => {
  try {
    const { messages, model } = /** @type {{messages: unknown, model: string}} */ (await json(request));
    const history = await convertToModelMessages(await validateUIMessages({ messages }));
    streamText({ model: provider(model), messages: history, tools, stopWhen: stepCountIs(5) }).pipeUIMessageStreamToResponse(response, {
      // With this, turns have a usage and count towards the run's limits.
      messageMetadata: ({ part }) => (part.type === "finish" ? { usage: part.totalUsage } : undefined),
    });
  } catch (error) {
    response.writeHead(400).end(String(error));
  }
});

server.listen(Number(process.argv[2]), "127.0.0.1", () => {
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  console.log(`http://127.0.0.1:${port}`);
});
