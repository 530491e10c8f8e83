// The first module of every bundle. Importing the public modules here puts them
// ahead of the author's code; what is not used of them is still left out.
import "./modules/index";
import "./modules/loaders";
import "./modules/reporters";
import { runAttempt } from "./attempt";
import { installEnvironment } from "./environment";
import { markEndOfSDK, reportError } from "./errors";
import { buildListing, type EvalFile } from "./listing";
import { block, takeRejections, trackRejection } from "./loop";
import { native } from "./native";
import { runReporters } from "./reporting";

let evalFiles: EvalFile[] = [];

/** Called by the last line of the bundle. */
export function register(files: EvalFile[]): void {
  evalFiles = files;
}

native.onList = (loading) => {
  try {
    block(loading, "a module");
    for (const reason of takeRejections()) throw reason;
    return buildListing(evalFiles);
  } catch (error) {
    reportError(error);
    throw error;
  }
};
native.onRun = runAttempt;
native.onReport = runReporters;
native.onRejection = trackRejection;
installEnvironment();
markEndOfSDK();
