use std::cell::RefCell;
use std::panic::Location;

use crate::host::{self, Function, Message, op};
use crate::{Error, Result, value};

/// A check that has been recorded. Its methods change how it counts.
#[derive(Clone, Copy, Debug)]
pub struct Assertion(
    /// None if the host refused it, which has made the attempt errored.
    pub(crate) Option<u64>,
);

impl Assertion {
    /// Makes the attempt fail if the assertion misses its threshold, by default 0.5.
    #[track_caller]
    pub fn gate(self) -> Self {
        self.grade(op("grade").with("set", "gate"))
    }

    /// Makes a miss fail the attempt only under `--strict`.
    #[track_caller]
    pub fn soft(self) -> Self {
        self.grade(op("grade").with("set", "soft"))
    }

    /// Sets the threshold. The assertion becomes soft, unless `gate` was called.
    #[track_caller]
    pub fn at_least(self, threshold: f64) -> Self {
        self.grade(
            op("grade")
                .with("set", "atLeast")
                .with("threshold", value::number(threshold)),
        )
    }

    #[track_caller]
    fn grade(self, request: Message) -> Self {
        if let Some(id) = self.0
            && let Err(error) = request.with("id", id).call(host::check)
        {
            error.report();
        }
        self
    }
}

thread_local! {
    static GROUPS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

pub(crate) fn in_group<R>(title: &str, run: impl FnOnce() -> R) -> R {
    GROUPS.with_borrow_mut(|groups| groups.push(title.to_owned()));
    let result = run();
    GROUPS.with_borrow_mut(Vec::pop);
    result
}

/// The keys that say where an assertion was made.
#[track_caller]
pub(crate) fn placed(request: Message) -> Message {
    let groups = GROUPS.with_borrow(|groups| (!groups.is_empty()).then(|| groups.clone()));
    request
        .with("loc", host::loc(Location::caller()))
        .maybe("group", groups)
}

#[track_caller]
pub(crate) fn record(function: Function, request: Message) -> Assertion {
    let reply = placed(request).call(function).map_err(Error::report);
    Assertion(reply.ok().and_then(|reply| reply.0["id"].as_u64()))
}

#[track_caller]
pub(crate) fn require(mut request: Message) -> Result {
    request.0.remove("severity");
    if placed(request)
        .with("require", true)
        .call(host::check)?
        .take("passed")?
    {
        return Ok(());
    }
    Err(Error::stop())
}
