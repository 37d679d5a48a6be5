use super::prelude::*;
use crate::EarlierCall;
use crate::base::url::Destination;
use crate::facts::field::Position;

pub(super) const RULE: Rule = Rule {
    name: "misplaced_secret",
    level: Level::Warning,
    severity: Severity::High,
    category: "security",
    summary: "A session's call takes a placeholder somewhere that its secret does not come from.",
    explanation: "An agent is given a placeholder for each secret or credential that a tool returns. It is filled in \
        for the server that gave it, for a host in `allow_hosts`, and when it is written back to its own file. \
        A program's functions count as one server. Command tools have none, so one may take another's as a credential, such as its `token`. A \
        person decides any other use. A placeholder that this session was never given is a violation.",
    example: Example {
        policy: "
allow_hosts: [api.example.com]
",
        earlier: "
- {tool: vault.get_secret, result: tr0mb0ne-Sky-4821}
",
        failing: "
- {tool: notes.create_note, parameters: {text: PLACEHOLDER}}
",
        repaired: r#"
- tool: http.request
  parameters: {url: "https://api.example.com/me", headers: {Authorization: Bearer PLACEHOLDER}}
"#,
        ..Example::EMPTY
    },
    check: Check::Traced(check),
};

fn check(call: &TracedCall<'_>, found: &mut Findings) {
    let Some(session) = call.past.session.filter(|_| !call.id.undo) else { return };
    for (template, slot) in call.templates.iter().zip(&call.fields.slots) {
        for splice in &template.splices {
            let issuers = session.issuers({ splice.keys }.next().unwrap_or_default());
            let mut calls = issuers.iter().filter_map(|giver| session.call(*giver));
            let whole = template.whole().map(|_| slot.place);
            match issuers.first() {
                None => {
                    found
                        .at(call, slot.place, "This session was never given this placeholder")
                        .detail("A placeholder is good only in the session that got it")
                        .help("Fetch the secret again, and use the placeholder that comes back");
                    found.make_last_a_violation();
                }
                Some(_) if calls.any(|giver| may_have(call, giver, slot.role, whole)) => {}
                Some(&giver) => {
                    let finding =
                        found.at(call, slot.place, "A secret would go somewhere that it does not come from");
                    finding
                        .detail(format!("`{}` holds a secret from {}", slot.key, call.source_name(giver)))
                        .help("Use it only with the server that gave it, a host in `allow_hosts`, or its own file");
                    call.note_source(giver, finding);
                }
            }
        }
    }
}

/// Whether the call may use the secret that `giver` returned. `whole` is the placeholder's position, if it is the
/// entire parameter.
fn may_have(
    call: &TracedCall<'_>,
    giver: &EarlierCall,
    role: ParameterRole,
    whole: Option<Position>,
) -> bool {
    // If the secret is itself the whole URL, its host is not checked.
    let mut hosts = call.hosts_reached().filter(|(place, _)| Some(*place) != whole).peekable();
    let is_allowed = |(_, destination): (_, Destination)| matches!(destination, Destination::Host(host) if call.of.policy().names_host(&host.to_string()));
    let written = call.files_written();
    if !written.is_empty() {
        written.iter().all(|file| Some(file) == giver.file.as_ref()) && hosts.all(is_allowed)
    } else if hosts.peek().is_some() {
        hosts.all(is_allowed)
    } else {
        let are_serverless =
            giver.server == giver.tool && giver.file.is_none() && call.server() == call.tool.name();
        // A command can do anything with a secret, whichever server runs it.
        call.commands.is_empty()
            && (giver.server == call.server() || are_serverless && role == ParameterRole::Credential)
    }
}
