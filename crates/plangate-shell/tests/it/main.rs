//! Tests of the public API. The commands in them are data, and none is run.

mod facts;
mod hazards;
mod hosts;
mod lists;
mod properties;
mod shapes;
mod traces;

use plangate_shell::{Analysis, HazardKind, World, analyse_line};

fn world() -> World {
    World::new("/srv/app", "/home/dev")
}

fn analyse(line: &str) -> Analysis {
    analyse_line(line, &world())
}

/// The kinds of harm found, each once, in a fixed order.
fn kinds(analysis: &Analysis) -> Vec<HazardKind> {
    let all = [HazardKind::Destructive, HazardKind::Risky, HazardKind::RemoteCode];
    all.into_iter().filter(|kind| analysis.hazards.iter().any(|hazard| hazard.kind == *kind)).collect()
}

/// The commands of a table: one a line, with `⏎` for a newline and `##` before a heading.
fn rows(table: &str) -> impl Iterator<Item = String> {
    table
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with("##"))
        .map(|line| line.replace('⏎', "\n"))
}

/// Fails with every row that `fault` finds wrong, not only the first.
fn check<T>(rows: impl IntoIterator<Item = T>, fault: impl Fn(T) -> Option<String>) {
    let faults: Vec<_> = rows.into_iter().filter_map(fault).collect();
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}
