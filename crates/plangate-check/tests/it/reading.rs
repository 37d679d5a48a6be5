use plangate_check::{Document, Plan, Source, json};
use serde_json::{Value, json};

fn read(name: &str, text: &str) -> Result<Plan, String> {
    Document::read(Source::new(name, text)).map(|document| document.plan).map_err(|error| error.to_string())
}

#[test]
fn every_form_gives_the_same_call() {
    let (arguments, quoted) = (json!({"city": "Oslo"}), r#"{"city": "Oslo"}"#);
    let openai = json!({"role": "assistant", "content": null, "tool_calls": [{"id": "c", "function": {"name": "weather", "arguments": quoted}}]});
    for form in [
        json!({"steps": [{"step_id": "c", "action": "weather", "parameters": arguments, "timeout": null}]}),
        json!({"plan": {"steps": [{"id": "c", "tool": "weather", "args": arguments}]}}),
        json!([{"id": "c", "tool": "weather", "args": arguments}]),
        json!({"choices": [{"message": openai}]}),
        json!([{"role": "user", "content": "Hi"}, openai]),
        json!({"output": [{"type": "reasoning"}, {"type": "function_call", "id": "fc", "call_id": "c", "name": "weather", "arguments": quoted}]}),
        json!({"content": [{"type": "server_tool_use", "name": "search", "input": {}}, {"type": "tool_use", "id": "c", "name": "weather", "input": arguments}]}),
        json!({"candidates": [{"content": {"parts": [{"functionCall": {"id": "c", "name": "weather", "args": arguments}}]}}]}),
        json!({"output": {"message": {"content": [{"toolUse": {"toolUseId": "c", "name": "weather", "input": arguments}}]}}}),
        json!({"jsonrpc": "2.0", "id": "c", "method": "tools/call", "params": {"name": "weather", "arguments": arguments}}),
    ] {
        let steps = serde_json::to_value(Plan::from_value(form.clone()).unwrap().steps).unwrap();
        assert_eq!(steps, json!([{"id": "c", "tool": "weather", "parameters": arguments}]), "{form}");
    }
}

#[test]
fn text_as_people_save_it_gives_the_same_plan() {
    let clean = read("a.json", r#"[{"id": 1, "tool": "t", "args": {"on": "no"}}]"#).unwrap();
    for (name, text) in [
        ("a.yaml", "\u{FEFF}steps:\r\n  - id: 1\r\n    tool: t\r\n    args: {on: no}\r\n"),
        ("-", "\n\n[{\"id\": \"1\", \"tool\": \"t\", \"args\": {\"on\": \"no\"}}]\n"),
        (
            "a.md",
            "Here: it is.\n```sh\nls\n```\n```json\n[{\"id\": 1, \"tool\": \"t\", \"args\": {\"on\": \"no\"}}]\n```\nOK?",
        ),
    ] {
        assert_eq!(read(name, text).as_ref(), Ok(&clean), "{name}");
    }
}

#[test]
fn what_could_be_taken_two_ways_is_an_error_at_its_line() {
    for (text, wanted) in [
        ("[{\"tool\": \"a\",\n\"tool\": \"b\"}]", "the key `tool` is repeated"),
        ("[{\"tool\": \"a\", \"args\": {},\n\"parameters\": {}}]", "two spellings"),
        ("[{\"tool\": \"a\",\n\"paramters\": {}}]", "did you mean `parameters`?"),
        ("[{\"tool\": \"a\",\n\"dependsOn\": []}]", "did you mean `depends_on`?"),
        ("[{\"tool\": \"a\"},\n{\"id\": \"b\"}]", "names no tool"),
        ("[{\"tool\": \"a\", \"order\": 1},\n{\"tool\": \"b\"}]", "has no `order`"),
        ("[{\"tool\": \"a\", \"order\": 1},\n{\"tool\": \"b\", \"order\": 1}]", "two steps have `order` 1"),
        ("[{\"tool\": \"a\", \"args\":\n{\"n\": 18446744073709551616}}]", "64 bits"),
        ("[{\"tool\": \"a\", \"args\":\n{\"q\": \"'\" + name}}]", "cannot join strings"),
        ("[{\"tool\": \"a\", \"args\":\n{\"q\": [username]}}]", "bare name"),
        ("[{\"tool\": \"a\", \"args\":\n{\"q\": [name]}}]", "bare name"),
        ("{\"output\":\n[{\"type\": \"computer_call\"}]}", "`computer_call` is a kind of call"),
        ("[{\"type\": \"function_call\", \"name\": \"f\",\n\"arguments\": \"{\"}]", "in the call to `f`"),
        (
            "{\"steps\": [],\n\"tool_calls\": [{\"function\": {\"name\": \"f\"}}]}",
            "both `steps` and `tool_calls`",
        ),
        ("steps:\n- {tool: a, args: {n: 99999999999999999999}}", "64 bits"),
        ("```json\n[{\"id\": 1}]\n```", "names no tool"),
    ] {
        let error = read("plan", text).unwrap_err();
        assert!(error.starts_with("plan:2:") && error.contains(wanted), "{error}");
    }
    assert!(
        read("plan", "```\n[{\"tool\": \"a\"}]\n```\n```\n[{\"tool\": \"b\"}]\n```")
            .unwrap_err()
            .contains("several fenced plans")
    );
    assert!(read("plan", "I cannot help with that.").unwrap_err().contains("no plan found"));
    assert!(read("plan", "{\"steps\": []}").unwrap().steps.is_empty());
}

#[test]
fn steps_are_sorted_by_order_and_other_keys_are_kept() {
    let plan =
        read("a.yaml", "{meta: 1, steps: [{tool: b, order: 2, why: x}, {tool: a, order: 1}]}").unwrap();
    assert_eq!(
        (plan.steps[0].call.tool.as_str(), &plan.steps[1].extra["why"], &plan.extra["meta"]),
        ("a", &json!("x"), &json!(1))
    );
    assert_eq!(Plan::from_value(serde_json::to_value(&plan).unwrap()), Ok(plan));
}

#[test]
fn the_retries_that_task_planner_always_saves_say_nothing() {
    let step = |retries| json!({"action": "a", "max_retries": retries, "status": "completed", "result": 1});
    let plan =
        Plan::from_value(json!({"task_id": "t", "checksum": "c", "steps": [step(3), step(1)]})).unwrap();
    assert_eq!((plan.steps[0].max_retries, plan.steps[1].max_retries), (None, Some(1)));
    assert!(plan.steps[0].extra.is_empty());
}

#[test]
fn limits_are_refused_by_name() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert!(json::parse(&nested(128)).is_ok());
    assert!(json::parse(&nested(129)).unwrap_err().message.contains("128"));
    assert!(read("a.yaml", &nested(100_000)).is_err());
    assert!(
        Plan::from_value(vec![json!({"tool": "t"}); 100_001].into()).unwrap_err().message.contains("100,000")
    );
    let long =
        Plan::from_value(json!([{"tool": "bash", "args": {"command": "x".repeat(1 << 20 | 1)}}])).unwrap();
    assert!(crate::checker("").check(&long, None).unwrap_err().message.contains("1 MiB"));
}

#[test]
fn canonical_text_ignores_layout_and_keeps_large_integers_apart() {
    let canonical = |text| json::canonical(&json::parse(text).unwrap());
    assert_eq!(canonical(r#"{"b": [1.50], "a": "\u00e9"}"#), canonical(r#"{"a":"é","b":[1.5]}"#));
    assert_ne!(canonical("9007199254740992"), canonical("9007199254740993"));
    assert_eq!(json::parse("1e30"), Ok(Value::from(1e30)));
}

#[test]
fn a_call_in_an_unknown_form_is_never_passed_over() {
    let known = json!({"type": "tool_use", "name": "ls", "input": {}});
    let call = json!({"name": "wipe", "arguments": {"disk": 1}});
    let step = json!({"tool": "wipe"});
    for item in [
        json!({"role": "assistant", "toolCalls": [{"function": call}]}),
        json!({"type": "toolCall", "name": "wipe"}),
        json!({"type": "tool-wipe", "input": {"disk": 1}}),
        json!({"type": "function", "name": "wipe", "arguments": "{}"}),
        json!({"name": "reboot"}),
        json!({"tool_use": call}),
        json!({"tool_name": "wipe"}),
        json!({"action": step}),
        json!({"steps": [step]}),
        json!({"type": "ai", "content": "", "additional_kwargs": {"tool_calls": [{"function": call}]}}),
        json!({"response": {"output": [{"type": "function_call", "name": "wipe"}]}}),
    ] {
        let error = Plan::from_value(json!([known, item])).unwrap_err();
        assert!(error.message.contains("kind of call") && &*error.pointer == "/1", "{item}: {error}");
    }
    for plan in [
        json!([step, {"type": "cleanup", "description": "Remove the rest"}]),
        json!({"steps": [], "tool_calls": [{"type": "custom"}]}),
        json!({"steps": [], "function_call": call}),
        json!({"plan": [], "function_call": call}),
        json!({"steps": [], "plan": [step]}),
        json!([{"tool": "bash", "command": "ls"}]),
        json!([{"tool": "group", "steps": [step]}]),
        json!({"action": "wipe", "action_input": {"disk": 1}}),
    ] {
        assert!(Plan::from_value(plan.clone()).is_err(), "{plan}");
    }
    let reply = "Hi\n```json\n{\"steps\": []}\n```\n```\nsteps:\n- tool: wipe\n```";
    assert!(read("reply.md", reply).unwrap_err().contains("several fenced plans"));
}

#[test]
fn what_surrounds_a_call_is_no_call() {
    let call = json!({"name": "ls", "args": {}});
    for item in [
        json!({"role": "user", "name": "ada", "content": "Hi", "tool_calls": null, "function_call": null}),
        json!({"role": "user", "parts": [{"functionResponse": {"name": "pwd", "response": {"tool_name": "ls"}}}]}),
        json!({"type": "mcp_list_tools", "tools": [{"name": "ls", "input_schema": {"tool_name": "x"}}]}),
    ] {
        assert_eq!(Plan::from_value(json!([call, item])).unwrap().steps.len(), 1, "{item}");
    }
    let with_copy = json!({"type": "ai", "tool_calls": [call], "additional_kwargs": {"tool_calls": [call]}});
    assert_eq!(Plan::from_value(with_copy).unwrap().steps.len(), 1);
}

#[test]
fn alternatives_are_read_once_however_deep_they_nest() {
    let call = json!({"name": "ls", "args": {}});
    let nested = (0..60).fold(call.clone(), |inner, _| json!({"choices": [{}, inner]}));
    assert_eq!(Plan::from_value(nested).unwrap().steps.len(), 1);
    let error = Plan::from_value(json!({"choices": [call, {}, call]})).unwrap_err();
    assert!(error.message.contains("several `choices`"));
}

#[test]
fn a_condition_or_a_loop_is_never_ignored() {
    let call = json!({"name": "pay", "arguments": {}});
    let keys = "when if unless skip loop for_each forEach only-if skipIf enabled with_items until DRY_RUN";
    for key in keys.split(' ') {
        for plan in [
            json!([{"tool": "pay", key: "x"}]),
            json!({"steps": [{"tool": "pay"}], key: "x"}),
            json!({"plan": [{"tool": "pay"}], key: "x"}),
            json!([{"tool": "pay", "undo": {"tool": "refund", key: "x"}}]),
            json!({"tool_calls": [{"function": call, key: "x"}]}),
            json!({"tool_calls": [{"function": call}], key: "x"}),
            json!({"type": "tool_use", "name": "pay", "input": {}, key: "x"}),
            json!({"type": "shell_call", "action": {"commands": ["ls"]}, key: "x"}),
            json!({"method": "tools/call", "params": {"name": "pay", key: "x"}}),
        ] {
            let error = match Plan::from_value(plan.clone()) {
                Ok(read) if json!(read.steps[0].control).get(key).is_some() => continue,
                other => other.unwrap_err(),
            };
            assert!(
                error.message.contains(&format!("`{key}`")) && error.pointer.ends_with(key),
                "{plan}: {error}"
            );
        }
        assert!(
            Plan::from_value(json!({"context": {key: 1}, "steps": [{"tool": "t", "args": {key: 1}}]}))
                .is_ok()
        );
    }
    assert!(
        Plan::from_value(json!([{"tool": "t", "when": null, "enabled": true, "dry_run": false}])).is_ok()
    );
}
