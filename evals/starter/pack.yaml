name: starter
version: 1.0.0
description: First evals. They pass offline, with --agent echo or --agent demo.
