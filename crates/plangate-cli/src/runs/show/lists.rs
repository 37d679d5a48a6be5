//! Lists of runs and of tools.

use plangate::{Listing, RunStatus, Tool};
use plangate_check::{Effect, Reason, counted};

use super::table::table;
use super::{BOLD, DIM, GLIMPSE, PLAIN, local_time, paint, run, sheet, short_id, shorten};

pub(in crate::runs) fn runs(runs: &[Listing], has_lost_its_process: impl Fn(&str) -> bool) -> String {
    if runs.is_empty() {
        return "No runs.\n".to_owned();
    }
    table(runs.iter().map(|listing| {
        let (style, mark) = run::mark(listing.status);
        let is_interrupted = listing.status == RunStatus::Running && has_lost_its_process(&listing.run_id);
        [
            (BOLD, short_id(&listing.run_id).to_owned()),
            if is_interrupted { run::interrupted() } else { (style, format!("{mark} {}", listing.status)) },
            (DIM, local_time(listing.created_at, "%F %R")),
            (DIM, counted(listing.steps as usize, "step")),
            (PLAIN, listing.submitter.clone().unwrap_or_default()),
            (PLAIN, shorten(listing.title.as_deref().unwrap_or_default(), GLIMPSE)),
        ]
    }))
}

/// Renders a table of `(tool, effect, is_allowed)`. Tools that the policy does not allow are listed by name only.
pub(in crate::runs) fn tools(tools: &[(&Tool, Effect, bool)]) -> String {
    let (allowed, barred): (Vec<_>, Vec<_>) = tools.iter().partition(|(.., is_allowed)| *is_allowed);
    let rows = table(allowed.iter().map(|(tool, effect, _)| {
        let first_line =
            tool.description.as_deref().and_then(|text| text.trim().lines().next()).unwrap_or_default();
        let first_sentence = first_line.split(". ").next().unwrap_or_default().trim_end_matches('.');
        [(BOLD, tool.name.clone()), sheet::effect(effect), (DIM, shorten(first_sentence, GLIMPSE))]
    }));
    if barred.is_empty() {
        return rows;
    }
    let names: Vec<_> = barred.iter().map(|(tool, ..)| tool.name.as_str()).collect();
    format!("{rows}\n{}\n", paint(DIM, &format!("Not allowed by the policy: {}", names.join(", "))))
}

pub(in crate::runs) fn reasons(tools: &[(&Tool, Vec<Reason>)]) -> String {
    let row = |reason: &Reason| {
        [(PLAIN, format!("  {}: {}", reason.about, reason.value)), (DIM, format!("by {}", reason.source))]
    };
    tools
        .iter()
        .map(|(tool, reasons)| format!("{}\n{}", paint(BOLD, &tool.name), table(reasons.iter().map(row))))
        .collect()
}
