//! The `plan-lint` command.

fn main() -> std::process::ExitCode {
    (plangate_cli::plan_lint::main(std::env::args_os()) as u8).into()
}
