name: tool-use
version: 1.0.0
description: Checks which tools an agent calls, and with what. Try --agent demo.
