# What every SDK must record. The packs in packs/ define these evals, and
# server_test.go scripts the agent and the judge.
#
# An assertion reads: pass or fail, its name, and then whichever apply of
# "soft", ">=THRESHOLD", "=SCORE" (unless 0 or 1), "own", "implicit" and "[GROUP]".
# With `located`, the assertions and the error point at lines marked `// located`.
# Names under go/ and rust/ are for that language alone.

core/matchers:
  outcome: failed
  assertions: |
    pass includes
    fail includes
    pass includes
    fail includes
    pass excludes
    fail excludes
    pass excludes
    fail excludes
    pass equals
    fail equals
    pass matches
    fail matches
    pass jsonSchema
    fail jsonSchema
    pass similarity soft >=0.6 =0.8
    fail similarity soft >=0.6 =0.2
    pass closeTo
    fail closeTo
    pass isDefined
    fail isDefined
    pass isTrue(on)
    fail isTrue(on)
    pass isFalse(off)
    fail isFalse(off)
    pass commandSucceeded
    fail commandSucceeded
    pass even own
    fail even own
    pass not(includes)
    fail not(includes)
    pass all(includes, short) own
    fail all(includes, short) own
    pass any(includes, includes)
    fail any(includes, includes)

core/values:
  outcome: failed
  assertions: |
    pass equals
    fail equals
    fail equals
    pass equals
    fail equals
    pass equals
    pass includes

core/grades:
  outcome: passed
  assertions: |
    pass half =0.5 own
    pass half >=0.5 =0.5 own
    pass half soft =0.5 own
    fail half soft >=0.75 =0.5 own
    pass half >=0.25 =0.5 own
    pass half >=0.5 =0.5 own
    pass half soft =0.5 own
    fail half soft >=0.75 =0.5 own
    pass half >=0.25 =0.5 own
    pass similarity >=0.6 =0.8
    pass not(similarity)

core/groups:
  outcome: passed
  located: true
  assertions: |
    pass succeeded [outer]
    pass equals [outer › inner]
    pass usedNoTools [outer]
    pass equals

core/scopes:
  outcome: failed
  assertions: |
    pass messageIncludes
    pass messageIncludes
    pass calledTool(file_read)
    pass calledSubagent(researcher)
    pass loadedSkill(pdf)
    pass toolOrder(Read, shell)
    pass event(thinking)
    pass eventOrder(thinking, message)
    pass eventsSatisfy(thinks) own
    fail messageIncludes
    fail messageIncludes
    fail calledTool(file_read)
    fail calledSubagent(researcher)
    fail loadedSkill(pdf)
    fail toolOrder(Read, shell)
    fail event(thinking)
    fail eventOrder(thinking, message)
    fail eventsSatisfy(thinks) own
    pass notCalledTool(shell)
    pass usedNoTools
    pass maxToolCalls(2)
    pass noFailedActions
    pass notEvent(thinking)
    pass maxTokens(149)
    pass maxCost(0.001)
    fail notCalledTool(shell)
    fail usedNoTools
    fail maxToolCalls(2)
    fail noFailedActions
    fail notEvent(thinking)
    fail maxTokens(149)
    fail maxCost(0.001)
    pass maxDuration(3600000)
    fail maxDuration(1e-06)

core/calls:
  outcome: failed
  assertions: |
    pass calledTool(Read)
    fail calledTool(Read)
    pass calledTool(Read)
    pass calledTool(Read) own
    fail calledTool(Read) own
    pass calledTool(shell)
    pass notCalledTool(shell)
    pass calledSubagent(researcher)
    fail calledSubagent(researcher)
    pass event(action.called)
    fail event(action.called)

core/reading:
  outcome: passed
  assertions: &four-equal |
    pass equals
    pass equals
    pass equals
    pass equals

core/statuses:
  outcome: failed
  assertions: |
    pass succeeded
    fail parked
    fail succeeded
    fail succeeded
    pass parked

core/human: {outcome: passed, assertions: *four-equal}
core/ambiguous-request: {outcome: errored, code: guest, error: "2", located: true}

core/sessions:
  outcome: passed
  assertions: |
    pass equals
    pass usedNoTools
    pass calledTool(shell)

core/files: {outcome: passed, assertions: pass equals}

core/output:
  outcome: failed
  assertions: |
    pass equals
    fail equals
    pass matches(schema) own
    pass jsonSchema
    fail isDefined

core/implicit: {outcome: failed, assertions: fail succeeded implicit}

core/require:
  outcome: failed
  assertions: |
    pass similarity >=0.6 =0.8
    fail includes

core/skip: {outcome: skipped, skipReason: not today}
core/skip-after-miss: {outcome: failed, assertions: fail equals}
core/expect-ok: {outcome: errored, code: guest, error: out of luck, located: true}
core/agent-error: {outcome: errored, code: agent, error: "400"}
core/bad-score: {outcome: errored, code: guest, error: odd}

core/crash:
  outcome: errored
  code: guest
  error: boom
  located: true
  log: "setup\ntest\ncleanup"
  assertions: pass eventsSatisfy(any) own

rows/0000: {outcome: passed, assertions: pass equals}
rows/0001: {outcome: failed, assertions: fail equals}
cases/0000: {outcome: passed, assertions: pass equals}
cases/0001: {outcome: failed, assertions: fail equals}
options: {outcome: passed, assertions: pass equals, tags: [a, b], metadata: '{"level":2}'}

judges/methods:
  outcome: failed
  assertions: |
    pass judge:autoevals:closedQA >=0.5
    fail judge:autoevals:closedQA >=0.5
    pass judge:autoevals:closedQA soft
    pass judge:autoevals:closedQA soft =0
    fail judge:autoevals:factuality soft >=0.5 =0.4
    pass judge:autoevals:summarizes soft
    pass judge:rubric soft =0.75
    pass judge:autoevals:closedQA soft =0

judges/garbled: {outcome: errored, code: judge, error: no usable verdict}
judges/unknown: {outcome: errored, code: judge, error: stranger}

sandbox/commands:
  outcome: passed
  assertions: |
    pass equals
    pass equals
    pass equals
    pass isTrue(stopped)
    pass commandSucceeded

sandbox/files:
  outcome: passed
  assertions: |
    pass equals
    pass equals
    pass equals

sandbox/changes:
  outcome: failed
  log: cleaned
  assertions: |
    pass equals
    pass includes
    pass greets own
    fail excludes
    pass equals
    pass fileChanged(new.txt)
    fail fileChanged(seed.txt)
    pass fileDeleted(old.txt)
    fail fileDeleted(seed.txt)
    pass notInDiff
    fail notInDiff
    fail noFailedShellCommands
    pass judge:autoevals:closedQA soft

sandbox/quiet: {outcome: passed, assertions: pass noFailedShellCommands}

limits/loop: {outcome: errored, code: fuel}
limits/stubborn-loop: {outcome: errored, code: fuel}
limits/recursion: {outcome: errored, code: stack}
limits/memory: {outcome: errored, code: memory}
limits/log-flood: {outcome: errored, code: quota or fuel}

state/deep: {outcome: passed, assertions: pass equals}
state/fresh: {outcome: passed, assertions: pass equals}
state/random: {outcome: passed, assertions: pass succeeded implicit}

go/testing:
  outcome: failed
  located: true
  assertions: |
    pass equals
    fail fail own
    fail fail own

go/goroutine-groups:
  outcome: passed
  assertions: |
    pass succeeded [all › a]
    pass succeeded [all › b]

go/indirect-calls:
  outcome: passed
  located: true
  assertions: |
    pass succeeded
    pass usedNoTools

go/reply-as-json:
  outcome: failed
  assertions: |
    pass jsonSchema
    pass adult own
    fail jsonSchema
    fail adult own

go/unexported-fields: {outcome: failed, assertions: fail equals}
go/values:
  outcome: failed
  assertions: |
    fail excludes
    fail not(includes)
    pass equals
go/recover: {outcome: failed, assertions: fail equals}
go/sleep: {outcome: passed, assertions: pass succeeded implicit, log: early late 2h0m0s}
go/forgotten-goroutine: {outcome: failed, assertions: fail equals}
go/lines/0000: {outcome: passed, assertions: pass equals}
go/no-collection: {outcome: passed, assertions: pass equals}
go/deadlock: {outcome: errored, code: guest, error: all goroutines are asleep}
go/goroutine-panic: {outcome: errored, code: guest, error: 'panic: a "quoted" é'}
go/nil-pointer: {outcome: errored, code: guest, error: nil pointer, located: true}
go/wide-recursion: {outcome: errored, code: stack}
go/misspelt-column/0000: {outcome: errored, code: guest, error: "data/sums.csv, row 1: there is no Total"}
go/misspelt-column/0001: {outcome: errored, code: guest, error: "data/sums.csv, row 2: there is no Total"}

rust/question-mark: {outcome: errored, code: guest, error: invalid digit, located: true}
rust/lines/0000: {outcome: passed, assertions: pass equals}
rust/overflow: {outcome: errored, code: guest, error: overflow, located: true}
rust/ignored-require: {outcome: failed, assertions: fail equals}
rust/values:
  outcome: failed
  assertions: |
    fail excludes
    pass equals
    pass equals
rust/wide-recursion: {outcome: errored, code: stack}
