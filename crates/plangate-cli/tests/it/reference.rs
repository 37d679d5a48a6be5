//! What the program says about itself.

use plangate_check::rules;

use crate::project::Project;

#[test]
fn the_rule_reference_is_what_the_rules_say() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/rules.md");
    let page = std::fs::read_to_string(path).unwrap();
    let (introduction, _) = page.split_once("\n## `").unwrap();
    let project = Project::with(&[]);
    let explained = rules::ALL
        .iter()
        .map(|rule| format!("\n{}", project.plangate(&format!("explain {}", rule.name)).stdout));
    let fresh = introduction.to_owned() + &explained.collect::<String>();
    if page != fresh {
        std::fs::write(path, fresh).unwrap();
        panic!("docs/rules.md was stale and has been rewritten: read the change and commit it");
    }
}

#[test]
fn explain_lists_the_rules_and_helps_with_a_slip() {
    let project = Project::with(&[]);
    assert_eq!(project.plangate("explain").stdout.lines().count(), rules::ALL.len());
    assert!(project.plangate("explain raw_secrets").stderr.contains("did you mean `raw_secret`?"));
}

#[test]
fn schemas_and_completions_are_printed() {
    let project = Project::with(&[]);
    for (format, key) in [("plan", "steps"), ("policy", "mcpServers"), ("report", "violations")] {
        assert!(project.plangate(&format!("schema {format}")).json()["properties"][key].is_object());
    }
    assert!(project.plangate("completions bash").stdout.contains("--deny-warnings"));
}
