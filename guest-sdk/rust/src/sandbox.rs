use std::collections::BTreeMap;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_value::Value as Content;

use crate::assertion::{self, placed, record};
use crate::host::{self, Message, key, op};
use crate::matchers::Matcher;
use crate::scope::assert;
use crate::{Assertion, Attempt, Result, Session, assets};

/// The attempt's own machine, made on first use. Relative paths resolve against its working directory.
#[derive(Clone, Copy)]
pub struct Sandbox<'a>(pub(crate) &'a Attempt);

/// A command with options, for [`Sandbox::execute`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Command {
    keys: Message,
    env: Message,
}

impl Command {
    /// Runs a program, without a shell.
    pub fn new(program: &str, args: &[&str]) -> Self {
        Self::from_keys(op("run").with("command", program).with("args", args))
    }

    /// Runs a script in bash.
    pub fn shell(script: &str) -> Self {
        Self::from_keys(op("shell").with("script", script))
    }

    fn from_keys(keys: Message) -> Self {
        Self {
            keys,
            env: Message::default(),
        }
    }

    /// Adds a variable.
    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.env = self.env.with(name, value);
        self
    }

    /// Runs in another folder.
    pub fn dir(self, path: &str) -> Self {
        self.with("cwd", path)
    }

    /// Runs as the sandbox's root.
    pub fn root(self) -> Self {
        self.with("root", true)
    }

    /// Copies the output to the attempt's log.
    pub fn stream(self) -> Self {
        self.with("stream", true)
    }

    /// Stops the command after this long.
    pub fn timeout(self, limit: Duration) -> Self {
        self.with("timeoutMs", host::milliseconds(limit))
    }

    fn with(mut self, key: &str, value: impl Into<serde_json::Value>) -> Self {
        self.keys = self.keys.with(key, value);
        self
    }
}

/// How a command ended.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[allow(missing_docs)]
pub struct Output {
    pub stdout: String,
    pub stderr: String,
    pub exit_code: i32,
    pub truncated: bool,
    pub timed_out: bool,
}

/// Chooses source files. A field left as None keeps its default, which suits JavaScript projects.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs)]
pub struct SourceFilter<'a> {
    pub extensions: Option<&'a [&'a str]>,
    pub ignore_dirs: Option<&'a [&'a str]>,
    pub ignore_files: Option<&'a [&'a str]>,
}

/// A file of the working directory.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[allow(missing_docs)]
pub struct SourceFile {
    pub path: String,
    pub content: String,
}

/// What has changed since the first send.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Diff {
    /// The full text of each added or modified file.
    pub changed: BTreeMap<String, String>,
    /// The paths of the files that are gone.
    pub deleted: Vec<String>,
}

impl Sandbox<'_> {
    /// The absolute path of the working directory.
    #[track_caller]
    pub fn workdir(self) -> Result<String> {
        op("info").call(host::sandbox)?.take("workdir")
    }

    /// Names the sandbox.
    #[track_caller]
    pub fn id(self) -> Result<String> {
        op("info").call(host::sandbox)?.take("sandboxId")
    }

    /// Runs a program, without a shell.
    #[track_caller]
    pub fn run(self, program: &str, args: &[&str]) -> Result<Output> {
        self.execute(Command::new(program, args))
    }

    /// Runs a script in bash.
    #[track_caller]
    pub fn shell(self, script: &str) -> Result<Output> {
        self.execute(Command::shell(script))
    }

    /// Runs a command. An exit code other than 0 is not an error.
    #[track_caller]
    pub fn execute(self, command: Command) -> Result<Output> {
        let request = command.keys.with("env", command.env).with("wait", true);
        Ok(Output::deserialize(request.call(host::sandbox)?.0)?)
    }

    /// A file's text.
    #[track_caller]
    pub fn read_to_string(self, path: &str) -> Result<String> {
        assets::text_from(host::sandbox, path)
    }

    /// A file's bytes.
    #[track_caller]
    pub fn read(self, path: &str) -> Result<Vec<u8>> {
        assets::bytes_from(host::sandbox, path)
    }

    /// Whether there is a regular file at `path`.
    #[track_caller]
    pub fn file_exists(self, path: &str) -> Result<bool> {
        op("exists")
            .with("path", path)
            .call(host::sandbox)?
            .take("exists")
    }

    /// Writes text or bytes, making folders as needed.
    #[track_caller]
    pub fn write(self, path: &str, content: impl AsRef<[u8]>) -> Result {
        self.write_files([(path, content)])
    }

    /// Writes several files.
    #[track_caller]
    pub fn write_files(
        self,
        files: impl IntoIterator<Item = (impl Into<String>, impl AsRef<[u8]>)>,
    ) -> Result {
        let files: Vec<_> = files
            .into_iter()
            .map(|(path, content)| match str::from_utf8(content.as_ref()) {
                Ok(text) => key("content", text).with("path", path.into()),
                Err(_) => key("base64", BASE64_STANDARD.encode(content)).with("path", path.into()),
            })
            .collect();
        op("write")
            .with("files", files)
            .call(host::sandbox)
            .map(drop)
    }

    /// Copies a folder of the project into `dir`, without the entries that have an ignored name.
    #[track_caller]
    pub fn upload_dir(self, folder: &str, dir: &str, ignore: &[&str]) -> Result {
        let request = op("upload").with("asset", folder).with("dir", dir);
        request.with("ignore", ignore).call(host::sandbox).map(drop)
    }

    /// The source files in the working directory.
    #[track_caller]
    pub fn source_files(self, filter: SourceFilter) -> Result<Vec<SourceFile>> {
        op("sources")
            .maybe("extensions", filter.extensions)
            .maybe("ignoreDirs", filter.ignore_dirs)
            .maybe("ignoreFiles", filter.ignore_files)
            .call(host::sandbox)?
            .take("files")
    }

    /// The changes so far.
    #[track_caller]
    pub fn diff(self) -> Result<Diff> {
        Ok(Diff::deserialize(op("diff").call(host::sandbox)?.0)?)
    }

    /// Scores a file's text as it is at the end of the attempt.
    #[track_caller]
    pub fn check_file(self, path: &str, matcher: Matcher<'static>) -> Assertion {
        if !matcher.is_own() {
            return record(host::check, self.file_request(path, matcher));
        }
        let reserved = record(host::check, op("reserve"));
        let (place, path) = (
            placed(Message::default()).maybe("id", reserved.0),
            path.to_owned(),
        );
        self.0.at_end.borrow_mut().push_back(Box::new(move |t| {
            let request = t.sandbox().file_request(&path, matcher);
            request.merge(place).call(host::check).map(drop)
        }));
        reserved
    }

    /// Scores a file's text now, as [`Attempt::require`] does.
    #[track_caller]
    pub fn require_file(self, path: &str, matcher: Matcher) -> Result {
        assertion::require(self.file_request(path, matcher))
    }

    fn file_request(self, path: &str, matcher: Matcher) -> Message {
        if matcher.is_own() {
            // A missing file is empty. Any other error has made the attempt errored.
            return matcher.request(&Content::String(
                self.read_to_string(path).unwrap_or_default(),
            ));
        }
        matcher
            .request_without_value(&Content::Unit)
            .with("value", key("$file", path))
    }

    /// Asserts that a file was added or modified.
    #[track_caller]
    pub fn file_changed(self, path: &str) -> Assertion {
        assert(&Session(0), "fileChanged", key("name", path))
    }

    /// Asserts that a file was deleted.
    #[track_caller]
    pub fn file_deleted(self, path: &str) -> Assertion {
        assert(&Session(0), "fileDeleted", key("name", path))
    }

    /// Asserts that no changed path or text, and no deleted path, matches a regular expression.
    #[track_caller]
    pub fn not_in_diff(self, expression: &str) -> Assertion {
        assert(
            &Session(0),
            "notInDiff",
            key("pattern", key("$regex", expression)),
        )
    }

    /// Asserts that no shell call by the agent failed, in any session.
    #[track_caller]
    pub fn no_failed_shell_commands(self) -> Assertion {
        assert(&Session(0), "noFailedShellCommands", Message::default())
    }
}
