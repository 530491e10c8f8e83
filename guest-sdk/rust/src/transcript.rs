//! These mirror the ABI's JSON, field for field.
#![allow(missing_docs)]

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A turn is completed, failed or waiting. A call is completed, failed, rejected or pending.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Completed,
    Failed,
    Waiting,
    Rejected,
    Pending,
}

/// One step of a conversation. Its `kind` says which fields apply: `message`,
/// `action.called`, `action.result`, `subagent.called`, `subagent.completed`,
/// `input.requested`, `thinking`, `compaction` or `error`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Event {
    #[serde(rename = "type")]
    pub kind: String,
    pub role: String,
    pub text: String,
    pub call_id: String,
    pub name: String,
    pub tool: String,
    pub input: Value,
    pub output: Value,
    pub status: Option<Status>,
    pub remote_url: String,
    pub request: Option<InputRequest>,
    pub reason: String,
    pub message: String,
}

/// A call and its result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolCall {
    pub call_id: String,
    /// The canonical name, such as `shell`.
    pub name: String,
    /// The agent's own name for the tool.
    #[serde(default)]
    pub original_name: String,
    #[serde(default)]
    pub input: Value,
    #[serde(default)]
    pub output: Value,
    pub status: Status,
}

/// A question that the agent puts to a person.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct InputRequest {
    pub id: String,
    pub prompt: String,
    pub display: String,
    pub action: String,
    pub input: Value,
    pub options: Vec<InputOption>,
}

/// An answer that an [`InputRequest`] offers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct InputOption {
    pub id: String,
    pub label: String,
}

/// Counts tokens. `input_tokens` excludes the cache counts; `output_tokens` includes reasoning.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
    pub reasoning_tokens: u64,
    pub requests: u64,
    /// None when the cost is unknown.
    #[serde(rename = "costUSD")]
    pub cost_usd: Option<f64>,
}
