//! The points on which dialects disagree about where literals, names and comments end.

/// A set of the quirks below.
pub(crate) type Quirks = u16;

/// `\'` does not close a literal.
pub(crate) const BACKSLASH_ESCAPES: Quirks = 1;
/// `\"` does not close double quotes.
pub(crate) const BACKSLASH_IN_DOUBLE_QUOTES: Quirks = 1 << 1;
/// `'''` and `"""` open a literal.
pub(crate) const TRIPLE_QUOTES: Quirks = 1 << 2;
/// `[...]` is a quoted name, whatever it contains.
pub(crate) const BRACKET_NAMES: Quirks = 1 << 3;
/// `$a$` can be an alias.
pub(crate) const DOLLAR_NAMES: Quirks = 1 << 4;
/// `#` opens a comment.
pub(crate) const HASH_COMMENTS: Quirks = 1 << 5;
/// `//` opens a comment.
pub(crate) const SLASH_COMMENTS: Quirks = 1 << 6;
/// `/*` inside a comment needs a `*/` of its own.
pub(crate) const NESTED_COMMENTS: Quirks = 1 << 7;
/// The contents of `/*! ... */` are executed.
pub(crate) const RUNS_COMMENTS: Quirks = 1 << 8;
/// `--` opens a comment only before a space.
pub(crate) const DASHES_NEED_SPACE: Quirks = 1 << 9;
/// A lone carriage return ends a comment.
pub(crate) const RETURN_ENDS_LINE: Quirks = 1 << 10;

/// Also covers DuckDB.
pub(crate) const POSTGRESQL: Quirks = NESTED_COMMENTS | RETURN_ENDS_LINE;
const ESCAPES: Quirks = BACKSLASH_ESCAPES | BACKSLASH_IN_DOUBLE_QUOTES;
/// Also covers MariaDB.
pub(crate) const MYSQL: Quirks = ESCAPES | DOLLAR_NAMES | HASH_COMMENTS | RUNS_COMMENTS | DASHES_NEED_SPACE;
const SQLITE: Quirks = BRACKET_NAMES;
const SQL_SERVER: Quirks = BRACKET_NAMES | NESTED_COMMENTS;
const BIGQUERY: Quirks = ESCAPES | TRIPLE_QUOTES | HASH_COMMENTS | RETURN_ENDS_LINE;
const SNOWFLAKE: Quirks = BACKSLASH_ESCAPES | SLASH_COMMENTS | RETURN_ENDS_LINE;
const ORACLE: Quirks = 0;

pub(crate) const DIALECTS: [Quirks; 7] = [POSTGRESQL, MYSQL, SQLITE, SQL_SERVER, BIGQUERY, SNOWFLAKE, ORACLE];
