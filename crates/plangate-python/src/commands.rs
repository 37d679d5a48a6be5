//! The command line, for `python -m plangate`.

use std::ffi::OsString;
use std::io::Write;

use pyo3::prelude::*;

/// Runs `plangate` with these arguments, the first being the program's name, and returns its exit code.
#[pyfunction]
pub fn plangate_main(py: Python<'_>, args: Vec<OsString>) -> u8 {
    py.detach(|| {
        let exit = plangate_cli::main(args);
        // Rust flushes stdout at exit only in a Rust executable, not in an extension module.
        let _ = std::io::stdout().flush();
        exit as u8
    })
}
