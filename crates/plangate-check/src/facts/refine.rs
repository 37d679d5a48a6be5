//! What a call's parameters add to the effect of its tool: the method, the SQL, the command.

use super::effect::{Credentials, EffectKind};
use super::tables::Class;
use super::words::{self, Name};
use super::{CallFacts, Role, UNKNOWN, path};

impl CallFacts<'_> {
    pub(super) fn refine_effect(&mut self) {
        let (tool, mut effect) = (self.tool, self.effect);
        let has_url = self.with_role(Role::Url).next().is_some();
        self.is_http = tool.words().is(Class::Http) || has_url && tool.words().is(Class::MayBeHttp);
        if !effect.declared {
            effect.kind = self.kind_from_parameters().unwrap_or(effect.kind);
            if tool.is_built_in && self.is_http && effect.kind == EffectKind::Read {
                effect.declared = true;
                effect.safe_to_repeat = tool.setting(|policy| policy.idempotent).unwrap_or(true);
            }
        }
        let is_read = effect.kind == EffectKind::Read;
        let fetches = self.is_http
            || has_url
                && is_read
                && !tool.guess.verb.is(Class::Computes)
                && !tool.is_database
                && !tool.words().is(Class::Files)
            || has_url && tool.guess.verb.is(Class::MayRead) && !tool.is_database;
        let any_command = |says: fn(&plangate_shell::Analysis) -> bool| {
            self.commands.iter().any(|(_, command)| says(command))
        };
        if tool.setting(|policy| policy.sends_data).is_none() {
            effect.sends_data |= fetches || any_command(|command| command.sends_data);
        }
        if tool.setting(|policy| policy.returns_untrusted).is_none() {
            effect.returns_untrusted |= fetches || any_command(|command| command.returns_untrusted);
        }
        if tool.setting(|policy| policy.moves_money).is_none() && !is_read {
            let has_amount = self.with_role(Role::Amount).next().is_some();
            effect.moves_money |=
                has_amount && (tool.guess.may_move_money || self.is_http && self.url_names_a_payment());
        }
        let opens_files = is_read && !tool.guess.name.any.is(Class::Readable) && !self.only_lists()
            || !self.commands.is_empty() && !effect.sends_data;
        let reads_credentials =
            opens_files && self.paths.iter().any(|found| path::holds_credentials(&found.path));
        if tool.setting(|policy| policy.returns_credentials).is_none()
            && (reads_credentials || any_command(|command| command.returns_credentials))
        {
            (self.credentials, effect.returns_credentials) = (Credentials::All, true);
        }
        self.effect = effect;
    }

    fn kind_from_parameters(&self) -> Option<EffectKind> {
        let of_query = |query: &plangate_sql::Analysis| match (&query.destructive, &query.write) {
            (Some(_), _) => EffectKind::Destructive,
            (None, None) if query.doubt.is_none() => EffectKind::Read,
            _ => EffectKind::Write,
        };
        let of_command = |command: &plangate_shell::Analysis| match command.only_reads {
            _ if !command.hazards.is_empty() => EffectKind::Destructive,
            true => EffectKind::Read,
            false => EffectKind::Write,
        };
        let of_code = self
            .queries
            .iter()
            .map(|(_, query)| of_query(query))
            .chain(self.commands.iter().map(|(_, command)| of_command(command)))
            .max();
        if let Some(kind) = of_code {
            let is_hidden = self
                .fields
                .all
                .iter()
                .any(|field| field.role == Role::Sql && field.text().trim_start().starts_with(UNKNOWN));
            // A tool that exports or mails what it selects is no read for all that.
            let only_runs_it =
                self.tool.guess.name.any.is_any(&[Class::Executes, Class::Shell, Class::Query, Class::Sql])
                    && !self.tool.effect.sends_data;
            let least = if is_hidden && !self.tool.is_read_only {
                EffectKind::Write
            } else if only_runs_it {
                EffectKind::Read
            } else {
                self.effect.kind
            };
            return Some(kind.max(least));
        }
        let method = self
            .fields
            .all
            .iter()
            .find(|field| field.key.eq_ignore_ascii_case("method"))
            .filter(|_| self.is_http);
        let has_body = ["json", "body", "data"]
            .iter()
            .any(|key| self.parameters.get(key).is_some_and(|body| !body.is_null()));
        let is_generic = self.is_http
            && self.tool.guess.name.last.is_any(&[Class::Http, Class::MayBeHttp])
            && !self.tool.guess.verb.is_any(&[Class::Outlet, Class::Destroys, Class::Edits])
            && !self.tool.words().is(Class::Outlet);
        match method.map(|field| field.text().trim().to_ascii_uppercase()).as_deref() {
            Some("GET" | "HEAD" | "OPTIONS") => Some(EffectKind::Read),
            Some("DELETE") => Some(EffectKind::Destructive),
            Some(_) => Some(EffectKind::Write),
            None => (is_generic && !has_body).then_some(EffectKind::Read),
        }
    }

    fn url_names_a_payment(&self) -> bool {
        self.with_role(Role::Url).any(|field| {
            let url = field.text();
            let route =
                url.split(['?', '#']).next().unwrap_or_default().splitn(4, '/').nth(3).unwrap_or_default();
            Name::of(route).any.is_any(&[Class::Money, Class::Pays, Class::MayPay])
        })
    }

    fn only_lists(&self) -> bool {
        ["list", "ls", "stat", "exists", "glob"]
            .iter()
            .any(|word| words::holds_phrase(self.tool.name(), word))
    }
}
