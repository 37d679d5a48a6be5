//! The `plangate` command.

fn main() -> std::process::ExitCode {
    (plangate_cli::main(std::env::args_os()) as u8).into()
}
