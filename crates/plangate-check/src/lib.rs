//! Plans, policies, rules and reports: the part of plangate that does no I/O.
//!
//! ```
//! use plangate_check::{Checker, Document, Policy, Source, World};
//!
//! let checker = Checker::new(Policy::default(), None, World::new("/srv/app", "/home/dev"));
//! let text = r#"[{"tool": "db.query_ro", "parameters": {"sql": "DELETE FROM users"}}]"#;
//! let document = Document::read(Source::new("plan.json", text))?;
//! let report = checker.check(&document.plan, None)?;
//! assert_eq!(report.violations[0].rule, "sql_write_in_read_only");
//! # Ok::<(), plangate_check::InputError>(())
//! ```

mod analysis;
mod catalog;
mod checker;
mod error;
mod facts;
mod graph;
mod inspection;
pub mod json;
pub mod limits;
mod marks;
mod outline;
mod plan;
mod policy;
mod read;
mod reference;
mod rego;
pub mod render;
mod report;
mod resolve;
pub mod rules;
mod schema;
mod secrets;
mod source;
mod text;

pub use catalog::{Catalog, Tool};
pub use checker::Checker;
pub use error::{InputError, Location};
pub use facts::effect::{Effect, EffectKind};
pub use facts::payment::Payment;
pub use facts::role::Role;
pub use inspection::{Checked, Inspection, Preview, Verdict};
pub use marks::{Gap, Mark};
pub use outline::{CallOutline, Outline, StepOutline};
pub use plan::{Call, CallId, Context, OnFail, Plan, Step};
pub use plangate_rego::{Module as RegoModule, TestOutcome, TestResult, run_tests as run_rego_tests};
pub use plangate_shell::{ResolvedPath, World};
pub use policy::{ApprovalPolicy, AutoApproval, Level, McpServer, Policy, ToolPolicy};
pub use read::Document;
pub use reference::{fill_secrets, result_reference};
pub use report::{Finding, Report, Severity};
pub use resolve::Known;
pub use schema::{Format, Schema};
pub use secrets::{Masker, credentials_in};
pub use source::Source;
pub use text::{counted, glob_matches, visible};
