//! The `plangate` command.

use std::backtrace::Backtrace;
use std::env;

fn main() -> std::process::ExitCode {
    skip_error_backtraces();
    (plangate_cli::main(env::args_os()) as u8).into()
}

/// Stops `RUST_BACKTRACE=1` from applying to errors. Panics still print their backtrace.
///
/// The Rego parser backtracks by returning errors, and a backtrace for each would take a third of a check's time.
#[expect(unsafe_code, reason = "the environment is the only switch, and no other thread has started yet")]
fn skip_error_backtraces() {
    const SWITCH: &str = "RUST_LIB_BACKTRACE";
    if env::var_os("RUST_BACKTRACE").is_some() && env::var_os(SWITCH).is_none() {
        // The standard library reads the variable once. It is removed again so that tools do not inherit it.
        unsafe { env::set_var(SWITCH, "0") };
        drop(Backtrace::capture());
        unsafe { env::remove_var(SWITCH) };
    }
}
