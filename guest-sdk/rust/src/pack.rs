use std::panic::Location;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::host::{self, Message, key, op, strings};
use crate::lenient::Lenient;
use crate::report::{Destination, Format, Reporter, ReporterId};
use crate::{Attempt, Error, Result};

type Setup = Box<dyn Fn(&Attempt) -> Result>;

/// Takes the data set's row, if there is one.
type Test = Box<dyn Fn(&Attempt, Value) -> Result>;

/// The evals and reporters of a crate.
#[derive(Default)]
pub struct Pack {
    pub(crate) evals: Vec<Eval>,
    pub(crate) reporters: Vec<Destination>,
}

/// An eval, or a set of them with one for each row. Its methods set its options.
pub struct Eval {
    pub(crate) location: &'static Location<'static>,
    entry: Message,
    reporters: Vec<usize>,
    /// Names the data set, if there is one.
    data: Option<Message>,
    setups: Vec<Setup>,
    test: Test,
}

impl Pack {
    /// Defines an eval. A `/` separates the parts of an id.
    #[track_caller]
    pub fn add(&mut self, id: &str, test: impl Fn(&Attempt) -> Result + 'static) -> &mut Eval {
        self.define(id, move |t, _| test(t))
    }

    /// Defines an eval for each case: `id/0000`, `id/0001` and so on.
    #[track_caller]
    pub fn each<Case: 'static>(
        &mut self,
        id: &str,
        cases: impl IntoIterator<Item = Case>,
        test: impl Fn(&Attempt, &Case) -> Result + 'static,
    ) -> &mut Eval {
        let cases: Vec<_> = cases.into_iter().collect();
        let count = cases.len();
        self.define(id, move |t, _| test(t, &cases[t.row]))
            .set("count", count)
    }

    /// Defines an eval for each row of a data set. An attempt fetches only its own row.
    #[track_caller]
    pub fn rows<Row: DeserializeOwned>(
        &mut self,
        id: &str,
        path: &str,
        test: impl Fn(&Attempt, Row) -> Result + 'static,
    ) -> &mut Eval {
        let name = path.to_owned();
        let location = Location::caller();
        let eval = self.define(id, move |t, row| match Row::deserialize(Lenient(row)) {
            Ok(row) => test(t, row),
            Err(error) => {
                Err(Error::new(format!("{name}, row {}: {error}", t.row + 1)).at(location))
            }
        });
        eval.data = Some(key("path", path));
        eval
    }

    #[track_caller]
    fn define(
        &mut self,
        id: &str,
        test: impl Fn(&Attempt, Value) -> Result + 'static,
    ) -> &mut Eval {
        let location = Location::caller();
        let index = self.evals.len();
        self.evals.push(Eval {
            location,
            entry: key("id", id).with("loc", host::loc(location)),
            reporters: Vec::new(),
            data: None,
            setups: Vec::new(),
            test: Box::new(test),
        });
        &mut self.evals[index]
    }

    /// Adds a reporter of your own, for [`Eval::report_to`].
    pub fn reporter(&mut self, reporter: impl Reporter + 'static) -> ReporterId {
        self.reporters.push(Destination::custom(reporter));
        ReporterId(self.reporters.len() - 1)
    }

    /// Adds a built-in reporter, which writes to `path` under `reports/` in the run folder.
    pub fn report(&mut self, format: Format, path: &str) -> ReporterId {
        self.reporters
            .push(Destination::BuiltIn(format, path.to_owned()));
        ReporterId(self.reporters.len() - 1)
    }

    pub(crate) fn listing(&self) -> Result<Value> {
        let evals = self
            .evals
            .iter()
            .map(Eval::describe)
            .collect::<Result<Vec<_>>>()?;
        let reporters: Vec<_> = self.reporters.iter().map(Destination::describe).collect();
        Ok(json!({ "evals": evals, "reporters": reporters }))
    }
}

impl Eval {
    /// Shown beside the eval's results.
    pub fn description(&mut self, text: &str) -> &mut Self {
        self.set("description", text)
    }

    /// Lets `--tag` select the eval.
    pub fn tags(&mut self, tags: impl IntoIterator<Item = impl Into<String>>) -> &mut Self {
        self.set("tags", strings(tags))
    }

    /// Copied to the eval's results.
    pub fn metadata(&mut self, metadata: Value) -> &mut Self {
        self.set("metadata", metadata)
    }

    /// Lowers the operator's timeout.
    pub fn timeout(&mut self, limit: Duration) -> &mut Self {
        self.set("timeoutMs", host::milliseconds(limit))
    }

    /// Chooses among the agents that the operator has made selectable.
    pub fn use_agent(&mut self, name: &str) -> &mut Self {
        self.set("agent", name)
    }

    /// Chooses among the judges that the operator has made selectable.
    pub fn use_judge(&mut self, name: &str) -> &mut Self {
        self.set("judge", name)
    }

    /// Names any of `sandbox`, `network` and `judge`, so that a run that lacks one
    /// is refused before it starts. The build finds the use of a sandbox or judge
    /// in the file that defines the eval by itself.
    pub fn needs(
        &mut self,
        capabilities: impl IntoIterator<Item = impl Into<String>>,
    ) -> &mut Self {
        self.set("needs", strings(capabilities))
    }

    /// Overrides the data set's extension: `json`, `jsonl`, `yaml`, `csv`, `tsv` or `text`.
    pub fn format(&mut self, format: &str) -> &mut Self {
        self.data = self.data.take().map(|data| data.with("format", format));
        self
    }

    /// Runs before the test. To undo its work, it calls [`Attempt::cleanup`].
    pub fn setup(&mut self, setup: impl Fn(&Attempt) -> Result + 'static) -> &mut Self {
        self.setups.push(Box::new(setup));
        self
    }

    /// Sends the eval's results to a reporter.
    pub fn report_to(&mut self, reporter: ReporterId) -> &mut Self {
        if !self.reporters.contains(&reporter.0) {
            self.reporters.push(reporter.0);
        }
        self
    }

    fn set(&mut self, key: &str, value: impl Into<Value>) -> &mut Self {
        self.entry.0.insert(key.to_owned(), value.into());
        self
    }

    fn describe(&self) -> Result<Value> {
        let mut entry = self.entry.clone().with("reporters", self.reporters.clone());
        if let Some(data) = &self.data {
            let counted = op("count").merge(data.clone()).call(host::asset);
            let count: usize = counted
                .map_err(|error| error.at(self.location))?
                .take("count")?;
            entry = entry.with("count", count);
        }
        Ok(entry.into())
    }

    pub(crate) fn run(&self, t: &Attempt) -> Result {
        for setup in &self.setups {
            setup(t)?;
        }
        let mut row = Value::Null;
        if let Some(data) = &self.data {
            let request = op("rows")
                .merge(data.clone())
                .with("index", t.row)
                .with("limit", 1);
            row = request.call(host::asset)?.0["rows"][0].take();
        }
        (self.test)(t, row)
    }
}
