//! `plangate._native`: converts Python's values and exceptions, and hands the work to the `plangate` crate.

mod commands;
mod drive;
mod error;
mod gate;
mod input;
mod planner;
mod policy;
mod report;
mod run;
mod session;
mod value;

use std::sync::{Mutex, MutexGuard, PoisonError};

#[pyo3::pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use crate::{
        commands::plangate_main,
        drive::{Attempt, Drive},
        gate::Gate,
        planner::{Draft, Planner, json_form},
        policy::{Policy, check, plan_lint_check, read_data},
        report::{Finding, Report},
        run::Run,
        session::{Request, Session},
    };

    /// Waits briefly for notifications and spans to be sent before Python exits. Unsent ones stay in the store.
    #[pyo3::pyfunction]
    fn finish_sending(py: pyo3::Python<'_>) {
        py.detach(|| plangate::finish_sending(std::time::Duration::from_secs(2), false));
    }

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}

/// Locks `mutex`, ignoring poisoning. The panic already reached Python as an exception, and should not recur.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
