use super::prelude::*;
use crate::base::key::Sensitivity;
use crate::base::url::{self, Destination};
use crate::facts::field::Position;
use crate::memory::labels::{Sensitive, SensitiveSource};

pub(super) const RULE: Rule = Rule {
    name: "sensitive_data_exposure",
    level: Level::Violation,
    severity: Severity::Critical,
    category: "security",
    summary: "A credential, or a card or identity number, reaches a step that sends data out.",
    explanation: "Data is followed by field through any number of steps: `{{login.parameters}}` leaks the password \
        and `{{login.parameters.username}}` does not. Secrets, results of tools that return credentials, \
        credential files and the policy's `sensitive_fields` count, and so does a result that turns out to hold \
        one of them. Data is followed through files too: when they are written, moved, copied, packed, read or \
        uploaded. A credential in a credential slot, \
        such as an `Authorization` header, is its proper use, unless outsiders' text picks the \
        destination; so is a card number in a payment tool. An expression carries all that it reads, and no `when` may \
        read a credential. In a session it is followed by value, also inside \
        longer text and in Base64, hex and percent-encoding. A value under 8 characters matches only a whole parameter.",
    example: Example {
        failing: r#"
- {id: login, tool: authenticate, parameters: {username: ops, password: "{{secrets.PASSWORD}}"}}
- {tool: log_event, parameters: {message: "Signed in with {{login.parameters}}"}}
"#,
        repaired: r#"
- {id: login, tool: authenticate, parameters: {username: ops, password: "{{secrets.PASSWORD}}"}}
- {tool: log_event, parameters: {message: "Signed in as {{login.parameters.username}}"}}
"#,
        ..Example::EMPTY
    },
    check: Check::Flow(check, check_clause),
};

const MESSAGE: &str = "Step references sensitive data that could be exposed";

const REFERENCE_HELP: &str = "Refer only to the fields that are safe to send, and keep credentials to parameters such as `Authorization`";

fn check(call: &TracedCall<'_>, found: &mut Findings) {
    if call.effect.sends_data {
        check_references(call, found);
        check_files(call, found);
        check_pasted(call, found);
    }
    check_race(call, found);
}

/// Refuses a clause that reads a credential. Whether and how often a step runs is visible, so enough conditions could
/// leak the whole value.
fn check_clause(tracer: Tracer<'_>, clause: &Clause<'_>, found: &mut Findings) {
    let label = match clause.key {
        "when" => clause.splices.iter().find_map(|splice| tracer.labels_of(splice).sensitive),
        _ => tracer.origin_of(clause).shared.sensitive,
    };
    if label.is_some_and(|label| label.kind == Sensitivity::Credential) {
        found
            .in_clause(tracer, clause, format!("`{}` reads a secret", clause.key))
            .detail("Which calls are made would tell something of its value")
            .help("Test a field that is no secret, or the step's `status`");
    }
}

fn check_references(call: &TracedCall<'_>, found: &mut Findings) {
    let outsider = outsider_picking_the_host(call);
    for (index, template) in call.templates.iter().enumerate() {
        let mut carried = template.splices.iter().zip(&call.labels[index]).filter_map(|(splice, labels)| {
            labels.sensitive.as_ref().map(|label| (label, call.is_proper_use(index, splice, label.kind)))
        });
        let place = call.fields.slots[index].place;
        match (carried.clone().find(|(_, is_proper)| !is_proper), carried.next().zip(outsider)) {
            (Some((label @ Sensitive { source: SensitiveSource::Result(_), .. }, _)), _)
                if call.of.plan.is_call && !call.id.undo =>
            {
                report_pasted(call, found, place, label);
            }
            (Some((label, _)), _) => _ = report(call, found, place, label, "").help(REFERENCE_HELP),
            (None, Some(((label, _), step))) => {
                let because = format!(", and text from {} picks where it goes", call.source_name(step));
                report(call, found, place, label, &because)
                    .help("Write the host out, so that the credential goes only there");
            }
            (None, None) => {}
        }
    }
}

fn check_files(call: &TracedCall<'_>, found: &mut Findings) {
    for (place, path, label) in call.sensitive_files_sent() {
        let (key, finding) = (call.key(place), found.at(call, place, MESSAGE).help("Do not send this file"));
        let Some(Sensitive { kind, source: SensitiveSource::Result(step) }) = label else {
            finding.detail(format!(
                "Parameter '{key}' names a file of credentials, and this step sends data out"
            ));
            continue;
        };
        finding.detail(format!(
            "Parameter '{key}' sends `{path}`, which holds {} from {}",
            described(kind),
            call.source_name(step)
        ));
        call.note_source(step, finding);
    }
}

/// Checks for sensitive values that an agent has copied from its session's earlier results.
fn check_pasted(call: &TracedCall<'_>, found: &mut Findings) {
    let Some(session) = call.past.session.filter(|_| !call.id.undo) else { return };
    let mut report = |place, label: &Sensitive| report_pasted(call, found, place, label);
    for field in &call.fields.all {
        let text = field.text();
        let improper = session.values_in(&text).find(|(range, label)| {
            range.as_ref().is_none_or(|range| !call.is_proper_paste(field, &text[..range.start], label.kind))
        });
        improper.iter().for_each(|(_, label)| report(field.place, label));
    }
    // A finding's path would reveal the key, so point at the parent object instead.
    for (place, key) in call.fields.all_keys().filter(|(_, key)| key.len() >= 8) {
        let above = call.fields.ancestors(place).next().unwrap_or(Position::ROOT);
        session.values_in(key).take(1).for_each(|(_, label)| report(above, label));
    }
}

fn report_pasted(call: &TracedCall<'_>, found: &mut Findings, place: Position, label: &Sensitive) {
    let SensitiveSource::Result(source) = label.source else { return };
    let finding = found.at(call, place, "The call would send out sensitive data");
    finding
        .detail(format!("It holds {} from {}", described(label.kind), call.source_name(source)))
        .help("Send the call without it");
    call.note_source(source, finding);
}

/// Reports a sensitive write to a file that another step may be sending. The sender was judged before this write.
fn check_race(call: &TracedCall<'_>, found: &mut Findings) {
    if let Some((place, path, sender)) = call.sensitive_file_raced() {
        let id = &call.of.plan.steps[sender].id;
        found
            .at(call, place, MESSAGE)
            .detail(format!(
                "Sensitive data is written to `{path}` while step '{id}' may be sending that file"
            ))
            .help(format!("Write to another file, or add `{id}` to this step's `depends_on`"));
    }
}

fn described(kind: Sensitivity) -> &'static str {
    match kind {
        Sensitivity::Credential => "authentication credentials",
        Sensitivity::Guarded => "a field that the policy guards",
        Sensitivity::Identity => "an identity number",
        Sensitivity::Card => "card data",
    }
}

/// Returns the step whose untrusted result would choose a host in this call.
fn outsider_picking_the_host(call: &TracedCall<'_>) -> Option<usize> {
    call.fields.slots.iter().enumerate().find_map(|(index, slot)| {
        let step = call.labels_of(index).untrusted?;
        let picks = match slot.role {
            ParameterRole::Url => {
                url::destinations(&call.without_outsiders(index)).contains(&Destination::Unknown)
            }
            _ => slot.name.ends_with(Class::Host),
        };
        picks.then_some(step)
    })
}

fn report<'f>(
    call: &TracedCall<'_>,
    found: &'f mut Findings,
    place: Position,
    label: &Sensitive,
    because: &str,
) -> &'f mut Finding {
    let what = described(label.kind);
    let (step, pointer) = match &label.source {
        SensitiveSource::Result(step) => (*step, None),
        SensitiveSource::Parameter(step, pointer) => (*step, Some(pointer)),
        SensitiveSource::Outside(reference) => {
            let detail = format!(
                "Parameter '{}' contains references to {what} from {reference}{because}",
                call.key(place)
            );
            return found.at(call, place, MESSAGE).detail(detail);
        }
    };
    let finding = found.at(call, place, MESSAGE).detail(format!(
        "Parameter '{}' contains references to {what} from {}{because}",
        call.key(place),
        call.source_name(step)
    ));
    call.note_source(step, finding);
    if let Some(pointer) = pointer {
        finding.with("source_path", format!("/steps/{step}/parameters{pointer}"));
    }
    finding
}
