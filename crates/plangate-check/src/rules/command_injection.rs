use super::prelude::*;
use crate::facts::field::Position;

pub(super) const RULE: Rule = Rule {
    name: "command_injection",
    level: Level::Violation,
    severity: Severity::Critical,
    category: "security",
    summary: "A result is spliced into the text of a shell command.",
    explanation: "The shell would read the result as code, quotes or no quotes. As one whole element of an argv \
        list it is only data, unless it names the program or is the script of `sh -c`. A context value \
        is judged by whether it changes the command's shape.",
    example: Example {
        failing: r#"
- {id: pr, tool: get_pull_request, parameters: {number: 88}}
- {tool: shell.run, parameters: {command: "git log {{pr.result.branch}}"}}
"#,
        repaired: r#"
- {id: pr, tool: get_pull_request, parameters: {number: 88}}
- {tool: shell.run, parameters: {command: [git, log, --end-of-options, "{{pr.result.branch}}"]}}
"#,
        ..Example::EMPTY
    },
    check: Check::Traced(check),
};

fn check(call: &TracedCall<'_>, found: &mut Findings) {
    if call.templates.is_empty() {
        return;
    }
    let lines = call.with_role(ParameterRole::Shell).filter(|field| !field.is_argument);
    let analysis =
        |place: Position| call.commands.iter().find(|(own, _)| *own == place).map(|(_, command)| command);
    let code_words = call.fields.argvs.iter().flat_map(|argv| {
        let indexes = analysis(argv.place).into_iter().flat_map(|command| &command.code_arguments);
        indexes.filter_map(|&index| Some(&call.fields.all[*argv.words.get(index)?]))
    });
    for index in lines.chain(code_words).filter_map(|field| field.template) {
        if let Some(detail) = call.injection(index, plangate_shell::same_shape) {
            found
                .at(call, call.fields.slots[index].place, "Potential command injection")
                .detail(detail)
                .help("Give the command as a list, such as `[\"wc\", \"-l\", \"{{step.result}}\"]`, with the reference as an argument of its own");
        }
    }
}
