//! Write wasmeval evals in Rust.
//!
//! ```ignore
//! use wasmeval::prelude::*;
//!
//! wasmeval::evals!(define);
//!
//! fn define(pack: &mut Pack) -> Result {
//!     pack.add("greet", |t| {
//!         let turn = t.send("Say hello")?;
//!         t.check(&turn.message, includes("hello"));
//!         Ok(())
//!     });
//!     Ok(())
//! }
//! ```
//!
//! `wasmeval run` builds the crate, calls `define` once, and starts every
//! attempt from a copy of the state that it left.

#![warn(missing_docs)]

mod assertion;
pub mod assets;
mod attempt;
mod error;
#[doc(hidden)]
pub mod exports;
mod host;
mod judge;
mod lenient;
pub mod matchers;
mod pack;
pub mod report;
mod sandbox;
mod scope;
mod session;
mod transcript;
mod value;

pub use assertion::Assertion;
pub use attempt::Attempt;
pub use error::{Error, Result};
pub use judge::Judge;
pub use pack::{Eval, Pack};
pub use sandbox::{Command, Diff, Output, Sandbox, SourceFile, SourceFilter};
pub use scope::{Match, Scope};
pub use serde_json::{Value, json};
pub use session::{Answer, InputFilter, PendingTurn, Prompt, Session, Turn};
pub use transcript::{Event, InputOption, InputRequest, Status, ToolCall, Usage};
pub use value::{Pattern, predicate, regex};

/// What most evals use.
pub mod prelude {
    pub use crate::matchers::*;
    pub use crate::{
        Attempt, Command, Error, InputFilter, Match, Pack, Prompt, Result, Scope, Status, Value,
        assets, json, predicate, regex,
    };
}

/// Makes the crate a pack, given a function `fn(&mut Pack) -> Result` that defines its evals.
#[macro_export]
macro_rules! evals {
    ($define:path) => {
        #[unsafe(no_mangle)]
        extern "C" fn wasmeval_list() -> i32 {
            $crate::exports::list($define, option_env!("WASMEVAL_ONLY_FILE"))
        }
    };
}
