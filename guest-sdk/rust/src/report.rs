//! Reporters see the results of the evals that name them, in id order, after the last attempt.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::host::{self, Reply, op};
use crate::{Result, Usage};

/// A reporter of your own. Add it with [`Pack::reporter`](crate::Pack::reporter).
#[allow(unused_variables)]
pub trait Reporter {
    /// Called first.
    fn start(&mut self, eval_ids: Vec<String>, agents: Vec<String>) -> Result {
        Ok(())
    }

    /// Called for each attempt.
    fn result(&mut self, result: AttemptResult) -> Result {
        Ok(())
    }

    /// Called last.
    fn complete(&mut self, counts: Counts) -> Result {
        Ok(())
    }
}

/// A built-in reporter.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Format {
    Json,
    Junit,
    Csv,
    Markdown,
    Console,
}

/// Names a reporter of the pack.
#[derive(Clone, Copy, Debug)]
pub struct ReporterId(pub(crate) usize);

/// The verdict on one attempt.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[allow(missing_docs)]
pub struct AttemptResult {
    pub id: String,
    pub agent: String,
    pub attempt: u32,
    pub outcome: String,
    pub assertions: Vec<AssertionResult>,
    pub error: Option<ResultError>,
    pub skip_reason: Option<String>,
    pub usage: Option<Usage>,
    pub duration_ms: f64,
    pub model: Option<String>,
    pub tags: Vec<String>,
    pub metadata: Value,
}

/// One scored check.
#[derive(Clone, Debug, Deserialize)]
#[allow(missing_docs)]
pub struct AssertionResult {
    pub name: String,
    pub severity: String,
    pub threshold: Option<f64>,
    pub score: f64,
    pub passed: bool,
    pub detail: Option<String>,
    pub group: Option<String>,
    pub loc: Option<String>,
}

/// Why an attempt is errored.
#[derive(Clone, Debug, Deserialize)]
#[allow(missing_docs)]
pub struct ResultError {
    pub code: String,
    pub message: String,
}

/// Tallies attempts.
#[derive(Clone, Copy, Debug, Deserialize)]
#[allow(missing_docs)]
pub struct Counts {
    pub passed: u64,
    pub failed: u64,
    pub errored: u64,
    pub skipped: u64,
    pub unrun: u64,
}

/// Writes a file under `reports/` in the run folder. Only a [`Reporter`] may call it.
#[track_caller]
pub fn write(path: &str, text: &str) -> Result {
    store(path, text, false)
}

/// Like [`write()`], but adds to the file.
#[track_caller]
pub fn append(path: &str, text: &str) -> Result {
    store(path, text, true)
}

#[track_caller]
fn store(path: &str, text: &str, append: bool) -> Result {
    let request = op("write").with("path", path).with("content", text);
    request.with("append", append).call(host::report).map(drop)
}

pub(crate) enum Destination {
    BuiltIn(Format, String),
    Custom(Box<dyn FnMut(Reply) -> Result>),
}

impl Destination {
    pub(crate) fn custom(mut reporter: impl Reporter + 'static) -> Self {
        Self::Custom(Box::new(move |mut message| {
            match &*message.take::<String>("event")? {
                "start" => {
                    let evals: Vec<AttemptResult> = message.take("evals")?;
                    reporter.start(
                        evals.into_iter().map(|eval| eval.id).collect(),
                        message.take("agents")?,
                    )
                }
                "result" => reporter.result(message.take("result")?),
                _ => reporter.complete(message.take("counts")?),
            }
        }))
    }

    pub(crate) fn describe(&self) -> Value {
        match self {
            Self::BuiltIn(format, path) => json!({ "kind": format, "path": path }),
            Self::Custom(_) => json!({ "kind": "custom" }),
        }
    }
}

/// Feeds the custom reporters, and says whether all of them succeeded.
pub(crate) fn deliver(reporters: &mut [Destination]) -> bool {
    let mut succeeded = true;
    while let Ok(message) = op("next").call(host::report) {
        let Some(index) = message.0["reporter"].as_u64() else {
            return succeeded;
        };
        if let Destination::Custom(handle) = &mut reporters[index as usize]
            && let Err(error) = handle(message)
        {
            host::log_line(format!("reporter: {error:?}"));
            succeeded = false;
        }
    }
    false
}
