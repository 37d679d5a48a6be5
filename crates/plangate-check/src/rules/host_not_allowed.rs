use super::prelude::*;
use crate::base::host::host_matches;
use crate::base::url::Destination;

pub(super) const RULE: Rule = Rule {
    name: "host_not_allowed",
    level: Level::Violation,
    severity: Severity::High,
    category: "policy",
    summary: "A URL or a command names a host outside `allow_hosts`.",
    explanation: "The real host counts, not the user part before an `@` or a look-alike suffix. An entry matches \
        its host on any port, and `*.example.com` matches only subdomains. In a command, hosts count \
        however the program takes them: `ssh`, `scp`, `nc`, a Git remote, `psql -h`, `dig`, a proxy, \
        `curl --resolve` or `/dev/tcp`. A host that only a script or a configuration file names is not seen.",
    example: Example {
        policy: "
allow_hosts: [api.example.com]
",
        failing: r#"
- {tool: http.request, parameters: {url: "https://api.example.com@example.net/items"}}
"#,
        repaired: r#"
- {tool: http.request, parameters: {url: "https://api.example.com/items"}}
"#,
        ..Example::EMPTY
    },
    check: Check::Call(check),
};

fn check(call: &CallFacts<'_>, found: &mut Findings) {
    let lists = &call.of.policy().allow_hosts;
    if !lists.is_set() {
        return;
    }
    for (place, destination) in call.hosts() {
        let (message, host) = match destination {
            Destination::Host(host) => (format!("The host `{host}` is not allowed"), Some(host.to_string())),
            Destination::Unknown if call.has_gaps() => continue,
            Destination::Unknown | Destination::Unreadable => ("The host cannot be told".to_owned(), None),
            Destination::File(_) => continue,
        };
        if let Some(allowed) =
            lists.refusing(|entry| host_matches(entry, host.as_deref().unwrap_or_default()))
        {
            found
                .at(call, place, message)
                .detail(format!("`allow_hosts` allows {}", listed(allowed)))
                .help("Use one of those hosts");
        }
    }
}
