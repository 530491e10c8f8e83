"""A note-taking agent over JSON Lines: --agent "exec:python3 exec_agent.py"."""

import json
import sys
from typing import Any

notes: dict[str, list[str]] = {}


def answer(request: dict[str, Any]) -> dict[str, Any]:
    saved = notes.setdefault(request["sessionId"], [])
    events: list[dict[str, Any]] = []
    if request["text"].startswith("Note: "):
        saved.append(request["text"].removeprefix("Note: "))
        call = f"call-{len(saved)}"
        events.append({"type": "action.called", "callId": call, "name": "save_note", "input": {"note": saved[-1]}})
        events.append({"type": "action.result", "callId": call, "status": "completed"})
    events.append({"type": "message", "role": "assistant", "text": "Your notes: " + (", ".join(saved) or "none")})
    return {"status": "completed", "events": events, "toolObservability": True}


if __name__ == "__main__":
    for line in sys.stdin.buffer:
        print(json.dumps(answer(json.loads(line))), flush=True)
