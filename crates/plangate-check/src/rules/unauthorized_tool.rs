use super::prelude::*;
use crate::base::text::names_tool;

pub(super) const RULE: Rule = Rule {
    name: "unauthorized_tool",
    level: Level::Violation,
    severity: Severity::High,
    category: "policy",
    summary: "The tool is outside `allow_tools`, or inside `deny_tools`.",
    explanation: "`*` stands for any text. A tool that is both allowed and denied is denied, and an MCP tool is \
        judged under both `SERVER.TOOL` and `TOOL`.",
    example: Example {
        policy: r#"
allow_tools: ["crm.*"]
"#,
        failing: "
- {tool: crm_admin.export_all}
",
        repaired: "
- {tool: crm.get_account, parameters: {id: 9}}
",
        ..Example::EMPTY
    },
    check: Check::Call(check),
};

fn check(call: &CallFacts<'_>, found: &mut Findings) {
    let policy = call.of.policy();
    let matches = |pattern: &String| call.tool.names.iter().any(|name| names_tool(pattern, name));
    let detail = if let Some(pattern) = policy.deny_tools.iter().find(|pattern| matches(pattern)) {
        format!("`deny_tools` has `{pattern}`")
    } else if let Some(allowed) = policy.allow_tools.refusing(matches) {
        format!("`allow_tools` allows {}", listed(allowed))
    } else {
        return;
    };
    found
        .at_tool(call, format!("The tool `{}` is not allowed", call.tool.name()))
        .detail(detail)
        .help("Use a tool that the policy allows, or remove the step");
}
