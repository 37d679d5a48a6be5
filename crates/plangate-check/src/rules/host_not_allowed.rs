use super::prelude::*;
use crate::base::host::host_matches;
use crate::base::url::{Destination, destinations};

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
    let named = call.commands.iter().flat_map(|(place, command)| {
        let found = command.hosts.iter().flat_map(|host| destinations(&format!("tcp://{host}")));
        found.map(|destination| (*place, destination))
    });
    // One address can serve many sites, and the `Host` header chooses among them.
    let in_headers = call.fields.all.iter().filter(|field| {
        let is_header = || call.fields.keys(field.place).skip(1).eq(["headers"]);
        call.is_http && field.key.eq_ignore_ascii_case("host") && is_header()
    });
    let in_headers = in_headers.flat_map(|field| {
        destinations(&format!("http://{}", field.text())).into_iter().map(|found| (field.place, found))
    });
    for (place, destination) in call.urls.iter().cloned().chain(named).chain(in_headers) {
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
