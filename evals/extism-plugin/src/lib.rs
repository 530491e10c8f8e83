//! A pack made with the stock Extism PDK and no wasmeval SDK. See docs/abi.md.

use extism_pdk::json::{json, Value};
use extism_pdk::{host_fn, plugin_fn, FnResult};

#[host_fn]
extern "ExtismHost" {
    fn send(request: Value) -> Value;
    fn check(request: Value) -> Value;
}

const WORDS: [&str; 2] = ["apple", "pear"];

#[plugin_fn]
pub fn wasmeval_list() -> FnResult<Value> {
    Ok(json!({ "evals": [{ "id": "repeat", "count": WORDS.len() }] }))
}

// A failed call makes the attempt errored whatever the plugin does next, so
// this need not look for errors in the replies.
#[plugin_fn]
pub fn wasmeval_run(attempt: Value) -> FnResult<()> {
    let word = WORDS[attempt["row"].as_u64().unwrap_or(0) as usize];
    let prompt = format!("Repeat the word {word}.");
    let turn = unsafe { send(json!({ "op": "send", "text": prompt, "wait": true }))? };
    let matcher = json!({ "kind": "includes", "expected": word });
    unsafe { check(json!({ "op": "value", "value": turn["message"], "matcher": matcher }))? };
    Ok(())
}
