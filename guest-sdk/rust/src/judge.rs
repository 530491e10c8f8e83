use crate::assertion::record;
use crate::host::{self, Message, key};
use crate::{Assertion, value};

/// Has a model grade text. Its assertions are soft, with no threshold until they are given one.
#[derive(Clone, Debug)]
#[must_use]
pub struct Judge(pub(crate) Message);

impl Judge {
    /// Grades this text instead.
    pub fn on(self, text: &str) -> Self {
        Self(self.0.with("on", text))
    }

    /// Grades a sandbox file instead, as it is at the end of the attempt.
    pub fn on_file(self, path: &str) -> Self {
        Self(self.0.with("on", key("$file", path)))
    }

    /// Chooses among the judges that the operator has made selectable.
    pub fn named(self, name: &str) -> Self {
        Self(self.0.with("judge", name))
    }

    /// Scores 1 if the text meets a criterion, and otherwise 0.
    #[track_caller]
    pub fn closed_qa(&self, criterion: &str) -> Assertion {
        self.grade("closedQA", key("reference", criterion))
    }

    /// Scores how well the text agrees with an expected answer.
    #[track_caller]
    pub fn factuality(&self, expected: &str) -> Assertion {
        self.grade("factuality", key("reference", expected))
    }

    /// Scores the text as a summary of `source`.
    #[track_caller]
    pub fn summarizes(&self, source: &str) -> Assertion {
        self.grade("summarizes", key("reference", source))
    }

    /// Scores the share of the criteria that the text meets, by their weights.
    #[track_caller]
    pub fn rubric(
        &self,
        criteria: impl IntoIterator<Item = (impl Into<String>, f64)>,
    ) -> Assertion {
        let criteria: Vec<_> = criteria
            .into_iter()
            .map(|(text, weight)| {
                key("criterion", text.into()).with("weight", value::number(weight))
            })
            .collect();
        self.grade("rubric", key("criteria", criteria))
    }

    #[track_caller]
    fn grade(&self, method: &str, keys: Message) -> Assertion {
        record(
            host::judge,
            self.0.clone().merge(keys).with("method", method),
        )
    }
}
