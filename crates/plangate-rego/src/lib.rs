//! In-process Rego policies for plangate.
