//! `shell.run` and command tools.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::Path;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::outcome::TOO_LARGE;
use crate::process::{self, End, Finished};
use crate::text::{json_or_text, text_of, with_tail};
use crate::{CommandTool, Failure, Outcome, Request};

/// The checker reads a command as bash does. Another shell could find other commands in the same text.
const SHELL: [&str; 3] = ["bash", "-c", "--"];

pub(crate) async fn run_shell(cwd: &Path, request: Request<'_>) -> Result<Outcome, Failure> {
    let argv: Vec<String> = match request.parameters.get("command") {
        Some(Value::String(text)) => SHELL.into_iter().chain([text.as_str()]).map(String::from).collect(),
        Some(Value::Array(words)) => words.iter().map(|word| text_of(word).into_owned()).collect(),
        _ => return Err(Failure::unsent("the parameter `command` must be text or a list of words")),
    };
    let finished = run(&argv, &BTreeMap::new(), Stdio::null(), cwd, request).await?;
    Ok(judge(finished, request, |finished| output(&finished, 0)))
}

pub(crate) async fn run_tool(
    tool: &CommandTool,
    cwd: &Path,
    request: Request<'_>,
) -> Result<Outcome, Failure> {
    let stdin = whole_input(request.parameters)
        .map_err(|error| Failure::unsent(format!("cannot store the command's input: {error}")))?;
    let finished = run(&tool.argv, &tool.env, stdin.into(), cwd, request).await?;
    Ok(judge(finished, request, |finished| json_or_text(finished.stdout)))
}

async fn run(
    argv: &[String],
    env: &BTreeMap<String, String>,
    stdin: Stdio,
    cwd: &Path,
    request: Request<'_>,
) -> Result<Finished, Failure> {
    let (program, args) = argv.split_first().ok_or_else(|| Failure::unsent("the command is empty"))?;
    let mut command = process::command(program, args, env, cwd);
    command.env("PLANGATE_IDEMPOTENCY_KEY", request.idempotency_key).stdin(stdin);
    let running = process::Running::start(command, request.lock)
        .map_err(|error| Failure::unsent(format!("cannot start `{program}`: {error}")))?;
    Ok(running.finish(request.timeout).await)
}

fn judge(finished: Finished, request: Request<'_>, result: impl FnOnce(Finished) -> Value) -> Outcome {
    let unknown = match &finished.end {
        End::Exited(status) => match status.code() {
            Some(0) => return Outcome::Done(result(finished)),
            Some(code) => {
                let error = with_tail(format!("the command exited with code {code}"), &finished.stderr);
                return Failure { result: Some(output(&finished, code)), ..Failure::reported(error) }.into();
            }
            None => format!("the command was killed ({status})"),
        },
        End::TimedOut => format!("the command timed out after {:?}", request.timeout),
        End::TooLarge => format!("the command was stopped because its output is {TOO_LARGE}"),
        End::Lost(error) => format!("cannot tell how the command ended ({error})"),
    };
    Outcome::unknown(with_tail(unknown, &finished.stderr))
}

fn output(finished: &Finished, exit_code: i32) -> Value {
    json!({"stdout": finished.stdout, "stderr": finished.stderr, "exit_code": exit_code})
}

/// The parameters in a file with no name. A pipe would be cut short if we died while filling it.
fn whole_input(parameters: &Value) -> io::Result<File> {
    #[cfg(target_os = "linux")]
    let mut file = File::from(rustix::fs::memfd_create("parameters", rustix::fs::MemfdFlags::CLOEXEC)?);
    #[cfg(not(target_os = "linux"))]
    let mut file = tempfile::tempfile()?;
    file.write_all(format!("{parameters}\n").as_bytes())?;
    file.rewind()?;
    Ok(file)
}
