//! `shell.run` and command tools.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::Path;
use std::process::Stdio;

use plangate_check::{ShellCall, numbers};
use serde_json::json;

use crate::outcome::{TOO_LARGE, decode_utf8};
use crate::process::{self, End, Finished};
use crate::text::{json_or_text, with_tail};
use crate::{CommandTool, Failure, Mask, Outcome, TURN_VARIABLE, ToolRequest, Undecodable};

/// Always bash, because the checker parses commands as bash. Another shell could parse the same text differently.
const SHELL: [&str; 3] = ["bash", "-c", "--"];

/// The system limits one argument: to 128 KiB on Linux, and the whole line to 32 KiB on Windows.
const LONGEST_ARGUMENT: usize = if cfg!(windows) { 8 << 10 } else { 96 << 10 };

/// Runs a script too long for an argument: reads all of stdin into the variable that `bash -c` uses, then evals it.
const RUN_STDIN: &str =
    r#"IFS= read -r -d '' BASH_EXECUTION_STRING; exec </dev/null; eval -- "$BASH_EXECUTION_STRING""#;

/// How `timeout` reports that it has stopped its command.
const TIMED_OUT: i32 = 124;

/// How a program that passes on its child's status, as with Python's `returncode`, reports SIGKILL and SIGTERM.
const NEGATED_SIGNALS: [i32; 2] = [256 - 9, 256 - 15];

/// The smallest output buffer that programs use. Output this long may have been flushed in mid-word.
const BUFFER_BYTES: usize = 4096;

pub(crate) async fn run_shell(
    call: ShellCall<'_>,
    cwd: &Path,
    request: ToolRequest<'_>,
) -> Result<Outcome, Failure> {
    let in_shell = |text: &str| SHELL.into_iter().chain([text]).map(String::from).collect();
    let (argv, stdin): (Vec<String>, _) = match call {
        // Bash would stop reading at the NUL, and run less than was checked.
        ShellCall::Line(text) if text.contains('\0') => {
            return Err(Failure::unsent("cannot start a command that holds a NUL byte"));
        }
        ShellCall::Line(text) if text.len() > LONGEST_ARGUMENT => (in_shell(RUN_STDIN), whole_input(text)?),
        ShellCall::Line(text) => (in_shell(text), Stdio::null()),
        ShellCall::Argv(words) => (words.into_iter().map(String::from).collect(), Stdio::null()),
    };
    Ok(judge(run(&argv, &BTreeMap::new(), stdin, cwd, request).await?, request))
}

pub(crate) async fn run_tool(
    tool: &CommandTool,
    cwd: &Path,
    request: ToolRequest<'_>,
) -> Result<Outcome, Failure> {
    let stdin = whole_input(&(numbers::to_json(request.parameters) + "\n"))?;
    let finished = run(&tool.argv, &tool.env, stdin, cwd, request).await?;
    if !matches!(finished.end, End::Exited(status) if status.success()) {
        return Ok(judge(finished, request));
    }
    let mut undecodable = Undecodable::new();
    let stdout = decode_utf8(&finished.stdout, "", &mut undecodable);
    Ok(Outcome::Done(json_or_text(stdout)).marked(undecodable))
}

async fn run(
    argv: &[String],
    env: &BTreeMap<String, String>,
    stdin: Stdio,
    cwd: &Path,
    request: ToolRequest<'_>,
) -> Result<Finished, Failure> {
    let confined = request.sandbox.map(|sandbox| sandbox.command(argv, cwd));
    let (program, args) = confined
        .as_deref()
        .unwrap_or(argv)
        .split_first()
        .ok_or_else(|| Failure::unsent("the command is empty"))?;
    let mut command = process::command(program, args, env, cwd);
    command
        .env("PLANGATE_IDEMPOTENCY_KEY", request.idempotency_key)
        .envs(request.traceparent.map(|context| ("TRACEPARENT", context)))
        .envs(request.turn.map(|file| (TURN_VARIABLE, file)))
        .stdin(stdin);
    let running = process::Running::start(command, request.lock, request.turn)
        .map_err(|error| Failure::unsent(format!("cannot start `{program}`: {error}")))?;
    let watched = request.sandbox.zip(running.id());
    let excess = async {
        match watched {
            Some((sandbox, id)) => sandbox.excess(id).await,
            None => std::future::pending().await,
        }
    };
    Ok(running.finish(request.timeout, excess).await)
}

/// Converts a finished command into an `Outcome`, with stdout and stderr as the result.
fn judge(finished: Finished, request: ToolRequest<'_>) -> Outcome {
    let Finished { end, stdout, stderr } = finished;
    let mut undecodable = Undecodable::new();
    let stdout = decode_utf8(&stdout, "stdout", &mut undecodable);
    let stderr = decode_utf8(&stderr, "stderr", &mut undecodable);
    let code = match end {
        End::Exited(status) => status.code().ok_or_else(|| format!("the command was killed ({status})")),
        End::TimedOut => Err(format!("the command timed out after {:?}", request.timeout)),
        End::Stopped(limit) => Err(format!("the command was stopped at the limit of {limit}")),
        End::Lost(error) => Err(format!("cannot tell how the command ended ({error})")),
        End::TooLarge => {
            let error = format!("the command was stopped because its output is {TOO_LARGE}");
            return Outcome::unknown(with_streams(error, uncut(&stdout), uncut(&stderr), request.mask));
        }
    };
    let output = |code| json!({"stdout": stdout, "stderr": stderr, "exit_code": code});
    let (error, result) = match code {
        Ok(0) => return Outcome::Done(output(0)).marked(undecodable),
        Ok(code) if code == TIMED_OUT => {
            (format!("the command exited with code {code}, as when `timeout` stops a program"), output(code))
        }
        Ok(code) if process::is_death_by_signal(code) || NEGATED_SIGNALS.contains(&code) => {
            (format!("the command exited with code {code}, as when a program is killed"), output(code))
        }
        Ok(code) => {
            let error =
                with_streams(format!("the command exited with code {code}"), &stdout, &stderr, request.mask);
            let failure = Failure { result: Some(output(code)), ..Failure::reported(error) };
            return Outcome::from(failure).marked(undecodable);
        }
        // There is no `exit_code`, not even null, so that no `expect` can accept this as a result.
        Err(error) => (error, json!({"stdout": uncut(&stdout), "stderr": uncut(&stderr)})),
    };
    let error = with_streams(error, uncut(&stdout), uncut(&stderr), request.mask);
    Outcome::Unknown { error, result: Some(result), retry_after: None }.marked(undecodable)
}

/// Appends the tails of stderr and stdout to `message`. They are masked first, so that truncation cannot split a
/// secret.
fn with_streams(message: String, stdout: &str, stderr: &str, mask: Mask<'_>) -> String {
    let message = with_tail(message, &mask(stderr));
    if stdout.trim().is_empty() { message } else { with_tail(message + "\nstdout", &mask(stdout)) }
}

/// Drops the unfinished last line of a stopped command's output if it may have been cut in the middle of a secret.
fn uncut(stream: &str) -> &str {
    if stream.len() < BUFFER_BYTES { stream } else { stream.trim_end_matches(|character| character != '\n') }
}

/// Puts `text` in an anonymous file to use as stdin. A pipe would be truncated if we died while filling it.
fn whole_input(text: &str) -> Result<Stdio, Failure> {
    let store = || -> io::Result<File> {
        #[cfg(target_os = "linux")]
        let mut file = File::from(rustix::fs::memfd_create("input", rustix::fs::MemfdFlags::CLOEXEC)?);
        #[cfg(not(target_os = "linux"))]
        let mut file = tempfile::tempfile()?;
        file.write_all(text.as_bytes())?;
        file.rewind()?;
        Ok(file)
    };
    store()
        .map(Stdio::from)
        .map_err(|error| Failure::unsent(format!("cannot store the command's input: {error}")))
}
