//! What the checker makes of plangate's own tools, and of others that share their names.

use std::sync::Arc;

use plangate_check::EffectKind::{Destructive, Read, Write};
use plangate_check::{BuiltIn, Catalog, Checker, Effect};

use crate::{plan, policy, rules_in, world};

/// With a catalog the built-in tools are plangate's own, and without one they may be anybody's.
fn checkers(yaml: &str) -> [Arc<Checker>; 2] {
    [Some(Catalog::default()), None]
        .map(|catalog| Arc::new(Checker::new(policy(yaml).unwrap(), catalog, world())))
}

fn effect(checker: &Arc<Checker>, tool: &str, parameters: &str) -> Effect {
    let steps = plan(&format!(
        "[{{id: a, tool: fs.list, args: {{path: .}}}}, {{tool: {tool}, args: {{{parameters}}}}}]"
    ));
    checker.inspect(steps, None).unwrap().outline().steps[1].call.effect
}

#[test]
fn every_built_in_tool_has_a_schema() {
    assert!(Catalog::built_in().tools().map(|tool| tool.name.as_str()).eq(BuiltIn::NAMES));
}

#[test]
fn a_request_is_judged_by_the_method_that_is_sent() {
    for (parameters, kind) in [
        ("json: {callback: {method: GET}}, method: POST", Write),
        ("headers: {method: GET}, method: delete", Destructive),
        ("json: {method: GET}", Write),
        ("json: {method: DELETE}, method: get", Read),
        ("headers: {method: POST}", Read),
        ("json: {command: 'ls -l'}, method: DELETE", Destructive),
        ("method: '{{a.result.method}}'", Write),
        ("headers: {X-HTTP-Method-Override: DELETE}", Destructive),
        ("headers: {x_method_override: '{{a.result.method}}'}", Write),
        ("headers: {X-HTTP-Method: GET}, method: POST", Write),
        ("json: {_method: DELETE}, method: POST", Destructive),
        ("headers: '{{a.result}}', method: DELETE", Destructive),
    ] {
        for checker in checkers("") {
            let effect =
                effect(&checker, "http.request", &format!("{parameters}, url: 'https://example.com/a'"));
            assert_eq!((effect.kind, effect.safe_to_repeat), (kind, kind == Read), "{parameters}");
        }
    }
}

#[test]
fn a_method_in_the_query_or_a_form_counts() {
    let [own, shared] = checkers("");
    for checker in [&own, &shared] {
        assert_eq!(
            effect(checker, "http.request", "url: 'https://example.com/a?x=1&%5Fmethod=put'").kind,
            Write
        );
        assert_eq!(
            effect(checker, "http.request", "url: 'https://example.com/a?pay_method=card'").kind,
            Read
        );
    }
    for body in ["_method=DELETE", r#"{"_method": "DELETE"}"#, r#"{"big": 1e999, "_method": "DELETE"}"#] {
        let parameters = format!("url: 'https://example.com', method: GET, body: '{body}'");
        assert_eq!(effect(&own, "http.request", &parameters).kind, Destructive);
    }
}

#[test]
fn a_method_in_the_body_of_another_tool_makes_no_read() {
    let [_, checker] = checkers("");
    assert_eq!(effect(&checker, "http_post", "url: 'https://example.com', data: {method: GET}").kind, Write);
    assert_eq!(
        effect(&checker, "call_api", "url: 'https://example.com', options: {method: DELETE}").kind,
        Destructive
    );
}

#[test]
fn an_outline_that_took_a_write_for_a_read_is_outdated() {
    let [checker, _] = checkers("");
    let outline = |method: &str| {
        let steps = plan(&format!(
            "[{{tool: http.request, args: {{url: 'https://example.com', method: {method}}}}}]"
        ));
        checker.inspect(steps, None).unwrap().outline().clone()
    };
    let (read, write) = (outline("GET"), outline("POST"));
    assert!(write.is_riskier_than(&read, false));
    assert!(!write.is_riskier_than(&read, true) && !read.is_riskier_than(&write, false));
}

#[test]
fn a_nested_folder_does_not_move_a_command_out_of_sight() {
    let [_, checker] = checkers("allow_paths: [out]");
    let report = |parameters: &str| {
        checker.check(&plan(&format!("[{{tool: bash, args: {{{parameters}}}}}]")), None).unwrap()
    };
    assert!(report("cwd: out, command: cat notes.txt").valid);
    assert!(!report("meta: {cwd: out}, command: cat notes.txt").valid);
}

#[test]
fn a_nested_method_does_not_hide_a_payment() {
    let steps = plan(
        "[{tool: http.request, args: {url: 'https://example.com/payments', json: {amount: 9000, callback: {method: GET}}, method: POST}}]",
    );
    for checker in checkers("max_transaction_amount: 500") {
        assert_eq!(rules_in(&checker.check(&steps, None).unwrap()), ["excessive_transaction_amount"]);
    }
}
