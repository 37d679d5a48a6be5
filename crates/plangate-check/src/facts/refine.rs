//! Refines a tool's effect using the call's parameters: the HTTP method, the SQL or the command.

use super::field::Field;
use super::{CallFacts, ParameterRole, UNKNOWN, path};
use crate::base::effect::{CredentialShare, EffectKind};
use crate::base::key;
use crate::base::tables::Class::*;
use crate::base::tables::{BODY_KEYS, CARRIED_KEYS};
use crate::base::url::{self, Destination};
use crate::base::words::Name;
use crate::policy::built_in::{kind_of_method, methods_in_url, overrides_method};
use crate::{BuiltIn, ToolPolicy};

impl CallFacts<'_> {
    pub(super) fn refine_effect(&mut self) {
        let tool = self.tool;
        let is_unsaid = |setting: fn(&ToolPolicy) -> Option<bool>| tool.setting(setting).is_none();
        self.is_http = tool.says(Http) || tool.says(MayBeHttp) && self.has_role(ParameterRole::Url);
        if !self.effect.declared {
            self.refine_kind();
        }
        let fetches = self.fetches();
        if is_unsaid(|policy| policy.sends_data) {
            self.effect.sends_data |= fetches || self.any_command(|command| command.sends_data);
        }
        if is_unsaid(|policy| policy.returns_untrusted) {
            self.effect.returns_untrusted |= fetches || self.any_command(|command| command.returns_untrusted);
        }
        if is_unsaid(|policy| policy.moves_money) {
            self.effect.moves_money |= self.pays();
        }
        if is_unsaid(|policy| policy.returns_credentials) && self.reads_credentials() {
            (self.credentials, self.effect.returns_credentials) = (CredentialShare::All, true);
        }
    }

    pub fn is_read(&self) -> bool {
        self.effect.kind == EffectKind::Read
    }

    fn refine_kind(&mut self) {
        // Code in a request's body can raise the effect that the method implies, but never lower it.
        let (of_request, of_code) = (self.kind_of_request(), self.kind_of_code());
        let of_patch = self.deletes_by_patch.then_some(EffectKind::Destructive);
        self.effect.kind = of_request.max(of_code).max(of_patch).unwrap_or(self.effect.kind);
        // plangate makes this request itself, so it knows what the method means.
        if self.tool.is_built_in && self.is_http && self.is_read() {
            self.effect.declared = true;
            self.effect.safe_to_repeat = self.tool.setting(|policy| policy.idempotent).unwrap_or(true);
        }
    }

    fn kind_of_code(&self) -> Option<EffectKind> {
        let of_queries = self.queries.iter().map(|(_, query)| kind_of_query(query));
        let of_commands = self.commands.iter().map(|(_, command)| kind_of_command(command));
        Some(of_queries.chain(of_commands).max()?.max(self.kind_besides_code()))
    }

    /// The call's minimum effect, even if its code only reads. A tool may export or mail the rows that it selects.
    fn kind_besides_code(&self) -> EffectKind {
        let is_hidden =
            self.with_role(ParameterRole::Sql).any(|field| field.text().trim_start().starts_with(UNKNOWN));
        let only_runs_it = self.tool.says_any(&[Executes, Shell, Query, Sql]) && !self.tool.effect.sends_data;
        if is_hidden && !self.tool.is_read_only {
            EffectKind::Write
        } else if only_runs_it {
            EffectKind::Read
        } else {
            self.effect.kind
        }
    }

    fn kind_of_request(&self) -> Option<EffectKind> {
        if !self.is_http {
            return None;
        }
        if self.tool.is_own() {
            return Some(match self.form() {
                Some(BuiltIn::Http(request)) => request.kind(),
                _ => self.guessed_kind_of_request().unwrap_or_default(),
            });
        }
        self.guessed_kind_of_request()
    }

    /// Guesses the request's effect from its outermost `method` and from any method override.
    fn guessed_kind_of_request(&self) -> Option<EffectKind> {
        let depth = |field: &Field<'_>| self.fields.keys(field.place).count();
        let is_carried = |field: &Field<'_>| {
            self.fields
                .keys(field.place)
                .skip(1)
                .any(|key| BODY_KEYS.contains(&key) || CARRIED_KEYS.contains(&key))
        };
        let methods = self.fields.all.iter().filter(|field| field.key.eq_ignore_ascii_case("method"));
        let outermost = methods.clone().filter(|field| !is_carried(field)).map(depth).min();
        let is_the_requests = |field: &&Field<'_>| !is_carried(field) && Some(depth(field)) == outermost;
        let stated = methods.filter(is_the_requests).map(|field| kind_of_method(&field.text())).max();
        let own = stated.or(self.is_get_by_default().then_some(EffectKind::Read));
        let in_fields = self.fields.all.iter().filter(|field| overrides_method(field.key)).map(Field::text);
        let in_urls = self.with_role(ParameterRole::Url).flat_map(|field| methods_in_url(&field.text()));
        let overrides = in_fields.chain(in_urls).map(|method| kind_of_method(&method));
        own.max(overrides.filter(|kind| *kind != EffectKind::Read).max())
    }

    /// Whether the method defaults to GET: true for `http_request` and `call_api` with no body, and false for
    /// `post_request` and `call_webhook`.
    fn is_get_by_default(&self) -> bool {
        let guess = &self.tool.guess;
        let names_a_method =
            guess.verb.is_any(&[Destroys, Edits, Sends]) || guess.name.has_any(&[Outlet, Posting]);
        let has_body = BODY_KEYS.iter().any(|key| !self.parameters[*key].is_null());
        guess.name.ends_with_any(&[Http, MayBeHttp]) && !names_a_method && !has_body
    }

    /// Whether the call fetches a URL and returns its content.
    fn fetches(&self) -> bool {
        let verb = self.tool.guess.verb;
        let opens_it = (self.is_read() && !verb.is(Computes) || verb.is_any(&[MayRead, Digests]))
            && !self.tool.is_database;
        let is_remote = |(_, destination): &(_, Destination)| !matches!(destination, Destination::File(_));
        self.is_http || opens_it && self.has_role(ParameterRole::Url) && self.urls.iter().any(is_remote)
    }

    fn pays(&self) -> bool {
        let names_a_payment =
            |field: &Field<'_>| Name::of(url::route(&field.text())).has_any(&[Money, Pays, MayPay]);
        let calls_a_payment_api = || self.is_http && self.with_role(ParameterRole::Url).any(names_a_payment);
        !self.is_read()
            && self.has_role(ParameterRole::Amount)
            && (self.tool.guess.may_move_money() || calls_a_payment_api())
    }

    fn reads_credentials(&self) -> bool {
        self.any_command(|command| command.returns_credentials)
            || self.opens_files() && self.paths.iter().any(|found| path::holds_credentials(&found.path))
            || self.reads_a_secret_setting()
    }

    pub(super) fn opens_files(&self) -> bool {
        let runs_here = !self.commands.is_empty() && !self.effect.sends_data;
        runs_here || self.is_read() && !self.tool.says_any(&[Readable, Lists])
    }

    /// Whether the call reads a setting with a credential's name, as `get_env` does for `STRIPE_SECRET_KEY`.
    fn reads_a_secret_setting(&self) -> bool {
        let names_a_secret =
            |field: &Field<'_>| field.name.ends_with(Label) && key::is_credential(Name::of(&field.text()));
        self.is_read() && self.tool.says(Settings) && self.fields.all.iter().any(names_a_secret)
    }

    fn any_command(&self, says: fn(&plangate_shell::Analysis) -> bool) -> bool {
        self.commands.iter().any(|(_, command)| says(command))
    }
}

fn kind_of_query(query: &plangate_sql::Analysis) -> EffectKind {
    if query.destructive.is_some() {
        EffectKind::Destructive
    } else if query.write.is_some() || query.doubt.is_some() {
        EffectKind::Write
    } else {
        EffectKind::Read
    }
}

fn kind_of_command(command: &plangate_shell::Analysis) -> EffectKind {
    if !command.hazards.is_empty() {
        EffectKind::Destructive
    } else if command.only_reads {
        EffectKind::Read
    } else {
        EffectKind::Write
    }
}
