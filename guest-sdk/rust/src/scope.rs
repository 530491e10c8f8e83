use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::assertion::record;
use crate::host::{self, Message, key, op, strings};
use crate::value::{self, number};
use crate::{Assertion, Event, Judge, Result, Status, ToolCall, Usage};

/// Names a session or a turn to the host.
pub trait Place {
    fn place(&self) -> Message;
}

#[track_caller]
pub(crate) fn read<T: DeserializeOwned>(scope: &(impl Place + ?Sized), field: &str) -> Result<T> {
    op("read")
        .merge(scope.place())
        .with("field", field)
        .call(host::send)?
        .take("value")
}

#[track_caller]
pub(crate) fn assert(scope: &(impl Place + ?Sized), assertion: &str, keys: Message) -> Assertion {
    record(
        host::check,
        keys.merge(scope.place())
            .with("op", "scope")
            .with("assertion", assertion),
    )
}

/// Narrows the calls or events that an assertion counts.
#[derive(Clone, Debug, Default)]
pub struct Match(Message);

impl Match {
    /// Matches anything.
    pub fn new() -> Self {
        Self::default()
    }

    /// Asks for an exact number of matches, rather than at least one.
    pub fn times(self, count: u32) -> Self {
        Self(self.0.with("count", count))
    }

    /// Matches a tool's input. An object matches any that has its keys, and may hold patterns.
    #[track_caller]
    pub fn input(self, pattern: impl Serialize) -> Self {
        Self(self.0.with("input", value::pattern(pattern)))
    }

    /// Matches a call's status.
    pub fn status(self, status: Status) -> Self {
        Self(self.0.with("status", json!(status)))
    }

    /// Matches a subagent's URL against a string or a pattern.
    #[track_caller]
    pub fn remote_url(self, pattern: impl Serialize) -> Self {
        Self(self.0.with("remoteUrl", value::pattern(pattern)))
    }
}

/// What a [`Session`](crate::Session) and a [`Turn`](crate::Turn) have in common.
pub trait Scope: Place {
    /// The events so far. A session's include the user's messages.
    #[track_caller]
    fn events(&self) -> Result<Vec<Event>> {
        read(self, "events")
    }

    /// The tool calls so far.
    #[track_caller]
    fn tool_calls(&self) -> Result<Vec<ToolCall>> {
        read(self, "toolCalls")
    }

    /// The tokens used so far, or None for a turn that reported none.
    #[track_caller]
    fn usage(&self) -> Result<Option<Usage>> {
        read(self, "usage")
    }

    /// A judge of this turn's message, or of this session's conversation.
    fn judge(&self) -> Judge {
        Judge(self.place())
    }

    /// Asserts that there was a turn, that none failed, and that the last completed.
    #[track_caller]
    fn succeeded(&self) -> Assertion {
        assert(self, "succeeded", Message::default())
    }

    /// Asserts that the agent is now waiting for a person.
    #[track_caller]
    fn parked(&self) -> Assertion {
        assert(self, "parked", Message::default())
    }

    /// Asserts that the assistant's messages have a substring or match a pattern.
    #[track_caller]
    fn message_includes(&self, pattern: impl Serialize) -> Assertion {
        assert(
            self,
            "messageIncludes",
            key("pattern", value::pattern(pattern)),
        )
    }

    /// Asserts that a tool was called, by its canonical or its own name.
    #[track_caller]
    fn called_tool(&self, name: &str) -> Assertion {
        assert(self, "calledTool", key("name", name))
    }

    /// Asserts that a tool was called in a particular way.
    #[track_caller]
    fn called_tool_with(&self, name: &str, conditions: Match) -> Assertion {
        assert(
            self,
            "calledTool",
            key("name", name).with("match", conditions.0),
        )
    }

    /// Asserts that a tool was not called.
    #[track_caller]
    fn not_called_tool(&self, name: &str) -> Assertion {
        assert(self, "notCalledTool", key("name", name))
    }

    /// Asserts that a tool was not called in a particular way.
    #[track_caller]
    fn not_called_tool_with(&self, name: &str, conditions: Match) -> Assertion {
        assert(
            self,
            "notCalledTool",
            key("name", name).with("match", conditions.0),
        )
    }

    /// Asserts that a subagent was called.
    #[track_caller]
    fn called_subagent(&self, name: &str) -> Assertion {
        assert(self, "calledSubagent", key("name", name))
    }

    /// Asserts that a subagent was called in a particular way.
    #[track_caller]
    fn called_subagent_with(&self, name: &str, conditions: Match) -> Assertion {
        assert(
            self,
            "calledSubagent",
            key("name", name).with("match", conditions.0),
        )
    }

    /// Asserts that a skill was loaded.
    #[track_caller]
    fn loaded_skill(&self, name: &str) -> Assertion {
        assert(self, "loadedSkill", key("name", name))
    }

    /// Asserts that these tools were called in this order, perhaps among others.
    #[track_caller]
    fn tool_order(&self, names: impl IntoIterator<Item = impl Into<String>>) -> Assertion {
        assert(self, "toolOrder", key("names", strings(names)))
    }

    /// Asserts that no tool was called.
    #[track_caller]
    fn used_no_tools(&self) -> Assertion {
        assert(self, "usedNoTools", Message::default())
    }

    /// Asserts that there were at most this many tool calls.
    #[track_caller]
    fn max_tool_calls(&self, limit: u32) -> Assertion {
        assert(self, "maxToolCalls", key("limit", limit))
    }

    /// Asserts that no tool or subagent call failed.
    #[track_caller]
    fn no_failed_actions(&self) -> Assertion {
        assert(self, "noFailedActions", Message::default())
    }

    /// Asserts that there was an event of this kind.
    #[track_caller]
    fn event(&self, kind: &str) -> Assertion {
        assert(self, "event", key("name", kind))
    }

    /// Asserts that there were exactly `count` events of this kind.
    #[track_caller]
    fn event_times(&self, kind: &str, count: u32) -> Assertion {
        assert(
            self,
            "event",
            key("name", kind).with("match", key("count", count)),
        )
    }

    /// Asserts that there was no event of this kind.
    #[track_caller]
    fn not_event(&self, kind: &str) -> Assertion {
        assert(self, "notEvent", key("name", kind))
    }

    /// Asserts that events of these kinds came in this order, perhaps among others.
    #[track_caller]
    fn event_order(&self, kinds: impl IntoIterator<Item = impl Into<String>>) -> Assertion {
        assert(self, "eventOrder", key("names", strings(kinds)))
    }

    /// Asserts that a predicate accepts the events.
    #[track_caller]
    fn events_satisfy(
        &self,
        label: &str,
        accepts: impl Fn(&[Event]) -> bool + 'static,
    ) -> Assertion {
        let pattern = value::predicate(label, move |events: Vec<Event>| accepts(&events));
        assert(
            self,
            "eventsSatisfy",
            key("name", label).with("pattern", value::pattern(pattern)),
        )
    }

    /// Asserts a limit on input and output tokens together.
    #[track_caller]
    fn max_tokens(&self, limit: u64) -> Assertion {
        assert(self, "maxTokens", key("limit", limit))
    }

    /// Asserts a limit on cost, in US dollars.
    #[track_caller]
    fn max_cost(&self, limit: f64) -> Assertion {
        assert(self, "maxCost", key("limit", number(limit)))
    }

    /// Asserts a limit on the time that the agent took, by the host's clock.
    #[track_caller]
    fn max_duration(&self, limit: Duration) -> Assertion {
        assert(
            self,
            "maxDuration",
            key("limit", limit.as_nanos() as f64 / 1e6),
        )
    }
}
