use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::fmt::Display;
use std::ops::Deref;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::assertion::{self, record};
use crate::host::{self, op};
use crate::matchers::Matcher;
use crate::{Assertion, Error, Result, Sandbox, Session, value};

type Task = Box<dyn FnOnce(&Attempt) -> Result>;

/// One attempt at an eval. It is also the attempt's default [`Session`].
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    /// The eval's id, with its row number if it has one.
    pub id: String,
    /// Counts from 1.
    pub attempt: u32,
    /// Seeds a random number generator. It differs between attempts, and `--seed` fixes it.
    pub seed: [u32; 4],
    /// The operator's model.
    pub model: Option<String>,
    /// The operator's reasoning effort.
    pub reasoning_effort: Option<String>,
    /// The operator's flags.
    #[serde(default)]
    pub flags: Map<String, Value>,
    pub(crate) entry: usize,
    #[serde(default)]
    pub(crate) row: usize,
    #[serde(skip)]
    sessions: Cell<u32>,
    #[serde(skip)]
    pub(crate) at_end: RefCell<VecDeque<Task>>,
    #[serde(skip)]
    cleanups: RefCell<Vec<Task>>,
}

thread_local! {
    static CURRENT: Cell<Option<&'static Attempt>> = const { Cell::new(None) };
}

pub(crate) fn start(input: &[u8]) -> Result<&'static Attempt> {
    let attempt = Box::leak(Box::new(serde_json::from_slice(input)?));
    CURRENT.set(Some(attempt));
    Ok(attempt)
}

/// Scores what waits for the end, then cleans up. A panic on the way enters it again.
pub(crate) fn finish() {
    let Some(t) = CURRENT.get() else { return };
    t.settle().unwrap_or_else(Error::report);
    while let Some(cleanup) = t.next_cleanup() {
        if let Err(error) = cleanup(t) {
            t.log(format_args!("cleanup: {error:?}"));
        }
    }
}

impl Attempt {
    /// Starts a separate conversation.
    pub fn new_session(&self) -> Session {
        self.sessions.update(|count| count + 1);
        Session(self.sessions.get())
    }

    /// Scores a value and goes on.
    #[track_caller]
    pub fn check(&self, value: impl Serialize, matcher: Matcher) -> Assertion {
        record(host::check, matcher.request(&value::capture(value)))
    }

    /// Scores a value as a gate. If it misses, the error ends the attempt as failed.
    #[track_caller]
    pub fn require(&self, value: impl Serialize, matcher: Matcher) -> Result {
        assertion::require(matcher.request(&value::capture(value)))
    }

    /// Labels the assertions that `run` records.
    pub fn group<R>(&self, title: &str, run: impl FnOnce() -> R) -> R {
        assertion::in_group(title, run)
    }

    /// Gives the error that ends the attempt as skipped: `return t.skip("why")`.
    #[track_caller]
    pub fn skip(&self, reason: impl Display) -> Result {
        op("skip")
            .with("reason", reason.to_string())
            .call(host::check)?;
        Err(Error::stop())
    }

    /// Adds a line to the attempt's log. On this target `println!` goes nowhere.
    pub fn log(&self, line: impl Display) {
        host::log_line(line.to_string());
    }

    /// Runs `cleanup` once the attempt is scored, however it ends. The last to be added runs first.
    pub fn cleanup(&self, cleanup: impl FnOnce(&Attempt) -> Result + 'static) {
        self.cleanups.borrow_mut().push(Box::new(cleanup));
    }

    /// The attempt's sandbox. The operator must pass `--allow sandbox`.
    pub fn sandbox(&self) -> Sandbox<'_> {
        Sandbox(self)
    }

    fn settle(&self) -> Result {
        while let Some(score) = self.next_at_end() {
            score(self)?;
        }
        if !value::has_predicates() && self.cleanups.borrow().is_empty() {
            return Ok(());
        }
        loop {
            let mut reply = op("settle").exchange(host::check)?;
            if !reply.asks() {
                return Ok(());
            }
            while reply.asks() {
                reply = reply.answer()?;
            }
        }
    }

    // These end the borrow before the task runs, as it may add another.

    fn next_at_end(&self) -> Option<Task> {
        self.at_end.borrow_mut().pop_front()
    }

    fn next_cleanup(&self) -> Option<Task> {
        self.cleanups.borrow_mut().pop()
    }
}

impl Deref for Attempt {
    type Target = Session;

    fn deref(&self) -> &Session {
        &Session(0)
    }
}
