use super::prelude::*;
use crate::Policy;
use crate::policy::pattern::{Haystack, Pattern};

pub(super) const RULE: Rule = Rule {
    name: "denied_pattern",
    level: Level::Violation,
    severity: Severity::High,
    category: "policy",
    summary: "A string matches `deny_tokens_regex`.",
    explanation: "Keys and values are searched at any depth. A match is excused if a match of `allow_tokens_regex` \
        covers it.",
    example: Example {
        policy: r#"
deny_tokens_regex: ["prod-[a-z]+"]
allow_tokens_regex: [prod-sandbox]
"#,
        failing: "
- {tool: create_note, parameters: {text: Copy prod-ledger}}
",
        repaired: "
- {tool: create_note, parameters: {text: Copy prod-sandbox}}
",
        ..Example::EMPTY
    },
    check: Check::Traced(check),
};

fn check(call: &TracedCall<'_>, found: &mut Findings) {
    let policy = call.of.policy();
    if policy.deny_tokens.is_empty() {
        return;
    }
    let values = call.fields.all.iter().filter_map(|field| {
        // These patterns forbid literal secrets, so don't match a secret that arrives by reference.
        let text = match field.template.filter(|&index| call.labels_of(index).sensitive.is_some()) {
            Some(index) => call.templates[index].render(|_| false).into(),
            None => field.value.is_string().then(|| field.text())?,
        };
        Some((field.place, text))
    });
    for (place, text) in call.fields.all_keys().map(|(place, key)| (place, key.into())).chain(values) {
        let text = Haystack::new(&text);
        if let Some(pattern) = policy.deny_tokens.iter().find(|pattern| is_denied(policy, pattern, &text)) {
            found
                .at(call, place, format!("`{}` holds text that the policy denies", call.key(place)))
                .detail(format!("It matches `{}` of `deny_tokens_regex`", pattern.as_str()))
                .help("Remove the matching text")
                .with("pattern", pattern.as_str());
        }
    }
}

fn is_denied(policy: &Policy, pattern: &Pattern, haystack: &Haystack<'_>) -> bool {
    let text = haystack.text;
    let Some(regex) = pattern.for_text(haystack).filter(|regex| regex.is_match(text)) else { return false };
    let excuses = policy.allow_tokens.map(|allowed| {
        let found = allowed.for_text(haystack).into_iter().flat_map(|regex| regex.find_iter(text));
        found.map(|excuse| excuse.range()).collect::<Vec<_>>()
    });
    regex.find_iter(text).any(|denied| {
        !excuses.names(|ranges| {
            let last_to_start = ranges.partition_point(|range| range.start <= denied.start()).checked_sub(1);
            last_to_start.is_some_and(|at| ranges[at].end >= denied.end())
        })
    })
}
