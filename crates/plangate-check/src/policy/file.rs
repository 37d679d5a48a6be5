//! The keys of a YAML policy.

use std::path::PathBuf;
use std::time::Duration;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

use crate::{Ask, Budget, EffectKind, ParameterRole, PlannedCall, Webhook};

/// A plangate policy. Every key is optional.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "Policy")]
pub(crate) struct PolicyFile {
    /// The only tools that a plan may call; `*` stands for any text. An empty list allows none.
    pub allow_tools: Option<Vec<String>>,
    /// Tools that no plan may call; `*` stands for any text.
    pub deny_tools: Vec<String>,
    /// The only commands that a shell line may hold, each a program and its leading words.
    pub allow_commands: Option<Vec<String>>,
    /// Commands that no shell line may hold, such as `git push`.
    pub deny_commands: Vec<String>,
    /// What your own programs do, each by its name and its leading words: `"shipctl env reset": destructive`.
    pub commands: IndexMap<String, EffectKind>,
    /// `tool.parameter: [min, max]`, ends included. A list is judged by its length.
    pub bounds: IndexMap<String, [f64; 2]>,
    /// Regular expressions that no string in a call may match.
    pub deny_tokens_regex: Vec<String>,
    /// Regular expressions whose matches excuse the denied matches that they cover.
    pub allow_tokens_regex: Option<Vec<String>>,
    /// The most steps that a plan may have.
    pub max_steps: Option<usize>,
    /// The most that one step may pay, and that one recipient may get from a plan.
    pub max_transaction_amount: Option<f64>,
    /// Limits on what tools pay and how often they are called, across runs and sessions.
    pub budgets: Vec<Budget>,
    /// Payees and addresses that a session may send to unasked; `*` stands for any text.
    pub known_recipients: Vec<String>,
    /// The only folders that paths may lead into.
    pub allow_paths: Option<Vec<String>>,
    /// The only hosts that URLs may name. `*.example.com` stands for its subdomains.
    pub allow_hosts: Option<Vec<String>>,
    /// Paths to warn about, besides the built-in ones.
    pub sensitive_paths: Vec<String>,
    /// Words in a tool's name to warn about, besides the built-in ones.
    pub dangerous_operations: Vec<String>,
    /// What each rule adds to the risk score, from 0 to 1.
    pub risk_weights: IndexMap<String, f64>,
    /// The risk score at which a plan is invalid; 0.8 by default.
    pub fail_risk_threshold: Option<f64>,
    /// The level of each rule, where it is not the default.
    pub rules: IndexMap<String, Level>,
    /// What tools are and how they run, by name; `*` stands for any text.
    pub tools: IndexMap<String, ToolPolicy>,
    /// Rego files and folders, from this file's folder.
    pub rego: Vec<PathBuf>,
    /// A tool list with schemas, from this file's folder.
    pub catalog: Option<PathBuf>,
    /// MCP servers whose tools plans may call, as MCP clients write them.
    #[serde(rename = "mcpServers")]
    pub mcp_servers: IndexMap<String, McpServer>,
    /// The environment variables that `{{secrets.NAME}}` may read.
    pub secrets: Vec<String>,
    /// Who approves a run.
    pub approval: ApprovalPolicy,
    /// Webhooks to tell when a run waits, fails or ends.
    pub notify: Vec<Webhook>,
    /// The journal's file, from this file's folder; `.plangate/runs.db` by default.
    pub store: Option<PathBuf>,
    /// A folder that plangate can put back, from the working directory.
    pub workspace: Option<PathBuf>,
}

/// What a rule's findings count as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    /// They are not reported.
    Off,
    /// The plan is valid, and a person should look before approving.
    Warning,
    /// The plan cannot be approved or run.
    Violation,
}

impl Level {
    /// The name in lower case.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::Warning => "warning",
            Self::Violation => "violation",
        }
    }
}

/// What the policy says about a tool. It outranks the catalog and the tool's name.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ToolPolicy {
    /// Whether the tool reads, writes or destroys.
    pub effect: Option<EffectKind>,
    /// Whether it pays, charges or refunds.
    pub moves_money: Option<bool>,
    /// Whether what it is given leaves the system.
    pub sends_data: Option<bool>,
    /// Whether it returns text that outsiders wrote.
    pub returns_untrusted: Option<bool>,
    /// Whether it returns credentials.
    pub returns_credentials: Option<bool>,
    /// Whether calling it twice does no more than calling it once.
    pub idempotent: Option<bool>,
    /// Whether all that it changes is files on this machine, so that the `workspace` covers it.
    pub local: Option<bool>,
    /// What each parameter holds, by its name or its dotted path.
    pub roles: IndexMap<String, ParameterRole>,
    /// Fields of its result to guard like credentials.
    pub sensitive_fields: Vec<String>,
    /// The level of each rule for this tool.
    pub rules: IndexMap<String, Level>,
    /// The program and arguments that run it. Parameters arrive as JSON on standard input.
    pub command: Option<Vec<String>>,
    /// Environment variables for `command`. Values may hold `{{secrets.NAME}}`.
    pub env: IndexMap<String, String>,
    /// What `command` does, for the agent that writes plans.
    pub description: Option<String>,
    /// The JSON Schema of the parameters of `command`.
    pub input_schema: Option<Value>,
    /// The `expect` of steps that give none.
    pub expect: Option<Value>,
    /// The `undo` of steps that give none. `{{self.result}}` is the step's own result.
    pub undo: Option<PlannedCall>,
    /// The `timeout` of steps that give none, in seconds.
    pub timeout: Option<f64>,
}

/// An MCP server: a `command` to start, or a `url` to reach. `${VAR}` in its entry is read from the environment.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct McpServer {
    /// The transport as some clients name it. It follows from `command` or `url`.
    #[serde(rename = "type")]
    pub transport: Option<String>,
    /// The program that speaks MCP on its standard input and output.
    pub command: Option<String>,
    /// The program's arguments.
    pub args: Vec<String>,
    /// The program's environment. Values may hold `{{secrets.NAME}}`.
    pub env: IndexMap<String, String>,
    /// The program's working directory.
    pub cwd: Option<PathBuf>,
    /// The address of a streamable HTTP server.
    pub url: Option<String>,
    /// Headers for each request. Values may hold `{{secrets.NAME}}`.
    pub headers: IndexMap<String, String>,
    /// Whether the server may call its own tools read-only or idempotent.
    pub trust_annotations: bool,
    /// Whether all that its tools change is files on this machine, so that the `workspace` covers them.
    pub local: bool,
    /// How long it has to start and list its tools: seconds, or text such as `2m`; 30 seconds by default.
    #[serde(deserialize_with = "duration")]
    #[schemars(with = "Option<Value>")]
    pub start_timeout: Option<Duration>,
    /// Whether it stands on the command line, and so gets its words as they are and the whole environment.
    #[serde(skip)]
    pub is_wrapped: bool,
}

/// Who approves a run.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ApprovalPolicy {
    /// An OpenSSH `allowed_signers` file. With it, only signatures count.
    pub signers: Option<PathBuf>,
    /// How many different keys must sign; 1 by default.
    pub quorum: Option<std::num::NonZeroUsize>,
    /// How long an approval waits for its run to start: seconds, or text such as `30m`; 24 hours by default.
    #[serde(deserialize_with = "duration")]
    #[schemars(with = "Option<Value>")]
    pub expires: Option<Duration>,
    /// Which plans start with nobody's approval.
    pub auto: Option<AutoApproval>,
    /// Which calls need a person all the same.
    pub ask: Vec<Ask>,
    /// With true, every plan is rehearsed before anyone is asked. With false, nobody may ask for a rehearsal.
    pub rehearse: Option<bool>,
    /// More folders that a rehearsed command may read, such as a toolchain's.
    pub rehearsal_reads: Vec<String>,
}

/// Which plans start unattended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AutoApproval {
    /// Those with no finding at all.
    Clean,
    /// Those with no finding, whose tools are all declared reads.
    Reads,
    /// Those with no finding that pay nothing and send nothing, and whose steps are declared reads or can be
    /// undone by plangate itself or by the policy's `undo`.
    Undoable,
    /// None, and no call of a session either.
    Never,
}

fn duration<'de, D: Deserializer<'de>>(parser: D) -> Result<Option<Duration>, D::Error> {
    read_duration(&Value::deserialize(parser)?)
        .map(Some)
        .ok_or_else(|| de::Error::custom("expected seconds, or a time such as `30m` or `24h`"))
}

pub(super) fn read_duration(value: &Value) -> Option<Duration> {
    match value {
        Value::String(text) => humantime::parse_duration(text).ok(),
        other => other.as_f64().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
    }
}
