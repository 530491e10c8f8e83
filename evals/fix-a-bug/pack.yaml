name: fix-a-bug
version: 1.0.0
description: A coding agent fixes a bug in a small Node.js project, and tests that it has not seen grade the fix.
capabilities: [sandbox]
