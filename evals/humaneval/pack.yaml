name: humaneval
version: 1.0.0
description: Python functions in the format of HumanEval, tested in the sandbox. Supply the real set with --asset data=FILE.
capabilities: [sandbox]
