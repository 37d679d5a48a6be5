//! What a SQL text would do, for plangate.
//!
//! The dialect is never known, and no parser reads all of them. So the text is cut into tokens in
//! each way that some dialect would cut it, and each of those readings is judged by its tokens: a
//! query in syntax that is new to us is still seen to be a query. The parser settles what tokens
//! cannot: whether a comparison is always true, and which of two readings is SQL at all.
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

/// Stands for a value or a name that is not known yet, inside or outside a literal.
pub const UNKNOWN: char = '\u{FFFC}';

/// What a text would do. No phrase in it repeats a literal or a name from the text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Analysis {
    /// The mark of an injection, or of a way of building SQL that invites one.
    pub injection: Option<Injection>,
    /// The first thing that a read-only tool must not do, as a short phrase.
    pub write: Option<String>,
    /// The first thing that drops, empties or gives away data, as a short phrase.
    pub destructive: Option<String>,
    /// Why the text may do more than the other fields say.
    pub doubt: Option<Uncertainty>,
}

/// How a text shows an injection, or invites one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Injection {
    /// It is joined from pieces: `'" + name + "'`.
    Concatenation,
    /// It holds a format field: `'{name}'`.
    Formatting,
    /// One side of an `OR` is always true.
    Tautology,
    /// A literal is closed early, and the rest is commented out.
    CommentedOut,
    /// A literal is closed early, and another statement follows.
    Stacked,
}

/// The text cannot be read with certainty, and its tokens leave open whether it does harm.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Uncertainty {
    /// What stands in the way, as a clause: "a quote is never closed".
    pub reason: String,
    /// Whether the harm could be a write.
    pub may_write: bool,
    /// Whether a part that may destroy data was left unread because it nests too deep.
    pub is_past_limit: bool,
}

impl Uncertainty {
    /// The first that is past a limit, or else the first.
    fn gravest(doubts: impl IntoIterator<Item = Option<Self>>) -> Option<Self> {
        doubts.into_iter().flatten().min_by_key(|doubt| !doubt.is_past_limit)
    }
}

/// Says what `sql` would do, in time that grows with its length.
pub fn analyse(sql: &str) -> Analysis {
    verdict::of_text(sql, 0)
}
