import { finishChecks, isStopped } from "./assertions";
import { Dataset } from "./definitions";
import { describe, errorAt, reportError } from "./errors";
import { unfinishedGroup } from "./groups";
import { call, discardOperations, oldestOperation } from "./host";
import { entries, entryFiles } from "./listing";
import { block, reportRejections } from "./loop";
import { native, type AttemptInput, type Site } from "./native";
import { sandbox, setEvalFile } from "./sandbox";
import { beginAttempt, defaultSession } from "./session";
import { clearIntervals, fireTimer, hasTimeout } from "./timers";
import { converse, usesPredicates } from "./values";

const mostLeftoverTimers = 1000;

/**
 * Lets work that the test did not await run to its end, so that a check inside
 * it is not lost. What cannot be finished truthfully is an error.
 */
function finishLeftovers(site: Site | undefined): void {
  for (let fired = 0; ; fired++) {
    native.drain();
    finishChecks();
    if (isStopped()) return;
    const operation = oldestOperation();
    if (operation) throw errorAt(operation.site, `the test ended before this ${operation.op} did; is an await missing?`);
    if (!hasTimeout()) break;
    if (fired === mostLeftoverTimers) throw errorAt(site, "the test ended, but its timers keep setting others; clear them");
    clearIntervals();
    fireTimer();
  }
  const group = unfinishedGroup();
  if (group !== undefined) throw errorAt(site, `the test ended inside the group "${group}"; is an await missing?`);
}

function guard(step: (site: Site | undefined) => void, site: Site | undefined): void {
  try {
    step(site);
  } catch (error) {
    reportError(error, site);
  }
}

function settle(): void {
  converse("check", { op: "settle" });
}

/** As with an error in a `finally`, a failed cleanup must not hide the verdict. */
function cleanUp(cleanup: () => unknown): void {
  try {
    block(cleanup(), "the cleanup");
  } catch (error) {
    call("log", { text: `warning: the cleanup failed: ${describe(error)}` });
  }
  discardOperations();
}

export function runAttempt(input: AttemptInput): void {
  const { seed, row = 0 } = input;
  native.seed((seed[0] ^ seed[2]) | 1, seed[1] ^ seed[3]);
  beginAttempt(input);
  setEvalFile(entryFiles[input.entry]!);
  const entry = entries[input.entry]!;
  const definition = Array.isArray(entry) ? entry[row]! : entry;
  const options = definition instanceof Dataset ? definition.options : definition;
  const site = options.site;

  let cleanup: unknown;
  try {
    if (options.setup) cleanup = block(options.setup(sandbox), "setup", site);
    block(definition instanceof Dataset ? definition.test(defaultSession, row) : definition.test(defaultSession), "the test", site);
    finishLeftovers(site);
  } catch (error) {
    reportError(error, site);
    guard(finishChecks, site);
  }
  if (oldestOperation()) discardOperations();
  if (cleanup || usesPredicates()) guard(settle, site);
  reportRejections(site);
  if (typeof cleanup === "function") cleanUp(cleanup as () => unknown);
}
