//! Matchers score a value from 0 to 1. All but [`similarity`] are gates by default.

use std::rc::Rc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_value::Value as Content;

use crate::host::{Message, op};
use crate::session::place_of_reply;
use crate::value::{self, number};

type Scorer<'a> = Rc<dyn Fn(&Content) -> Score + 'a>;

/// A way of scoring a value.
#[derive(Clone, Default)]
#[must_use]
pub struct Matcher<'a> {
    keys: Message,
    parts: Vec<Matcher<'a>>,
    scorer: Option<Scorer<'a>>,
    severity: Option<&'static str>,
    threshold: Option<f64>,
}

fn kind<'a>(kind: &str) -> Matcher<'a> {
    Matcher::default().with("kind", kind)
}

/// Passes if the text has a substring, or a match of a [`regex`](crate::regex).
#[track_caller]
pub fn includes(pattern: impl Serialize) -> Matcher<'static> {
    kind("includes").with("expected", value::pattern(pattern))
}

/// Passes if the text lacks what [`includes`] looks for.
#[track_caller]
pub fn excludes(pattern: impl Serialize) -> Matcher<'static> {
    kind("excludes").with("expected", value::pattern(pattern))
}

/// Compares deeply, as JSON: a struct can equal a map, and an integer a float.
#[track_caller]
pub fn equals(expected: impl Serialize) -> Matcher<'static> {
    kind("equals").with("expected", value::value(&value::capture(expected)))
}

/// Passes if a regular expression, in RE2 syntax, matches the text.
pub fn matches(expression: &str) -> Matcher<'static> {
    kind("matches").with("expected", value::pattern(value::regex(expression)))
}

/// Scores text by its edit distance. It is soft, with a threshold of 0.6.
pub fn similarity(expected: &str) -> Matcher<'static> {
    kind("similarity").with("expected", expected)
}

/// Passes if a number is within `tolerance` of `expected`.
pub fn close_to(expected: f64, tolerance: f64) -> Matcher<'static> {
    kind("closeTo")
        .with("expected", number(expected))
        .with("tolerance", number(tolerance))
}

/// Passes if the value is valid under the schema.
pub fn json_schema(schema: Value) -> Matcher<'static> {
    kind("jsonSchema").with("schema", schema)
}

/// Passes unless the value is `None` or null.
pub fn is_defined() -> Matcher<'static> {
    kind("isDefined")
}

/// Passes for `true`. The label says in reports what should hold.
pub fn is_true(label: &str) -> Matcher<'static> {
    kind("isTrue").with("label", label)
}

/// Passes for `false`. The label says in reports what should not hold.
pub fn is_false(label: &str) -> Matcher<'static> {
    kind("isFalse").with("label", label)
}

/// Passes for an [`Output`](crate::Output) whose exit code is 0.
pub fn command_succeeded() -> Matcher<'static> {
    kind("commandSucceeded")
}

/// Passes if the matcher does not.
pub fn not(matcher: Matcher) -> Matcher {
    combine("not", [matcher])
}

/// Passes if every matcher does.
pub fn all<'a>(matchers: impl IntoIterator<Item = Matcher<'a>>) -> Matcher<'a> {
    combine("all", matchers)
}

/// Passes if one matcher does.
pub fn any<'a>(matchers: impl IntoIterator<Item = Matcher<'a>>) -> Matcher<'a> {
    combine("any", matchers)
}

fn combine<'a>(name: &str, parts: impl IntoIterator<Item = Matcher<'a>>) -> Matcher<'a> {
    Matcher {
        parts: parts.into_iter().collect(),
        ..kind(name)
    }
}

/// Passes if the value deserializes to `T` and the predicate accepts it.
pub fn satisfies<'a, T: DeserializeOwned>(
    label: &str,
    accepts: impl Fn(T) -> bool + 'a,
) -> Matcher<'a> {
    custom(label, move |value| f64::from(accepts(value)))
}

/// What a [`custom`] matcher finds. An `f64` converts to one.
#[derive(Clone, Debug, Default)]
pub struct Score {
    /// From 0 to 1.
    pub value: f64,
    /// What would have scored well, for reports.
    pub expected: Option<String>,
    /// Explains the score in reports.
    pub detail: Option<String>,
}

impl From<f64> for Score {
    fn from(value: f64) -> Self {
        Self {
            value,
            ..Self::default()
        }
    }
}

/// Works out its own score. A value that does not deserialize to `T` scores 0.
pub fn custom<'a, T: DeserializeOwned, S: Into<Score>>(
    name: &str,
    score: impl Fn(T) -> S + 'a,
) -> Matcher<'a> {
    let scorer = move |content: &Content| match content.clone().deserialize_into() {
        Ok(value) => score(value).into(),
        Err(error) => Score {
            detail: Some(error.to_string()),
            ..Score::default()
        },
    };
    Matcher {
        scorer: Some(Rc::new(scorer)),
        ..kind("own").with("name", name)
    }
}

impl Matcher<'_> {
    /// Makes [`includes`] or [`excludes`] ignore `//` and `/* */` comments.
    pub fn strip_comments(self) -> Self {
        self.with("stripComments", true)
    }

    /// Counts as [`Assertion::gate`](crate::Assertion::gate) says.
    pub fn gate(mut self) -> Self {
        self.severity = Some("gate");
        self
    }

    /// Counts as [`Assertion::soft`](crate::Assertion::soft) says.
    pub fn soft(mut self) -> Self {
        self.severity = Some("soft");
        self
    }

    /// Counts as [`Assertion::at_least`](crate::Assertion::at_least) says.
    pub fn at_least(mut self, threshold: f64) -> Self {
        self.severity.get_or_insert("soft");
        self.threshold = Some(threshold);
        self
    }

    fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.keys = self.keys.with(key, value);
        self
    }

    pub(crate) fn is_own(&self) -> bool {
        self.scorer.is_some() || self.parts.iter().any(Matcher::is_own)
    }

    fn reads_text(&self) -> bool {
        let kind = self.keys.0["kind"].as_str();
        matches!(
            kind,
            Some("includes" | "excludes" | "matches" | "similarity")
        ) || self.parts.iter().any(Matcher::reads_text)
    }

    pub(crate) fn request(self, content: &Content) -> Message {
        if let Content::String(text) = content
            && let Some(place) = place_of_reply(text)
        {
            return self.request_without_value(content).with("reply", place.0);
        }
        // As a list of numbers, a file's bytes would exclude every word.
        let text = self.reads_text().then(|| value::text_of_bytes(content));
        let value = text.flatten().unwrap_or_else(|| value::value(content));
        self.request_without_value(content).with("value", value)
    }

    /// For a value that the host has. Only a matcher that `is_own` looks at `content`.
    pub(crate) fn request_without_value(mut self, content: &Content) -> Message {
        op("value")
            .maybe("severity", self.severity)
            .maybe("threshold", self.threshold.take().map(number))
            .with("matcher", self.describe(content))
    }

    fn describe(self, content: &Content) -> Message {
        let mut keys = self.keys.maybe("threshold", self.threshold.map(number));
        if let Some(scorer) = self.scorer {
            let score = scorer(content);
            keys = keys
                .with("score", number(score.value))
                .maybe("expected", score.expected)
                .maybe("detail", score.detail);
        }
        let parts: Vec<_> = self
            .parts
            .into_iter()
            .map(|part| part.describe(content))
            .collect();
        keys.maybe("matchers", (!parts.is_empty()).then_some(parts))
    }
}
