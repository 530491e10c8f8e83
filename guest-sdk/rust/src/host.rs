//! The Extism binding of the ABI.

use std::panic::Location;

use extism_pdk::Memory;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{Error, Result, value};

#[link(wasm_import_module = "extism:host/user")]
unsafe extern "C" {
    pub(crate) safe fn send(request: u64) -> u64;
    pub(crate) safe fn wait(request: u64) -> u64;
    pub(crate) safe fn check(request: u64) -> u64;
    pub(crate) safe fn judge(request: u64) -> u64;
    pub(crate) safe fn sandbox(request: u64) -> u64;
    pub(crate) safe fn asset(request: u64) -> u64;
    pub(crate) safe fn log(request: u64) -> u64;
    pub(crate) safe fn report(request: u64) -> u64;
}

pub(crate) type Function = extern "C" fn(u64) -> u64;

/// A JSON object being built.
#[derive(Clone, Debug, Default)]
pub struct Message(pub(crate) Map<String, Value>);

pub(crate) fn key(name: &str, value: impl Into<Value>) -> Message {
    Message::default().with(name, value)
}

pub(crate) fn op(name: &str) -> Message {
    key("op", name)
}

impl Message {
    pub(crate) fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.0.insert(key.to_owned(), value.into());
        self
    }

    pub(crate) fn maybe(self, key: &str, value: Option<impl Into<Value>>) -> Self {
        match value {
            Some(value) => self.with(key, value),
            None => self,
        }
    }

    pub(crate) fn merge(mut self, mut other: Message) -> Self {
        self.0.append(&mut other.0);
        self
    }

    /// Sends the message, and answers the host's questions until its reply comes.
    #[track_caller]
    pub(crate) fn call(self, function: Function) -> Result<Reply> {
        let mut reply = self.exchange(function)?;
        while reply.asks() {
            reply = reply.answer()?;
        }
        Ok(reply)
    }

    #[track_caller]
    pub(crate) fn exchange(self, function: Function) -> Result<Reply> {
        let request = Memory::from_bytes(serde_json::to_vec(&self.0)?).map_err(Error::new)?;
        let reply = Memory::from(function(request.offset()));
        let parsed = serde_json::from_slice::<Value>(&reply.to_vec());
        reply.free();
        request.free();
        let parsed = parsed?;
        match parsed["error"]["message"].as_str() {
            Some(message) => Err(Error::new(message)),
            None => Ok(Reply(parsed)),
        }
    }
}

impl From<Message> for Value {
    fn from(message: Message) -> Self {
        Value::Object(message.0)
    }
}

pub(crate) struct Reply(pub(crate) Value);

impl Reply {
    /// Takes one member. A missing one reads as null.
    #[track_caller]
    pub(crate) fn take<T: DeserializeOwned>(&mut self, key: &str) -> Result<T> {
        Ok(T::deserialize(self.0[key].take())?)
    }

    pub(crate) fn asks(&self) -> bool {
        self.0.get("ask").is_some()
    }

    #[track_caller]
    pub(crate) fn answer(mut self) -> Result<Reply> {
        let mut answers = Vec::new();
        for question in self.take::<Vec<Value>>("ask")? {
            let mut question = Reply(question);
            answers.push(value::ask(question.take("fn")?, question.take("value")?));
        }
        op("answer")
            .with("id", self.0["id"].take())
            .with("answers", answers)
            .exchange(check)
    }
}

pub(crate) fn loc(location: &Location) -> String {
    // Built on Windows, the path has backslashes.
    format!("{}:{}", location.file().replace('\\', "/"), location.line())
}

pub(crate) fn report_error(code: &str, message: &str, location: Option<&Location>) {
    // A refusal means that the attempt has an error already.
    let _ = op("error")
        .with("code", code)
        .with("message", message)
        .maybe("stack", location.map(|at| format!("at {}", loc(at))))
        .exchange(check);
}

pub(crate) fn log_line(text: String) {
    // The host drops what is over the limit, and refuses nothing else.
    let _ = key("text", text).exchange(log);
}

pub(crate) fn strings(items: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    items.into_iter().map(Into::into).collect()
}

/// Rounds up, since 0 would mean no limit.
pub(crate) fn milliseconds(limit: std::time::Duration) -> u64 {
    u64::try_from(limit.as_nanos().div_ceil(1_000_000)).unwrap_or(u64::MAX)
}
