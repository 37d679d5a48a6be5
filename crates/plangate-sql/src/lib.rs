//! What a SQL text would do, for plangate.
//!
//! The dialect is never known, and no parser supports all of them. So the text is tokenized in each way that
//! some dialect would tokenize it, and each of these readings is judged by its tokens. A query in unfamiliar
//! syntax is therefore still recognised as a query. The parser decides only what tokens cannot: whether a
//! comparison is always true, and which of two readings is valid SQL.
//!
//! ```
//! let analysis = plangate_sql::analyse("WITH old AS (DELETE FROM carts RETURNING id) TABLE old");
//! assert_eq!(analysis.write.as_deref(), Some("`DELETE` inside a `WITH` clause"));
//! assert_eq!(analysis.destructive.as_deref(), Some("`DELETE` with no `WHERE`"));
//! ```

mod building;
mod commands;
mod condition;
mod constant;
mod dialect;
mod effect;
mod injection;
mod lexer;
mod parser;
mod reading;
mod recognise;
mod session;
mod shape;
mod tables;
mod token;
mod verdict;

pub use recognise::looks_like_sql;
pub use shape::same_shape;

/// The placeholder for a value or a name that is not known yet, inside or outside a literal.
pub const UNKNOWN: char = '\u{FFFC}';

/// What a SQL text would do. The descriptions never quote a literal or a name from the text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Analysis {
    /// Evidence of an injection, or of SQL built in a way that allows one.
    pub injection: Option<Injection>,
    /// The first thing that a read-only tool must not do, as a short phrase.
    pub write: Option<String>,
    /// The first operation that drops or empties data, or grants access to it, as a short phrase.
    pub destructive: Option<String>,
    /// Why the text may do more than the other fields say.
    pub doubt: Option<Uncertainty>,
}

/// The kinds of evidence for an injection, or for SQL that is open to one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Injection {
    /// The SQL is concatenated from strings: `'" + name + "'`.
    Concatenation,
    /// The SQL contains a format field: `'{name}'`.
    Formatting,
    /// One side of an `OR` is always true.
    Tautology,
    /// A literal is closed early, and the rest is commented out.
    CommentedOut,
    /// A literal is closed early, and another statement follows.
    Stacked,
}

/// The text cannot be analysed with certainty, and its tokens do not rule out harm.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Uncertainty {
    /// The cause, as a clause: "a quote is never closed".
    pub reason: String,
    /// Whether the harm could be a write.
    pub may_write: bool,
    /// Whether a part that may destroy data was left unread because it nests too deep.
    pub is_past_limit: bool,
}

impl Uncertainty {
    /// Returns the first uncertainty with `is_past_limit` set, or else the first of all.
    fn gravest(doubts: impl IntoIterator<Item = Option<Self>>) -> Option<Self> {
        doubts.into_iter().flatten().min_by_key(|doubt| !doubt.is_past_limit)
    }
}

/// Returns what `sql` would do, in time proportional to its length.
pub fn analyse(sql: &str) -> Analysis {
    verdict::of_text(sql, 0)
}
