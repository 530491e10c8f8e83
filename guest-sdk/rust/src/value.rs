//! The ABI's values and patterns. serde_json alone would turn NaN into null,
//! and let data with a `$` key pass for a tag.

use std::any::type_name;
use std::cell::RefCell;
use std::rc::Rc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use serde_value::Value as Content;

use crate::Error;

/// Wraps a pattern's tag on its way through serde.
const MARK: &str = "\0wasmeval pattern";

/// Stands in an expected value, also inside `json!`, for anything that it accepts.
#[derive(Clone, Debug, Serialize)]
pub struct Pattern(Value);

/// Matches text. The host runs the expression, in RE2 syntax.
pub fn regex(expression: &str) -> Pattern {
    Pattern(json!({ MARK: { "$regex": expression } }))
}

type Predicate = Rc<dyn Fn(Value) -> bool>;

thread_local! {
    static PREDICATES: RefCell<Vec<Predicate>> = const { RefCell::new(Vec::new()) };
}

/// Matches the values that deserialize to `T` and that `accepts` returns true for.
pub fn predicate<T: DeserializeOwned>(
    label: &str,
    accepts: impl Fn(T) -> bool + 'static,
) -> Pattern {
    let number = PREDICATES.with_borrow_mut(|all| {
        all.push(Rc::new(move |value| {
            T::deserialize(value).is_ok_and(&accepts)
        }));
        all.len() - 1
    });
    Pattern(json!({ MARK: { "$guest": number, "label": label } }))
}

pub(crate) fn ask(number: usize, value: Value) -> bool {
    PREDICATES.with_borrow(|all| all[number].clone())(value)
}

pub(crate) fn has_predicates() -> bool {
    PREDICATES.with_borrow(|all| !all.is_empty())
}

/// Captures any value. One that cannot be serialized makes the attempt errored.
#[track_caller]
pub(crate) fn capture<T: Serialize>(value: T) -> Content {
    // To serde a set is a list, and a HashSet's is in no fixed order.
    let (outer_type, _) = type_name::<T>().split_once('<').unwrap_or_default();
    match serde_value::to_value(value) {
        Ok(Content::Seq(mut items)) if outer_type.ends_with("::HashSet") => {
            items.sort();
            Content::Seq(items)
        }
        Ok(content) => content,
        Err(error) => {
            Error::from(error).report();
            Content::Unit
        }
    }
}

pub(crate) fn value(content: &Content) -> Value {
    tagged(content, false)
}

pub(crate) fn text_of_bytes(content: &Content) -> Option<Value> {
    let bytes = match content {
        Content::Bytes(bytes) => bytes.clone(),
        Content::Seq(items) if !items.is_empty() => {
            let byte = |item: &Content| match item {
                Content::U8(byte) => Some(*byte),
                _ => None,
            };
            items.iter().map(byte).collect::<Option<_>>()?
        }
        _ => return None,
    };
    Some(String::from_utf8_lossy(&bytes).into())
}

#[track_caller]
pub(crate) fn pattern(pattern: impl Serialize) -> Value {
    tagged(&capture(pattern), true)
}

pub(crate) fn number(number: f64) -> Value {
    match number {
        f64::INFINITY => json!({ "$number": "Infinity" }),
        f64::NEG_INFINITY => json!({ "$number": "-Infinity" }),
        _ if number.is_nan() => json!({ "$number": "NaN" }),
        _ => number.into(),
    }
}

fn tagged(content: &Content, patterns: bool) -> Value {
    match content {
        Content::String(text) => text.as_str().into(),
        Content::F64(float) => number(*float),
        // By way of text, so that 0.1f32 stays 0.1.
        Content::F32(float) => number(float.to_string().parse().unwrap_or(f64::NAN)),
        Content::Option(Some(inner)) | Content::Newtype(inner) => tagged(inner, patterns),
        Content::Seq(items) => items.iter().map(|item| tagged(item, patterns)).collect(),
        Content::Map(members) => {
            let mut object = Map::new();
            for (key, member) in members {
                let key = match tagged(key, false) {
                    Value::String(text) => text,
                    other => other.to_string(),
                };
                if patterns && key == MARK {
                    return json!(member);
                }
                object.insert(key, tagged(member, patterns));
            }
            if object.len() == 1 && object.keys().all(|key| key.starts_with('$')) {
                return json!({ "$literal": object });
            }
            object.into()
        }
        other => json!(other),
    }
}
