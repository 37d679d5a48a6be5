//! Text as it moves through a command line: in arguments, variables, pipes and files.

use crate::UNKNOWN;

/// A text, with [`UNKNOWN`] for the parts that only a run would tell, and where it came from.
#[derive(Clone, Debug, Default)]
pub(crate) struct Value {
    pub text: String,
    pub origin: Origin,
    /// Its place in the argv list that is analysed.
    pub index: Option<usize>,
    /// It starts with a quoted `~` or `$`, which does not name the home folder.
    pub verbatim: bool,
    /// For a `<(...)` argument: what can be read from it.
    pub content: Option<Box<Value>>,
}

/// What went into a value.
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
    /// A variable that the environment usually sets, and may not.
    pub assumed: bool,
    /// The shell code by which a program sets itself up.
    pub setup: bool,
    /// One bit for each file whose contents went into it, when files are traced.
    pub files: u64,
}

impl Value {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// A text that only a run would tell.
    pub fn computed() -> Self {
        Self {
            text: UNKNOWN.into(),
            origin: Origin { computed: true, ..Origin::default() },
            ..Self::default()
        }
    }

    /// A text that is downloaded or decoded.
    pub fn foreign() -> Self {
        let mut value = Self::computed();
        value.origin.foreign = true;
        value
    }

    /// Another text of the same origin.
    pub fn with_text(&self, text: impl Into<String>) -> Self {
        Self { text: text.into(), origin: self.origin, index: self.index, ..Self::default() }
    }

    /// The texts with a space between them.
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
