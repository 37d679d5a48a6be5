//! The two commands, for the wheel's console scripts.

use std::ffi::OsString;
use std::io::Write;

use plangate_cli::Exit;
use pyo3::prelude::*;

/// Runs `plangate` with these arguments, the first being the program's name, and gives its exit code.
#[pyfunction]
pub fn plangate_main(py: Python<'_>, args: Vec<OsString>) -> u8 {
    py.detach(|| flushed(plangate_cli::main(args)))
}

/// Runs `plan-lint` with these arguments, the first being the program's name, and gives its exit code.
#[pyfunction]
pub fn plan_lint_main(py: Python<'_>, args: Vec<OsString>) -> u8 {
    py.detach(|| flushed(plangate_cli::plan_lint::main(args)))
}

/// Rust flushes its output at exit only in a program of its own.
fn flushed(exit: Exit) -> u8 {
    let _ = std::io::stdout().flush();
    exit as u8
}
