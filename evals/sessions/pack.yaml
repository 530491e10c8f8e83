name: sessions
version: 1.0.0
description: Checks memory within a conversation, and none between them. Try --agent demo.
