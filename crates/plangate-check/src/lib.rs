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

// The parts, in the order that data flows. Each uses only those above it, and a test holds them to that.
mod base;

mod read;

mod policy;

mod facts;

mod memory;

pub mod rules;

mod report;

mod check;

pub mod render;

pub use base::amount::Amount;
pub use base::effect::{Effect, EffectKind};
pub use base::error::{InputError, Location};
pub use base::finding::{Finding, Severity};
pub use base::key::is_remark_key;
pub use base::reference::{context_reference, fill_secrets, is_placeholder_name, result_reference};
pub use base::schema::Schema;
pub use base::secrets::{
    Finder, Found, MASK, Masker, Spelling, absent_from, as_document, credentials_in, mask_by_position,
    spellings,
};
pub use base::source::{Source, is_text_key};
pub use base::text::{counted, glob_matches, short_id, visible};
pub use base::{json, limits, numbers};
pub use check::checked::{Checked, Verdict};
pub use check::fill::{Values, fields_used};
pub use check::format::Format;
pub use check::inspection::{Inspection, Preview};
pub use check::marks::{Gap, Mark};
pub use check::outline::{CallOutline, InLoop, LoopOutline, Outline, StepOutline};
pub use check::prices::Price;
pub use check::profile::{Profile, Reason};
pub use facts::charge::{Charge, Spending};
pub use facts::path::{holds_credentials, is_hook_settings};
pub use facts::payment::Payment;
pub use facts::reach::Reach;
pub use facts::resolve::Known;
pub use memory::session::{Concealer, EarlierCall, Lesson, Reading, SessionMemory};
pub use memory::{Memory, Past, Stage};
pub use plangate_rego::{Module as RegoModule, TestOutcome, TestResult, run_tests as run_rego_tests};
pub use plangate_shell::{ResolvedPath, World};
pub use policy::budget::{Ask, Budget, Holder, Period};
pub use policy::built_in::{BuiltIn, FileCall, HttpBody, HttpCall, ShellCall};
pub use policy::catalog::{Catalog, Tool};
pub use policy::checker::Checker;
pub use policy::keeper::{Keeper, UnkeptPlace};
pub use policy::notify::{MessageFormat, Occasion, Webhook};
pub use policy::role::ParameterRole;
pub use policy::{ApprovalPolicy, AutoApproval, Level, McpServer, Policy, ToolPolicy};
pub use read::Document;
pub use read::plan::{CallId, Context, Control, OnFail, Plan, PlannedCall, Step};
pub use read::scope::{item_id, written_id};
pub use report::Report;
