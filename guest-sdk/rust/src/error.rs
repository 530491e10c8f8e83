use std::fmt;
use std::panic::Location;

/// What an eval and its steps return.
pub type Result<T = ()> = std::result::Result<T, Error>;

/// Ends an eval. `?` makes one from any error, and the attempt is then errored.
/// Those from `require` and `skip` leave it failed or skipped instead.
pub struct Error {
    /// None where the host already knows why the eval ends.
    message: Option<String>,
    location: &'static Location<'static>,
}

impl Error {
    /// An error with this message.
    #[track_caller]
    pub fn new(message: impl fmt::Display) -> Self {
        Self {
            message: Some(message.to_string()),
            location: Location::caller(),
        }
    }

    #[track_caller]
    pub(crate) fn stop() -> Self {
        Self {
            message: None,
            location: Location::caller(),
        }
    }

    pub(crate) fn at(self, location: &'static Location<'static>) -> Self {
        Self { location, ..self }
    }

    /// Makes the attempt errored, unless the eval is only stopping.
    pub(crate) fn report(self) {
        if let Some(message) = self.message {
            crate::host::report_error("guest", &message, Some(self.location));
        }
    }
}

impl<E: std::error::Error> From<E> for Error {
    #[track_caller]
    fn from(error: E) -> Self {
        let mut message = error.to_string();
        for cause in std::iter::successors(error.source(), |cause| cause.source()) {
            message = format!("{message}: {cause}");
        }
        Self::new(message)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.message.as_deref().unwrap_or("the eval has ended"))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{self} at {}", self.location)
    }
}
