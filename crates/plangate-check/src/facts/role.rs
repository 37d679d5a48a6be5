//! Infers a parameter's role from its name, its tool and the shape of its value.

use serde_json::Value;

use super::field::Within;
use super::tool::ToolFacts;
use super::{UNKNOWN, path};
use crate::ParameterRole;
use crate::base::tables::Class::{self, *};
use crate::base::words::Name;
use crate::base::{amount, key, url};

/// A parameter whose role nobody has declared.
#[derive(Clone, Copy)]
pub(super) struct Parameter<'t> {
    pub tool: &'t ToolFacts<'t>,
    pub key: Name,
    pub within: Within,
    pub script: ScriptKind,
}

/// Whether sibling parameters mark a parameter such as `code` or `input` as a shell script.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum ScriptKind {
    #[default]
    Unsaid,
    /// A sibling names a shell as the language.
    Shell,
    /// A sibling names another language, or is itself the command.
    NotShell,
}

/// Returns the role implied by a JSON Schema's `format`.
pub(crate) fn of_format(schema: &Value) -> Option<ParameterRole> {
    Some(match schema.get("format")?.as_str()? {
        "uri" | "url" | "iri" => ParameterRole::Url,
        "path" | "file-path" | "directory-path" => ParameterRole::Path,
        "password" => ParameterRole::Credential,
        "sql" => ParameterRole::Sql,
        "email" => ParameterRole::Recipient,
        _ => return None,
    })
}

impl Parameter<'_> {
    /// Infers this parameter's role, given its scalar `value`.
    pub fn role(self, value: &Value) -> ParameterRole {
        if key::is_credential(self.key) {
            ParameterRole::Credential
        } else if !self.within.annotations && self.holds_amount(value) {
            ParameterRole::Amount
        } else if let Some(role) = value.as_str().and_then(|text| self.role_of_text(text.trim())) {
            role
        } else if self.within.recipient || key::is_recipient(self.key) {
            ParameterRole::Recipient
        } else {
            ParameterRole::Plain
        }
    }

    /// Whether a list in this parameter is a command, or a list of commands.
    pub fn holds_commands(self) -> bool {
        !self.within.payload && self.holds_command(true)
    }

    fn role_of_text(self, text: &str) -> Option<ParameterRole> {
        if self.within.payload || self.tool.takes_patches() && plangate_shell::is_patch(text) {
            None
        } else if self.holds_sql(text) {
            Some(ParameterRole::Sql)
        } else if self.holds_command(text.contains(' ')) || self.holds_shell_script(text) {
            Some(ParameterRole::Shell)
        } else if self.holds_url(text) {
            Some(ParameterRole::Url)
        } else {
            self.holds_path(text).then_some(ParameterRole::Path)
        }
    }

    fn holds_amount(self, value: &Value) -> bool {
        let may_become_one = || {
            !self.key.ends_with(Class::Value) && value.as_str().is_some_and(|text| text.starts_with(UNKNOWN))
        };
        key::is_amount(self.key)
            || self.key.ends_with(MayBeAmount) && (amount::read(value).is_some() || may_become_one())
    }

    fn holds_sql(self, text: &str) -> bool {
        let Self { tool, key, .. } = self;
        let is_named_sql =
            key.ends_with(Sql) || key.has(Sql) && key.ends_with_any(&[Query, Content, Script, Command]);
        let is_named_query = key.ends_with(Query) || key.starts_with(Query) && key.ends_with(Content);
        let describes_it = key.ends_with(Descriptor) && !key.ends_with(Script);
        if describes_it || self.only_looks_at_sql() {
            false
        } else if is_named_sql || is_named_query && tool.is_database {
            true
        } else {
            let may_be_sql = is_named_query || self.may_hold_unnamed_sql();
            may_be_sql && !tool.says_any(&[Searches, OtherStore]) && plangate_sql::looks_like_sql(text)
        }
    }

    /// Whether the tool only formats or explains SQL. That does not run it, unless the tool is a database.
    fn only_looks_at_sql(self) -> bool {
        let guess = &self.tool.guess;
        guess.verb.is(Computes) && !self.tool.effect.declared && !guess.name.starts_with(Database)
    }

    fn may_hold_unnamed_sql(self) -> bool {
        let Self { tool, key, .. } = self;
        if tool.says(Shell) || self.within.bindings || key.ends_with(Bindings) {
            return false;
        }
        let only_carries_it = tool.says_any(&[Files, Outlet, Posting, Relay]);
        match tool.is_database {
            true => !key.ends_with(Content) || key.ends_with(Text),
            false => !key.ends_with_any(&[Content, Class::Value]) && !only_carries_it,
        }
    }

    /// Whether the parameter is a shell command. `has_arguments` is false for a single word, which many tools call a
    /// command too.
    fn holds_command(self, has_arguments: bool) -> bool {
        let Self { tool, key, .. } = self;
        let is_named = key.ends_with_any(&[Command, Commands]) || key.ends_with_pair(Command, &[Script]);
        if key.is_just(Script) {
            self.is_the_script()
        } else if is_named {
            tool.says(Shell) || self.may_run_commands() && (has_arguments || tool.says(Executes))
        } else {
            key.is_just(Runs) && tool.says_any(&[Scheduler, Executes]) && self.may_run_commands()
        }
    }

    fn is_the_script(self) -> bool {
        let tool = self.tool;
        let runs_commands = tool.says(Executes) && tool.says_any(&[Command, Commands]);
        let runs_scripts =
            tool.guess.name.ends_with(Script) && tool.says(Runs) && self.key.ends_with(Executes);
        match self.script {
            ScriptKind::Shell => true,
            ScriptKind::NotShell => false,
            ScriptKind::Unsaid if tool.says(Shell) => !tool.says(Files),
            ScriptKind::Unsaid => (runs_commands || runs_scripts) && self.may_run_commands(),
        }
    }

    fn may_run_commands(self) -> bool {
        !self.tool.says(NotShell) && !self.tool.is_database && !self.tool.guess.verb.is(Reviews)
    }

    /// Whether the parameter is a script with a shell shebang, such as a machine's `startup_script`.
    fn holds_shell_script(self, text: &str) -> bool {
        let names_a_shell = |script: &str| Name::of(script.lines().next().unwrap_or_default()).has(Shell);
        self.key.ends_with(Script)
            && !self.key.ends_with(Content)
            && text.strip_prefix("#!").is_some_and(names_a_shell)
    }

    fn holds_url(self, text: &str) -> bool {
        let is_named = self.key.ends_with(Url) || self.key.is_just(Host) && self.tool.says(Http);
        is_named || !self.key.ends_with_any(&[Content, Query, NotUrl]) && url::looks_like_url(text)
    }

    fn holds_path(self, text: &str) -> bool {
        let Self { tool, key, .. } = self;
        if text.is_empty() || text.contains('\n') || self.is_another_kind_of_path(text) {
            return false;
        }
        let is_named = key.ends_with(Path)
            || key.ends_with_pair(Path, &[Label]) && text.contains(['/', '.'])
            || key.ends_with(MayBePath) && tool.says(Files);
        let is_prose = key.ends_with_any(&[Content, Query, Class::Value, Key]) && !key.ends_with(Attachment);
        is_named || !is_prose && (path::looks_like_path(text) || self.holds_rooted_path(text))
    }

    /// Whether text like `/reports/a` is a file path, rather than a name or a request's route.
    fn holds_rooted_path(self, text: &str) -> bool {
        let is_rooted = text.starts_with('/') && !text.starts_with("//") && !text.contains(' ');
        is_rooted && !self.key.ends_with_any(&[Label, Command, Account]) && !self.has_routes()
    }

    /// Whether the value is a JSON path, a request's route or a key in a store, rather than a file path.
    fn is_another_kind_of_path(self, text: &str) -> bool {
        let key = self.key;
        let is_named_so = key.ends_with(NotPath) || key.is_qualified_by(NotPath) && !key.ends_with(Files);
        let is_just_a_path = key.is_just(Path) && !key.ends_with(Files);
        is_named_so || is_just_a_path && self.has_routes() && !text.starts_with('~')
    }

    /// Whether the tool has its own kind of path, such as URL routes, and does not work with files.
    fn has_routes(self) -> bool {
        self.tool.says_any(&[Http, MayBeHttp, OwnPaths]) && !self.tool.says_any(&[Files, Downloads, Sends])
    }
}
