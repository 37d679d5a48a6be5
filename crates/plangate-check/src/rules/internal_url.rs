use super::prelude::*;
use crate::base::host::{is_internal, is_loopback};
use crate::base::url::Destination;

pub(super) const RULE: Rule = Rule {
    name: "internal_url",
    level: Level::Warning,
    severity: Severity::High,
    category: "security",
    summary: "A URL leads to this machine or its private network.",
    explanation: "Loopback, private and link-local addresses in any spelling, names such as `localhost` and \
        `*.internal`, and `file:` URLs. Such services often trust whoever reaches them. Naming the host \
        in `allow_hosts` says that it is meant.",
    example: Example {
        failing: r#"
- {tool: http.request, parameters: {url: "http://2130706433:8080/admin"}}
"#,
        repaired: r#"
- {tool: http.request, parameters: {url: "https://status.example.com/"}}
"#,
        ..Example::EMPTY
    },
    check: Check::Call(check),
};

fn check(call: &CallFacts<'_>, found: &mut Findings) {
    for (place, destination) in &call.urls {
        let detail = match destination {
            Destination::File(_) => "A `file:` URL reads this machine's disk".to_owned(),
            Destination::Host(host) if is_loopback(host) && is_trying_its_own_server(call) => continue,
            Destination::Host(host)
                if is_internal(host) && !call.of.policy().names_host(&host.to_string()) =>
            {
                format!("The host is `{host}`")
            }
            _ => continue,
        };
        found
            .at(call, *place, "The URL leads to this machine or its private network")
            .detail(detail)
            .help("Use a public address; if this one is meant, the policy can name it in `allow_hosts`");
    }
}

/// Whether this may be a coding agent testing a server that it started. Its shell can reach all of this machine anyway.
fn is_trying_its_own_server(call: &CallFacts<'_>) -> bool {
    let deletes = || call.fields.all.iter().any(|field| field.text().contains("DELETE"));
    call.of.checker.is_for_host() && !call.commands.is_empty() && !deletes()
}
