//! Replies and conversations as the model APIs write them.

use plangate_check::Plan;
use serde_json::{Value, json};

use crate::{checker, rules_in};

/// The `n` of each call that is left to make.
fn left(conversation: &Value) -> Result<Vec<u64>, String> {
    let plan = Plan::from_value(conversation.clone()).map_err(|error| error.to_string())?;
    Ok(plan.steps.iter().filter_map(|step| step.call.parameters["n"].as_u64()).collect())
}

/// A call and its result, in every form.
fn exchanges(id: &str, n: u64) -> Vec<[Value; 2]> {
    let (args, quoted) = (json!({"n": n}), format!(r#"{{"n": {n}}}"#));
    let function = json!({"name": "pay", "arguments": quoted});
    let message = |role, key: &str, part| json!({"role": role, key: [part]});
    vec![
        [
            message("assistant", "tool_calls", json!({"id": id, "type": "function", "function": function})),
            json!({"role": "tool", "tool_call_id": id, "content": "ok"}),
        ],
        [json!({"role": "assistant", "function_call": function}), json!({"role": "function", "name": "pay"})],
        [
            message("assistant", "tool_calls", json!({"function": function})),
            json!({"role": "tool", "content": "ok"}),
        ],
        [
            json!({"type": "function_call", "id": "fc", "call_id": id, "name": "pay", "arguments": quoted}),
            json!({"type": "function_call_output", "id": "out", "call_id": id, "output": "ok"}),
        ],
        [
            json!({"type": "mcp_approval_request", "id": id, "name": "pay", "arguments": quoted}),
            json!({"type": "mcp_approval_response", "approval_request_id": id, "approve": false}),
        ],
        [
            message(
                "assistant",
                "content",
                json!({"type": "tool_use", "id": id, "name": "pay", "input": args}),
            ),
            message("user", "content", json!({"type": "tool_result", "tool_use_id": id, "is_error": true})),
        ],
        [
            message("model", "parts", json!({"functionCall": {"name": "pay", "args": args}})),
            message("user", "parts", json!({"functionResponse": {"name": "pay", "response": {}}})),
        ],
        [
            message("model", "parts", json!({"function_call": {"id": id, "name": "pay", "args": args}})),
            message("tool", "parts", json!({"function_response": {"id": id, "name": "pay"}})),
        ],
        [
            message(
                "assistant",
                "content",
                json!({"toolUse": {"toolUseId": id, "name": "pay", "input": args}}),
            ),
            message("user", "content", json!({"toolResult": {"toolUseId": id, "content": []}})),
        ],
        [
            json!({"type": "ai", "tool_calls": [{"id": id, "name": "pay", "args": args}], "invalid_tool_calls": []}),
            json!({"type": "tool", "id": "m", "tool_call_id": id, "content": "ok", "status": "error"}),
        ],
        [
            json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": "pay", "arguments": args}}),
            json!({"jsonrpc": "2.0", "id": id, "result": {"content": []}}),
        ],
    ]
}

#[test]
fn an_answered_call_is_never_made_again() {
    for second_id in ["a", "b"] {
        for ([call, result], [second, its_result]) in
            exchanges("a", 1).into_iter().zip(exchanges(second_id, 2))
        {
            assert_eq!(left(&json!([call, result, second])), Ok(vec![2]), "{call}");
            for key in ["messages", "input"] {
                assert_eq!(left(&json!({key: [call, result, second]})), Ok(vec![2]), "{call}");
            }
            let error = left(&json!([call, result, second, its_result])).unwrap_err();
            assert!(error.contains("already been answered"), "{call}: {error}");
        }
    }
}

#[test]
fn a_result_answers_only_its_own_call() {
    let call = |name, n| json!({"functionCall": {"name": name, "args": {"n": n}}});
    let calls = json!({"role": "model", "parts": [call("look", 1), call("pay", 2), call("pay", 3)]});
    let result = json!({"role": "user", "parts": [{"functionResponse": {"name": "pay"}}]});
    assert_eq!(left(&json!([calls, result])), Ok(vec![1, 3]));

    let ([abandoned, _], [call, result]) = (exchanges("a", 1).remove(0), exchanges("a", 2).remove(0));
    assert_eq!(left(&json!([abandoned, call, result])), Ok(vec![1]));

    let ([call, result], [newer, _]) = (exchanges("a", 1).remove(3), exchanges("b", 2).remove(3));
    assert_eq!(left(&json!([newer, result, call])), Ok(vec![2]));

    let [call, result] = exchanges("a", 1).pop().unwrap();
    let other = json!({"jsonrpc": "2.0", "id": "a", "method": "tools/list", "params": {}});
    assert_eq!(left(&json!([other, result, call])), Ok(vec![1]));
}

#[test]
fn one_output_answers_every_command_of_a_shell_call() {
    let call = |id| json!({"type": "shell_call", "call_id": id, "status": "in_progress", "action": {"commands": ["a", "b"]}});
    let plan = json!([call("x"), {"type": "shell_call_output", "call_id": "x"}, call("y")]);
    let ids: Vec<_> = Plan::from_value(plan).unwrap().steps.into_iter().map(|step| step.id).collect();
    assert_eq!(ids, ["y", "y-2"]);
}

#[test]
fn a_reply_that_is_not_whole_is_refused_by_name() {
    let calls: Vec<_> = exchanges("a", 1).into_iter().map(|[call, _]| call).collect();
    let broken = json!({"tool_calls": [{"function": {"name": "pay", "arguments": "{\"n\": "}}]});
    for (reply, named) in [
        (json!({"choices": [{"message": calls[0], "finish_reason": "length"}]}), "length"),
        (json!({"choices": [{"message": broken, "finish_reason": "length"}]}), "length"),
        (json!({"choices": [{"message": calls[0], "finish_reason": "content_filter"}]}), "content_filter"),
        (json!({"status": "incomplete", "output": [calls[3]]}), "incomplete"),
        (json!([calls[3], {"type": "message", "status": "incomplete"}]), "incomplete"),
        (json!({"type": "function_call", "name": "pay", "status": "in_progress"}), "in_progress"),
        (json!({"content": calls[5]["content"], "stop_reason": "max_tokens"}), "max_tokens"),
        (json!({"candidates": [{"content": calls[6], "finishReason": "MAX_TOKENS"}]}), "MAX_TOKENS"),
        (json!({"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]}), "MALFORMED_FUNCTION_CALL"),
        (json!({"functionCall": {"name": "pay", "willContinue": true}}), "willContinue"),
        (
            json!({"output": {"message": calls[8]}, "stopReason": "guardrail_intervened"}),
            "guardrail_intervened",
        ),
        (
            json!({"tool_calls": calls[9]["tool_calls"], "invalid_tool_calls": [{"name": "pay"}]}),
            "invalid_tool_calls",
        ),
        (
            json!({"tool_calls": calls[9]["tool_calls"], "response_metadata": {"finish_reason": "length"}}),
            "length",
        ),
    ] {
        let error = left(&reply).unwrap_err();
        assert!(error.contains(&format!("`{named}`")), "{reply}: {error}");
    }
    let cut = json!({"message": {"content": "Let me"}, "finish_reason": "length"});
    let whole = json!({"message": calls[0], "finish_reason": "tool_calls", "stop_reason": 128_008});
    for reply in [
        json!({"choices": [cut, whole, cut]}),
        json!([{"role": "assistant", "content": "Let me", "stop_reason": "max_tokens"}, calls[5]]),
        json!([{"type": "ai", "invalid_tool_calls": [{"id": "z"}]}, {"role": "tool", "tool_call_id": "z"}, calls[9]]),
        json!({"status": "completed", "output": [calls[3], {"type": "web_search_call", "status": "failed"}]}),
    ] {
        assert_eq!(left(&reply), Ok(vec![1]), "{reply}");
    }
}

#[test]
fn a_policy_knows_a_tool_with_its_namespace_and_without() {
    let arguments = json!({"n": 9});
    for call in [
        json!({"type": "function_call", "namespace": "billing", "name": "close", "arguments": arguments}),
        json!({"type": "mcp_approval_request", "server_label": "billing", "name": "close", "arguments": arguments}),
        json!({"namespace": "billing", "function": {"name": "billing.close", "arguments": arguments}}),
    ] {
        let plan = Plan::from_value(call).unwrap();
        assert_eq!(plan.steps[0].call.tool, "billing.close");
        for (policy, rules) in [
            ("deny_tools: ['billing.*']", &["unauthorized_tool"][..]),
            ("deny_tools: [close]", &["unauthorized_tool"]),
            ("bounds: {close.n: [0, 5]}", &["parameter_bounds"]),
            ("{allow_tools: ['billing.*'], deny_tools: ['crm.*']}", &[]),
        ] {
            assert_eq!(rules_in(&checker(policy).check(&plan, None).unwrap()), rules, "{policy}");
        }
    }
}
