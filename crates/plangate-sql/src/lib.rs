//! What a SQL text would do, for plangate.
