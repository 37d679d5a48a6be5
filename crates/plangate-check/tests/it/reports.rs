use plangate_check::{Document, Format, Location, Report, Schema, Source, json, render};

use crate::checker;

fn checked(name: &str, text: &str) -> (Document, Report) {
    let document = Document::read(Source::new(name, text)).unwrap();
    let mut report = checker("").check(&document.plan, None).unwrap();
    document.locate(&mut report);
    (document, report)
}

#[test]
fn a_finding_points_at_its_value_in_every_form() {
    for (name, text, line, column) in [
        ("a.json", "[{\"tool\": \"fs.read\",\n \"args\": {\"é\": 1, \"path\": \"/etc/x\"}}]", 2, 27),
        ("a.yaml", "steps:\n  - action: fs.read\n    parameters:\n      path: /etc/x\n", 4, 13),
        (
            "a.md",
            "Plan:\n\n```json\n{\"plan\": [{\"tool\": \"fs.read\", \"args\":\n{\"path\": \"/etc/x\"}}]}\n```",
            5,
            10,
        ),
        ("a.yaml", "- {tool: fs.read, order: 2, args: {path: /etc/x}}\n- {tool: t, order: 1}", 1, 42),
        (
            "a.json",
            "{\"type\": \"function_call\", \"name\": \"fs.read\",\n\"arguments\": \"{\\\"path\\\": \\\"/etc/x\\\"}\"}",
            2,
            14,
        ),
    ] {
        assert_eq!(checked(name, text).1.warnings[0].location, Some(Location { line, column }), "{text}");
    }
}

#[test]
fn control_characters_reach_no_format_as_such() {
    let (document, report) = checked(
        "a.json",
        "[{\"id\": \"a\\n::error::\\u001b[2J\", \"tool\": \"delete\\u0007 \u{9b}\u{202e}\"}]",
    );
    let sarif = json::to_line(&render::sarif(std::slice::from_ref(&report)));
    for text in [
        render::text(&report, Some(&document), false),
        render::github(&report),
        render::repair(&report),
        json::to_line(&report),
        sarif,
    ] {
        assert!(
            !text.contains(['\u{1b}', '\u{7}', '\u{9b}', '\u{202e}']) && !text.contains("\n::error"),
            "{text}"
        );
    }
}

#[test]
fn a_long_line_is_cut_to_the_value() {
    let text = format!(
        r#"[{{"tool": "t", "args": {{"a": "{0}", "path": "/etc/x", "b": "{0}"}}}}]"#,
        "é".repeat(9000)
    );
    let (document, report) = checked("a.json", &text);
    let shown = render::text(&report, Some(&document), false);
    assert!(shown.len() < 900 && shown.contains("\"/etc/x\"") && shown.contains("a.json:1:9042"), "{shown}");
}

#[test]
fn plans_and_reports_meet_their_own_schemas() {
    let (document, report) =
        checked("a.yaml", "[{tool: delete, undo: {tool: add}, depends_on: [x], note: 1}]");
    assert_eq!(
        Schema::new(Format::Plan.schema()).first_error(&serde_json::to_value(&document.plan).unwrap()),
        None
    );
    assert_eq!(
        Schema::new(Format::Plan.schema()).first_error(&serde_json::json!({"steps": [{"tool": "t"}]})),
        None
    );
    assert_eq!(
        Schema::new(Format::Report.schema()).first_error(&serde_json::to_value(&report).unwrap()),
        None
    );
    assert!(Schema::new(Format::Policy.schema()).first_error(&serde_json::json!({"max_step": 1})).is_some());
}
