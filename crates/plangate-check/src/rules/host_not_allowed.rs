use super::prelude::*;
use crate::base::host::host_matches;
use crate::base::url::Destination;

pub(super) const RULE: Rule = Rule {
    name: "host_not_allowed",
    level: Level::Violation,
    severity: Severity::High,
    category: "policy",
    summary: "A URL's host is outside `allow_hosts`.",
    explanation: "The real host counts, not the user part before an `@` or a look-alike suffix. An entry matches \
        its host on any port, and `*.example.com` matches only subdomains.",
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
    for (place, destination) in call.urls.iter().filter(|_| lists.is_set()) {
        let (message, host) = match destination {
            Destination::Host(host) => (format!("The host `{host}` is not allowed"), Some(host.to_string())),
            Destination::Unknown if call.has_gaps() => continue,
            Destination::Unknown | Destination::Unreadable => {
                ("The URL's host cannot be told".to_owned(), None)
            }
            Destination::File(_) => continue,
        };
        if let Some(allowed) =
            lists.refusing(|entry| host_matches(entry, host.as_deref().unwrap_or_default()))
        {
            found
                .at(call, *place, message)
                .detail(format!("`allow_hosts` allows {}", listed(allowed)))
                .help("Use a URL on one of those hosts");
        }
    }
}
