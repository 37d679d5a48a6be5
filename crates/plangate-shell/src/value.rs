//! Text as it moves through a command line: in arguments, variables, pipes and files.

use crate::UNKNOWN;

/// A string and its origin, with [`UNKNOWN`] for the parts that are only known at run time.
#[derive(Clone, Debug, Default)]
pub(crate) struct Value {
    pub text: String,
    pub origin: Origin,
    /// The value's index in the analysed argv list.
    pub index: Option<usize>,
    /// Whether the text starts with a quoted `~` or `$`, which must not expand to the home folder.
    pub verbatim: bool,
    /// For a `<(...)` argument: what can be read from it.
    pub content: Option<Box<Value>>,
}

/// Taint flags: the kinds of source that a value is derived from.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Origin {
    /// A variable or another command's output.
    pub computed: bool,
    /// Downloaded or decoded text.
    pub foreign: bool,
    /// The output of a command that prints credentials.
    pub credential: bool,
    /// An environment variable that is named like a credential.
    pub secret_variable: bool,
    /// An assumed value for a variable that the environment usually sets, but might not.
    pub assumed: bool,
    /// A program's shell initialisation code, such as the output of `pyenv init -`.
    pub setup: bool,
    /// When tracing files, one bit for each file that the value is derived from.
    pub files: u64,
}

impl Value {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// A value that is only known at run time.
    pub fn computed() -> Self {
        Self {
            text: UNKNOWN.into(),
            origin: Origin { computed: true, ..Origin::default() },
            ..Self::default()
        }
    }

    /// An unknown value that was downloaded or decoded.
    pub fn foreign() -> Self {
        let mut value = Self::computed();
        value.origin.foreign = true;
        value
    }

    /// Returns a value with new text and the same origin.
    pub fn with_text(&self, text: impl Into<String>) -> Self {
        Self { text: text.into(), origin: self.origin, index: self.index, ..Self::default() }
    }

    /// Joins the values with spaces, and merges their origins.
    pub fn joined<'a>(values: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut joined = Self::default();
        for (position, value) in values.into_iter().enumerate() {
            if position > 0 {
                joined.text.push(' ');
            }
            joined.append(value);
        }
        joined
    }

    pub fn append(&mut self, other: &Self) {
        self.text.push_str(&other.text);
        self.origin.add(other.origin);
    }

    pub fn is_known(&self) -> bool {
        !self.text.contains(UNKNOWN)
    }
}

impl Origin {
    pub fn add(&mut self, other: Self) {
        self.computed |= other.computed;
        self.foreign |= other.foreign;
        self.credential |= other.credential;
        self.secret_variable |= other.secret_variable;
        self.assumed |= other.assumed;
        self.setup |= other.setup;
        self.files |= other.files;
    }
}
