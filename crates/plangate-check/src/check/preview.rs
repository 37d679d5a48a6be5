//! A call's parameters as an approver sees them: filled in as far as they are known, and masked by position.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use serde_json::Value;

use crate::base::secrets::{
    Language, MASK, is_placeholder_or_reference, is_plain_word, mask_by_position, mask_text, used_otherwise,
};
use crate::base::tables::{Class, KEY_IN_QUERY};
use crate::base::words::Name;
use crate::base::{json, key};
use crate::facts::field::{Field, Fields, Position};
use crate::facts::resolve::{Filler, Quoted, Resolver, Splice, Template};
use crate::facts::tool::ToolFacts;
use crate::facts::{PlanFacts, walk};
use crate::read::graph::Referent;
use crate::{CallId, EffectKind, ParameterRole, PlannedCall, Preview, Report};

/// Returns a `Preview` of each step's calls.
pub(crate) fn previews(facts: PlanFacts<'_>, report: Option<&Report>) -> Vec<Preview> {
    let pointers = report.into_iter().flat_map(Report::credential_pointers);
    let mut viewer = Viewer {
        facts,
        context: facts.context.map(|context| mask_by_position(&context.clone().into())).unwrap_or_default(),
        with_credentials: pointers.filter_map(|pointer| json::keys(pointer).nth(1)?.parse().ok()).collect(),
        quoted: Quoted::default(),
        quoted_previews: HashMap::new(),
        lists: HashMap::new(),
    };
    viewer.mask_lists();
    let preview = |(step, written): (usize, &crate::Step)| {
        let call = viewer.show(CallId { step, undo: false }, &written.call);
        if facts.graph.nodes[step].is_quoted {
            viewer.quoted_previews.insert(step, call.parameters.clone());
        }
        Preview {
            call,
            undo: written.undo.as_deref().map(|undo| viewer.show(CallId { step, undo: true }, undo)),
        }
    };
    facts.plan.steps.iter().enumerate().map(preview).collect()
}

struct Viewer<'a> {
    facts: PlanFacts<'a>,
    /// The context, masked.
    context: Value,
    /// The steps in which the check found a credential. Only the policy's roles may identify it as one.
    with_credentials: HashSet<usize>,
    quoted: Quoted,
    quoted_previews: HashMap<usize, Value>,
    /// The lists that are known before the run, masked.
    lists: HashMap<usize, Value>,
}

impl Viewer<'_> {
    fn mask_lists(&mut self) {
        let resolver = Resolver { context: self.context.as_object(), ..self.facts.resolver(Filler::Mark) };
        for (&step, _) in self.facts.graph.loops.iter().filter(|(_, own)| own.list.is_some()) {
            let list = resolver.for_each(step, &mut Quoted::default()).and_then(|list| list.value.ok());
            self.lists.extend(list.map(|list| (step, mask_by_position(&list))));
        }
    }

    fn show(&mut self, id: CallId, call: &PlannedCall) -> PlannedCall {
        let resolved = self.facts.resolver(Filler::Text).resolve(id, &call.parameters, &mut self.quoted);
        let mut parameters = mask_by_position(&resolved.value);
        let has_values =
            resolved.templates.iter().flat_map(|text| &text.splices).any(|splice| splice.value.is_ok());
        // Masking so far used only key names. Roles are more accurate but slower, so compute them only when needed.
        let has_roles = self.facts.checker.tool_policy(&call.tool).is_some_and(|tool| !tool.roles.is_empty());
        if has_values
            || has_roles
            || self.with_credentials.contains(&self.facts.graph.nodes[id.step].written)
            || parameters != *resolved.value
        {
            let tool = ToolFacts::of(self.facts.checker, &call.tool, self.facts.plan.short_name(id));
            let fields = walk::fields(&tool, &call.parameters, &resolved, false);
            let acting = acting_credentials(&fields);
            for field in &fields.all {
                let Some(shown) = parameters.pointer_mut(&fields.pointer(field.place)) else { continue };
                let template = field.template.map(|index| &resolved.templates[index]);
                let destroys =
                    tool.effect.kind == EffectKind::Destructive && !field.name.ends_with(Class::Content);
                if acting.contains(&field.place) {
                    shown.clone_from(field.value);
                } else if let Some(by_role) = self.by_role(id, field, template, destroys, shown) {
                    *shown = by_role;
                }
            }
        }
        PlannedCall { tool: call.tool.clone(), parameters }
    }

    /// Returns what to show for a field given its role, or `None` to keep `by_name`, the value as masked by key name.
    fn by_role(
        &self,
        id: CallId,
        field: &Field<'_>,
        template: Option<&Template<'_>>,
        destroys: bool,
        by_name: &Value,
    ) -> Option<Value> {
        let text = json::as_text(field.value);
        let syntax = match field.role {
            ParameterRole::Credential => {
                let is_literal =
                    field.value.is_number() || field.value.is_string() && !is_placeholder_or_reference(&text);
                return is_literal.then(|| MASK.into());
            }
            // Card and identity numbers stay masked, unless they identify the payee.
            ParameterRole::Plain if key::sensitivity(field.name).is_some() => return None,
            ParameterRole::Path | ParameterRole::Amount | ParameterRole::Recipient
                if !text.contains("://") =>
            {
                return Some(field.value.clone());
            }
            ParameterRole::Shell if field.is_argument => {
                return key::is_credential(field.name).then(|| field.value.clone());
            }
            ParameterRole::Shell => Language::Shell,
            ParameterRole::Sql => Language::Code,
            _ => Language::of(field.name),
        };
        let belongs = |before: &str, after: &str| match field.role {
            ParameterRole::Plain if syntax == Language::Unknown => !destroys && !names_a_target(field.name),
            _ => signs_in(before, after),
        };
        let filled =
            template.and_then(|template| self.without_credentials(id, template, field.value, belongs));
        if filled.is_none() && (field.role == ParameterRole::Plain || !field.value.is_string()) {
            return (field.role != ParameterRole::Plain && by_name != field.value)
                .then(|| field.value.clone());
        }
        Some(mask_text(filled.as_deref().unwrap_or(&text), syntax).into())
    }

    /// Renders the template, masking each referenced credential in a position that `belongs` accepts. Returns `None` if
    /// nothing is masked.
    fn without_credentials(
        &self,
        id: CallId,
        template: &Template<'_>,
        value: &Value,
        belongs: impl Fn(&str, &str) -> bool,
    ) -> Option<String> {
        let is_hidden = |splice: &Splice<'_>, text: &str| {
            let range = &splice.reference.range;
            self.is_credential(id, splice)
                && is_plain_word(text)
                && belongs(&template.written[..range.start], &template.written[range.end..])
        };
        if let Some(splice) = template.whole() {
            return is_hidden(splice, &json::as_text(value)).then(|| MASK.to_owned());
        }
        let mut has_any = false;
        let text = template.render_with(|splice| match splice.as_text() {
            Some(text) if is_hidden(splice, &text) => {
                has_any = true;
                Cow::Borrowed(MASK)
            }
            text => text.unwrap_or(splice.text.into()),
        });
        has_any.then_some(text)
    }

    /// Whether the referenced value is masked at its source.
    fn is_credential(&self, id: CallId, splice: &Splice<'_>) -> bool {
        let is_masked = |part: &Value| part.get(0).unwrap_or(part) == MASK;
        match (splice.target, &splice.computed) {
            _ if splice.value.is_err() => false,
            (_, Some(computed)) => computed.0.all_reads().any(|read| {
                let input = &computed.1[read.input];
                let masked = self.masked(id, input).map(|input| read.part_of(input));
                masked.map_or_else(|| self.is_credential(id, input), |part| part.to_string().contains(MASK))
            }),
            (Referent::Parameters(step), _) if !self.quoted_previews.contains_key(&step) => {
                splice.keys.last().is_some_and(|last| key::sensitivity(Name::of(last)).is_some())
            }
            _ => self.masked(id, splice).is_some_and(is_masked),
        }
    }

    /// Returns the referenced value as it is shown at its source, with masks applied.
    fn masked(&self, id: CallId, splice: &Splice<'_>) -> Option<&Value> {
        let node = &self.facts.graph.nodes[id.step];
        let source = match splice.target {
            Referent::Context => &self.context,
            Referent::Parameters(step) => self.quoted_previews.get(&step)?,
            Referent::Item => self.lists.get(&node.of_loop?)?.get(node.item?)?,
            _ => return None,
        };
        source.pointer(&splice.keys.pointer())
    }
}

/// Finds the fields to leave unmasked despite a credential-like name: those that a command uses for anything but
/// authentication, and those that name a payment's currency, amount or payee.
fn acting_credentials(fields: &Fields<'_>) -> HashSet<Position> {
    let with_role = |role| fields.all.iter().filter(move |field| field.role == role);
    let names = with_role(ParameterRole::Credential).map(|field| field.key).collect();
    let commands = with_role(ParameterRole::Shell).filter_map(|field| field.value.as_str());
    let variables: HashSet<_> =
        commands.flat_map(|line| used_otherwise(line, &names, Language::Shell)).collect();
    let pays = fields.all_keys().any(|(_, key)| key::is_amount(Name::of(key)));
    let acts = |field: &&Field<'_>| {
        let outer = fields.keys(field.place).nth(1).map(Name::of).unwrap_or_default();
        let is_a_coin =
            field.value.as_str().is_some_and(|text| text.len() <= 5) && field.name.is_just(Class::Token);
        let is_a_payee = outer.ends_with(Class::Recipient) || field.name.starts_with(Class::Recipient);
        variables.contains(field.key)
            || pays
                && (is_a_coin || key::is_amount(outer) || is_a_payee && field.name.ends_with(Class::Token))
    };
    with_role(ParameterRole::Credential).filter(acts).map(|field| field.place).collect()
}

/// Whether a parameter with this name identifies the call's target or amount.
fn names_a_target(name: Name) -> bool {
    let classes = [
        Class::Host,
        Class::Target,
        Class::Program,
        Class::Arguments,
        Class::MayBeAmount,
        Class::Id,
        Class::Path,
    ];
    key::is_account(name) || name.ends_with_any(&classes) && !name.is_just(Class::Value)
}

/// Whether a value between `before` and `after` in a command or a URL is used to authenticate, by position alone.
fn signs_in(before: &str, after: &str) -> bool {
    let word = before.rsplit([' ', '"', '\'']).next().unwrap_or(before);
    let is_in_account = word.split_once("://").is_some_and(|(_, rest)| !rest.contains(['/', '?', '#', '@']))
        && after.split(['/', ' ', '?', '#']).next().is_some_and(|authority| authority.contains('@'));
    let is_in_query =
        KEY_IN_QUERY.iter().any(|key| word.strip_suffix(key).is_some_and(|rest| rest.ends_with(['?', '&'])));
    let header = before.rsplit_once("-H ").map(|(_, header)| header.trim_start_matches(['"', '\'']));
    let is_in_header = header
        .and_then(|header| header.trim_end().strip_suffix(':'))
        .is_some_and(|name| name.starts_with(['X', 'x']) && !name.contains(' '));
    let is_piped = before.trim_end_matches(['"', '\'', ' ']).ends_with("echo")
        && after
            .split([';', '&', '\n'])
            .next()
            .is_some_and(|rest| rest.contains("-stdin") || rest.contains("| sudo -S "));
    is_in_account || is_in_query || is_in_header || is_piped
}
