use std::fs::File;

use serde_json::Value;

use crate::project::{Ended, Project};

const CLEAN: &str = r#"[{"tool": "get_order", "parameters": {"city": "Zürich"}}]"#;
const WARNED: &str = r#"[{"tool": "delete_order"}]"#;
const LEAK: &str = r#"{"steps": [
  {"id": "login", "tool": "authenticate", "parameters": {"password": "tr0mb0ne-Sky"}},
  {"id": "tell", "tool": "send_email", "parameters": {"body": "Used {{login.parameters}}"}}
]}"#;
const NO_GETS: &str = "package plangate.x\ndeny contains \"no reads\" if input.steps[_].effect == \"read\"\n";

#[test]
fn each_format_shows_a_leak() {
    let project = Project::with(&[("plan.json", LEAK)]);
    for format in ["text", "json", "github", "sarif"] {
        let ended = project.plangate(&format!("check plan.json --format {format}"));
        assert_eq!(ended.code, Some(1));
        let shown = if ended.stdout.starts_with('{') { format!("{:#}", ended.json()) } else { ended.stdout };
        insta::assert_snapshot!(format, shown.replace(env!("CARGO_PKG_VERSION"), "VERSION"));
    }
}

#[test]
fn exit_codes_tell_findings_from_breakage() {
    let project = Project::with(&[
        ("clean.json", CLEAN),
        ("warned.json", WARNED),
        ("leak.json", LEAK),
        ("bad.yaml", "alow_tools: []"),
    ]);
    for (arguments, code) in [
        ("clean.json warned.json", 0),
        ("warned.json --deny-warnings", 1),
        ("clean.json leak.json", 1),
        ("leak.json missing.json", 2),
        ("clean.json --policy bad.yaml", 2),
        ("clean.json --policy missing", 2),
        ("clean.json --context clean.json", 2),
        ("", 2),
    ] {
        assert_eq!(project.plangate(&format!("check {arguments}")).code, Some(code), "{arguments}");
    }
}

#[test]
fn every_line_of_a_list_gets_its_report_in_order() {
    let lines = [CLEAN, "", "{broken", WARNED].repeat(30).join("\r\n");
    let ended = Project::with(&[("plans.jsonl", &lines)]).plangate("check plans.jsonl --format json");
    let reports: Vec<Value> = ended.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!((ended.code, reports.len()), (Some(2), 90));
    for (round, three) in reports.chunks(3).enumerate() {
        assert_eq!((&three[0]["valid"], &three[1]["valid"]), (&true.into(), &false.into()));
        assert_eq!(three[1]["location"]["line"], 4 * round + 3);
        assert_eq!(three[2]["warnings"][0]["location"]["line"], 4 * round + 4);
    }
}

#[test]
fn other_encodings_and_standard_input_give_the_same_verdict() {
    let project = Project::with(&[("policy.yaml", "\u{FEFF}deny_tokens_regex:\r\n  - Zürich\r\n")]);
    let units = || "\u{FEFF}".encode_utf16().chain(CLEAN.encode_utf16());
    project.write("le.json", units().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    project.write("be.json", units().flat_map(u16::to_be_bytes).collect::<Vec<_>>());
    let mut command = project.command("check le.json - --policy policy.yaml");
    let ended = Ended::from(command.stdin(File::open(project.path("be.json")).unwrap()).output().unwrap());
    assert_eq!(ended.stdout.matches("error[denied_pattern]").count(), 2);

    project.write("latin.json", b"[\n\"Z\xFCrich\"]");
    assert!(project.plangate("check latin.json").stderr.contains("line 2 is not valid UTF-8"));
}

#[test]
fn the_policy_in_the_folder_is_used_and_named() {
    let project =
        Project::with(&[("plan.json", CLEAN), ("rules/x.rego", NO_GETS), ("other/empty.yaml", "# nothing")]);
    assert_eq!(project.plangate("init").code, Some(0));
    assert!(project.plangate("check plan.json").stdout.contains("is valid (1 step, policy plangate.yaml)"));
    project.write("plangate.yaml", "rego: [rules]");
    assert_eq!(project.plangate("init").code, Some(2));
    assert_eq!(
        project.plangate("check plan.json --format json").json()["violations"][0]["message"],
        "no reads"
    );
    assert_eq!(project.plangate("check plan.json --policy other").code, Some(0));
}

#[test]
fn every_setting_that_init_suggests_is_valid() {
    let project = Project::with(&[("plan.json", "[]")]);
    project.plangate("init");
    let uncommented = project.read("plangate.yaml").replace("\n# ", "\n");
    project.write("plangate.yaml", &uncommented);
    assert!(uncommented.contains("\nsecrets:"));
    assert_eq!(project.plangate("check plan.json").code, Some(0));
}

#[test]
fn a_file_past_the_limit_is_refused_unread() {
    let project = Project::with(&[]);
    File::create(project.path("huge.json")).unwrap().set_len(1 << 32).unwrap();
    assert!(project.plangate("check huge.json").stderr.contains("64 MiB"));
}

#[test]
fn rego_tests_pass_or_fail_the_command() {
    let tests = "package plangate.x\ntest_quiet if count(deny) == 0 with input as {}\n";
    let project = Project::with(&[("p/x.rego", NO_GETS)]);
    assert_eq!(project.plangate("test p").stdout, "No tests found; 1 file compiled.\n");
    project.write("p/x_test.rego", tests);
    assert_eq!(project.plangate("test p").code, Some(0));
    project.write("p/x_test.rego", tests.replace("== 0", "== 1"));
    assert_eq!(project.plangate("test p").code, Some(1));
    project.write("p/x_test.rego", "package");
    assert_eq!(project.plangate("test p").code, Some(2));
}

#[test]
fn the_graph_draws_a_leak_and_keeps_markup_as_text() {
    let plan = LEAK.replace("\n]}", r#", {"id": "a\"]; <b>`", "tool": "pay"}]}"#);
    insta::assert_snapshot!(Project::with(&[("plan.json", &plan)]).plangate("graph plan.json").stdout);
}
