use std::cell::RefCell;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::assertion::record;
use crate::host::{self, Message, Reply, key, op, strings};
use crate::matchers::{Matcher, equals};
use crate::scope::{Place, read};
use crate::{Assertion, Error, InputRequest, Result, Scope, Status, value};

/// One conversation with the agent. Its assertions are scored at the end of the
/// attempt, so they also see later turns.
#[derive(Debug)]
pub struct Session(pub(crate) u32);

/// The agent's answer to one input. Its assertions see that turn alone.
#[derive(Clone, Debug)]
pub struct Turn {
    /// Completed, failed or waiting.
    pub status: Status,
    /// The turn's last assistant message.
    pub message: String,
    failure: Option<String>,
    session: u32,
    number: u32,
}

/// What is sent. Any string converts to one.
#[derive(Clone, Debug)]
pub struct Prompt {
    keys: Message,
    files: Vec<String>,
}

impl Prompt {
    /// A prompt with this text.
    pub fn new(text: impl AsRef<str>) -> Self {
        Self {
            keys: op("send").with("text", text.as_ref()),
            files: Vec::new(),
        }
    }

    /// Attaches a project file.
    pub fn file(mut self, path: &str) -> Self {
        self.files.push(path.to_owned());
        self
    }

    /// Asks for structured output, which [`Turn::data`] returns.
    pub fn schema(mut self, schema: Value) -> Self {
        self.keys = self.keys.with("schema", schema);
        self
    }

    fn request(self) -> Message {
        self.keys
            .maybe("files", (!self.files.is_empty()).then_some(self.files))
    }
}

impl<Text: AsRef<str>> From<Text> for Prompt {
    fn from(text: Text) -> Self {
        Self::new(text)
    }
}

/// A turn that the agent is working on.
#[derive(Debug)]
#[must_use = "a turn that is never waited for makes the attempt errored"]
pub struct PendingTurn {
    session: u32,
    operation: u64,
}

impl PendingTurn {
    /// Returns the turn once it is over.
    #[track_caller]
    pub fn wait(self) -> Result<Turn> {
        let reply = key("pending", self.operation).call(host::wait)?;
        Turn::new(self.session, reply)
    }
}

/// Picks a pending input request. All that is set must match.
#[derive(Clone, Debug, Default)]
pub struct InputFilter(Message);

macro_rules! filter_by {
    ($($field:ident)*) => {$(
        /// Matches this field of the request against an exact string or a pattern.
        #[track_caller]
        pub fn $field(self, pattern: impl Serialize) -> Self {
            Self(self.0.with(stringify!($field), value::pattern(pattern)))
        }
    )*};
}

impl InputFilter {
    /// Matches any request.
    pub fn new() -> Self {
        Self::default()
    }

    filter_by! { id prompt display action }

    /// Needs all of these options to be offered.
    pub fn option_ids(self, ids: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self(self.0.with("optionIds", strings(ids)))
    }

    /// Needs the request's input to have these keys, with these values.
    #[track_caller]
    pub fn input(self, keys: impl Serialize) -> Self {
        Self(self.0.with("input", value::value(&value::capture(keys))))
    }
}

/// Answers an input request. A string converts to one that answers the next
/// pending request, with the option of that id or else with text.
#[derive(Clone, Debug)]
pub struct Answer(Value);

impl<Text: AsRef<str>> From<Text> for Answer {
    fn from(text: Text) -> Self {
        Self(text.as_ref().into())
    }
}

impl InputRequest {
    /// Answers with one of the request's options.
    pub fn choose(&self, option_id: &str) -> Answer {
        self.answer("optionId", option_id)
    }

    /// Answers with text.
    pub fn say(&self, text: &str) -> Answer {
        self.answer("text", text)
    }

    fn answer(&self, field: &str, text: &str) -> Answer {
        Answer(key("requestId", &*self.id).with(field, text).into())
    }
}

impl Session {
    /// Takes a turn.
    #[track_caller]
    pub fn send(&self, prompt: impl Into<Prompt>) -> Result<Turn> {
        self.take_turn(prompt.into().request())
    }

    /// Takes a turn with a project file attached.
    #[track_caller]
    pub fn send_file(&self, path: &str, text: &str) -> Result<Turn> {
        self.send(Prompt::new(text).file(path))
    }

    /// Starts a turn without waiting for it, so that sessions overlap.
    #[track_caller]
    pub fn start(&self, prompt: impl Into<Prompt>) -> Result<PendingTurn> {
        let mut reply = prompt
            .into()
            .request()
            .merge(self.place())
            .call(host::send)?;
        Ok(PendingTurn {
            session: self.0,
            operation: reply.take("pending")?,
        })
    }

    /// The last assistant message of the latest turn.
    #[track_caller]
    pub fn reply(&self) -> Result<String> {
        read::<Option<_>>(self, "reply").map(Option::unwrap_or_default)
    }

    /// The agent's own name for the session.
    #[track_caller]
    pub fn session_id(&self) -> Result<Option<String>> {
        read(self, "sessionId")
    }

    /// The pending request that matches. It is an error unless exactly one does.
    #[track_caller]
    pub fn require_input_request(&self, filter: InputFilter) -> Result<InputRequest> {
        let request = op("request").merge(self.place()).with("filter", filter.0);
        request.call(host::send)?.take("request")
    }

    /// Answers pending requests.
    #[track_caller]
    pub fn respond(&self, answers: impl IntoIterator<Item = impl Into<Answer>>) -> Result<Turn> {
        let answers: Value = answers.into_iter().map(|answer| answer.into().0).collect();
        self.take_turn(op("respond").with("answers", answers))
    }

    /// Chooses the same option for every pending request.
    #[track_caller]
    pub fn respond_all(&self, option_id: &str) -> Result<Turn> {
        self.take_turn(op("respondAll").with("optionId", option_id))
    }

    #[track_caller]
    fn take_turn(&self, request: Message) -> Result<Turn> {
        let reply = request
            .merge(self.place())
            .with("wait", true)
            .call(host::send)?;
        let turn = Turn::new(self.0, reply)?;
        LAST_TURN.set(Some(turn.clone()));
        Ok(turn)
    }
}

thread_local! {
    static LAST_TURN: RefCell<Option<Turn>> = const { RefCell::new(None) };
}

/// Most checks are about the latest reply, which the host has, so that it need not be sent back.
pub(crate) fn place_of_reply(text: &str) -> Option<Message> {
    LAST_TURN.with_borrow(|last| {
        let turn = last.as_ref().filter(|turn| turn.message == text)?;
        Some(turn.place())
    })
}

impl Turn {
    #[track_caller]
    fn new(session: u32, mut reply: Reply) -> Result<Self> {
        Ok(Self {
            status: reply.take("status")?,
            message: reply.take::<Option<_>>("message")?.unwrap_or_default(),
            failure: reply.take("failure")?,
            number: reply.take("turn")?,
            session,
        })
    }

    /// An error if the turn failed.
    #[track_caller]
    pub fn expect_ok(self) -> Result<Self> {
        if self.status != Status::Failed {
            return Ok(self);
        }
        Err(Error::new(format!(
            "the turn failed: {}",
            self.failure.unwrap_or_default()
        )))
    }

    /// The turn's structured output, which is null if there is none.
    #[track_caller]
    pub fn data<T: DeserializeOwned>(&self) -> Result<T> {
        read(self, "data")
    }

    /// Asserts that the structured output equals a value.
    #[track_caller]
    pub fn output_equals(&self, expected: impl Serialize) -> Assertion {
        self.output_matches(equals(expected))
    }

    /// Scores the structured output.
    #[track_caller]
    pub fn output_matches(&self, matcher: Matcher) -> Assertion {
        let mut data = Value::Null;
        if matcher.is_own() {
            data = self.data().map_err(Error::report).unwrap_or_default();
        }
        let request = matcher.request_without_value(&value::capture(data));
        record(host::check, request.with("data", self.place()))
    }
}

impl Place for Session {
    fn place(&self) -> Message {
        Message::default().maybe("session", (self.0 > 0).then_some(self.0))
    }
}

impl Place for Turn {
    fn place(&self) -> Message {
        Session(self.session).place().with("turn", self.number)
    }
}

impl Scope for Session {}

impl Scope for Turn {}
