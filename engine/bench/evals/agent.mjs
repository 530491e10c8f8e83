import { defineAgent } from "wasmeval/adapter";

export default defineAgent({
  name: "repeater",
  send: ({ text }) => ({
    status: "completed",
    events: [{ type: "message", role: "assistant", text: text.slice(text.lastIndexOf("The answer")) }],
  }),
});
