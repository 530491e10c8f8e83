//! What the host calls. The pack lives in the snapshot that follows `list`.

use std::cell::RefCell;
use std::panic;

use crate::{Error, Pack, Result, attempt, host, report};

thread_local! {
    static PACK: RefCell<Pack> = RefCell::default();
}

/// The body of `wasmeval_list`. With `only_file`, it lists the evals defined there.
pub fn list(define: fn(&mut Pack) -> Result, only_file: Option<&str>) -> i32 {
    panic::set_hook(Box::new(|panic| {
        host::report_error("guest", &describe(panic), panic.location());
        // Wasm cannot unwind, so this is the last chance to clean up.
        attempt::finish();
    }));
    let listed = PACK.with_borrow_mut(|pack| {
        define(pack)?;
        if let Some(file) = only_file {
            let prefix = format!("{file}:");
            pack.evals
                .retain(|eval| host::loc(eval.location).starts_with(&prefix));
        }
        extism_pdk::output(pack.listing()?.to_string()).map_err(Error::new)
    });
    listed.map_err(Error::report).is_err().into()
}

fn describe(panic: &panic::PanicHookInfo) -> String {
    format!(
        "panic: {}",
        panic.payload_as_str().unwrap_or("with no message")
    )
}

#[unsafe(no_mangle)]
extern "C" fn wasmeval_run() -> i32 {
    let outcome = attempt::start(&extism_pdk::input_bytes())
        .and_then(|t| PACK.with_borrow(|pack| pack.evals[t.entry].run(t)));
    outcome.unwrap_or_else(Error::report);
    attempt::finish();
    0
}

#[unsafe(no_mangle)]
extern "C" fn wasmeval_report() -> i32 {
    panic::set_hook(Box::new(|panic| {
        host::log_line(format!("reporter: {panic}"))
    }));
    PACK.with_borrow_mut(|pack| (!report::deliver(&mut pack.reporters)).into())
}

/// The builder makes a function call this in place of overrunning the stack in linear memory.
#[unsafe(no_mangle)]
extern "C" fn wasmeval_stack_overflow() {
    host::report_error("stack", "stack overflow", None);
}
