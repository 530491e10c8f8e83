name: extraction
version: 1.0.0
description: Checks structured output against a schema and expected values. Try --agent demo.
