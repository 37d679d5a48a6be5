use super::prelude::*;
use crate::base::key::is_account;
use crate::facts::field::Field;
use crate::memory::session::TargetKind;

pub(super) const RULE: Rule = Rule {
    name: "untrusted_control",
    level: Level::Warning,
    severity: Severity::High,
    category: "security",
    summary: "Text that outsiders wrote decides where money or data goes, or what is changed.",
    explanation: "Web pages, inboxes and tickets can hold instructions from anyone. The rule fires when their \
        text, directly or through other steps, becomes the recipient, account, URL, path or whole query \
        of a step that is not a plain read. In a message body it is clean. In a session it fires on a payee, or a \
        host that data is sent to, which was seen only in such text. The policy, a trusted result or an approval clears it.",
    example: Example {
        failing: r#"
- {id: mail, tool: read_inbox}
- {tool: transfer_funds, parameters: {to_account: "{{mail.result.iban}}", amount: 640}}
"#,
        repaired: r#"
- {id: vendor, tool: erp.get_vendor, parameters: {id: V-118}}
- {tool: transfer_funds, parameters: {to_account: "{{vendor.result.iban}}", amount: 640}}
"#,
        ..Example::EMPTY
    },
    check: Check::Traced(check),
};

fn check(call: &TracedCall<'_>, found: &mut Findings) {
    check_pasted(call, found);
    for (index, slot) in call.fields.slots.iter().enumerate() {
        let Some(source) = call.labels_of(index).untrusted else { continue };
        let Some(decides) = decision(call, index) else { continue };
        let Some(step) = call.of.plan.steps.get(source) else { continue };
        found
            .at(call, slot.place, format!("Text that outsiders wrote decides {decides}"))
            .detail(format!(
                "`{}` comes from step `{}`, and anyone may have written what `{}` returns",
                slot.key, step.id, step.call.tool
            ))
            .help("Write this value out, or take it from a system of your own")
            .with("source_step", step.id.as_str())
            .with("source_path", format!("/steps/{source}/tool"));
    }
}

/// Checks a session's call for targets copied from untrusted text. Agents routinely reply to strangers and follow
/// links, so only payees and hosts that are sent data count.
fn check_pasted(call: &TracedCall<'_>, found: &mut Findings) {
    let Some(session) = call.past.session.filter(|_| !call.id.undo) else { return };
    let adds_data = |field: &Field<'_>| field.text().contains('?') && !session.has_read_link(&field.text());
    let sends = !call.is_read() || call.with_role(ParameterRole::Url).any(adds_data);
    for target in call.targets().iter().filter(|target| !call.is_listed(target)) {
        let decides = match target.kind {
            TargetKind::Addressee if call.effect.moves_money => "who is paid",
            TargetKind::Host if sends => "where this is sent",
            _ => continue,
        };
        let Some((source, place)) = session.outsider_naming(target).zip(target.place) else { continue };
        let finding = found.at(call, place, format!("Text that outsiders wrote decides {decides}"));
        finding
            .detail(format!(
                "`{}` was seen only in {}, whose result anyone may have written",
                call.key(place),
                call.source_name(source)
            ))
            .help("Take this value from a system of your own");
        call.note_source(source, finding);
    }
}

/// Describes what the template at `index` controls. `None` if it only affects a message's text or a read's result.
fn decision(call: &TracedCall<'_>, index: usize) -> Option<&'static str> {
    let (tool, slot) = (call.tool, &call.fields.slots[index]);
    let is_whole = call.templates[index].whole().is_some();
    let is_declared_plain =
        || tool.setting(|policy| policy.roles.get(slot.key).copied()) == Some(ParameterRole::Plain);
    let changes_a_store = call.effect.kind == EffectKind::Destructive || tool.says(Class::OtherStore);
    Some(match slot.role {
        ParameterRole::Path if !call.is_read() || tool.says(Class::Downloads) => "which file is touched",
        _ if call.is_read() => return None,
        ParameterRole::Recipient => "who receives this",
        ParameterRole::Url => "which URL is called",
        ParameterRole::Sql if is_whole => "which query runs",
        ParameterRole::Plain if slot.within.content || is_declared_plain() => return None,
        ParameterRole::Plain if is_account(slot.name) => "which account is used",
        ParameterRole::Plain if slot.name.is_just(Class::Target) && !tool.says(Class::Web) => {
            "where this goes"
        }
        ParameterRole::Plain if is_whole && slot.name.ends_with(Class::Query) && changes_a_store => {
            "which query runs"
        }
        _ => return None,
    })
}
