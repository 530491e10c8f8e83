//! The project's files. Paths are relative to the project, and use `/`.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::DeserializeOwned;

use crate::host::{self, Function, op};
use crate::lenient::Lenient;
use crate::{Error, Result};

/// Parses a file: the document for JSON and YAML, and otherwise the list of rows.
/// For an eval per row, [`Pack::rows`](crate::Pack::rows) is cheaper.
#[track_caller]
pub fn load<T: DeserializeOwned>(path: &str) -> Result<T> {
    let mut reply = op("parse").with("path", path).call(host::asset)?;
    match T::deserialize(Lenient(reply.take("value")?)) {
        Ok(value) => Ok(value),
        Err(error) => Err(Error::new(format!("{path}: {error}"))),
    }
}

/// Returns a file's text.
#[track_caller]
pub fn read_to_string(path: &str) -> Result<String> {
    text_from(host::asset, path)
}

/// Returns a file's bytes.
#[track_caller]
pub fn read(path: &str) -> Result<Vec<u8>> {
    bytes_from(host::asset, path)
}

/// Returns the names in a folder.
#[track_caller]
pub fn read_dir(path: &str) -> Result<Vec<String>> {
    op("list")
        .with("path", path)
        .call(host::asset)?
        .take("names")
}

#[track_caller]
pub(crate) fn text_from(function: Function, path: &str) -> Result<String> {
    op("read")
        .with("path", path)
        .call(function)?
        .take("content")
}

#[track_caller]
pub(crate) fn bytes_from(function: Function, path: &str) -> Result<Vec<u8>> {
    let request = op("read").with("path", path).with("binary", true);
    Ok(BASE64_STANDARD.decode(request.call(function)?.take::<String>("base64")?)?)
}
