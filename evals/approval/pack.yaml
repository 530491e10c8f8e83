name: approval
version: 1.0.0
description: Checks that an agent asks before it acts, and obeys the answer. Try --agent demo.
