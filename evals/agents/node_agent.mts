// A note-taking agent that runs under Node: --agent node:node_agent.mts
import { defineAgent, type StreamEvent } from "wasmeval/adapter";

export default defineAgent({
  name: "notes",
  toolObservability: true,
  send({ text }, { session }) {
    const history = session.history<string>();
    const notes = history.get();
    const events: StreamEvent[] = [];
    if (text.startsWith("Note: ")) {
      const note = text.slice("Note: ".length);
      const callId = `call-${notes.push(note)}`;
      history.commit(notes);
      events.push({ type: "action.called", callId, name: "save_note", input: { note } }, { type: "action.result", callId, status: "completed" });
    }
    events.push({ type: "message", role: "assistant", text: `Your notes: ${notes.join(", ") || "none"}` });
    return { status: "completed", events };
  },
});
