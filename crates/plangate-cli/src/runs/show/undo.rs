//! Renders the preview and the result of `plangate undo`.

use plangate::hook::{PendingUndo, UndoChange, Undone, UnendedCall, gist};
use plangate::session::SessionCall;
use plangate_check::counted;

use super::table::table;
use super::{BAD, BOLD, CAUTION, DIM, GOOD, PLAIN, local_time, paint, run, short_id, verdict};

const MOST_PATHS: usize = 50;

pub(in crate::runs) fn undo(undo: &PendingUndo) -> String {
    let agent = undo.calls.iter().find_map(|call| call.agent.as_ref()).map(|agent| format!(" of {agent}"));
    let heading = paint(BOLD, &format!("session {}{}", undo.session, agent.unwrap_or_default()));
    let calls = table(undo.calls.iter().map(|call| {
        [
            (DIM, local_time(call.at, "%F %T")),
            (DIM, id_of(call).to_owned()),
            (BOLD, call.call.tool.clone()),
            (PLAIN, gist(call)),
        ]
    }));
    let row = |change: &UndoChange| {
        let (style, verb) = match change.kind {
            "added" => (GOOD, "brings back"),
            "deleted" => (BAD, "removes"),
            _ => (CAUTION, "restores"),
        };
        [(style, format!("  {verb}")), (PLAIN, change.path.clone())]
    };
    let more = undo.changes.len().saturating_sub(MOST_PATHS);
    let more = (more > 0).then(|| paint(DIM, &format!("  … and {}", counted(more, "more path"))) + "\n");
    format!(
        "{heading}\n{calls}{}{}",
        table(undo.changes.iter().take(MOST_PATHS).map(row)),
        more.unwrap_or_default()
    )
}

/// Renders the result of an undo or redo. `flags` are appended to the suggested command so that it finds the store.
pub(in crate::runs) fn undone(undo: &PendingUndo, undone: &Undone, is_redo: bool, flags: &str) -> String {
    let (word, back) = if is_redo { ("redone", "undo") } else { ("undone", "undo --redo") };
    let extent = if undone.remains.is_empty() { "" } else { ", as far as the workspace goes" };
    let remains = undone.remains.iter().map(|text| format!("  {}\n", paint(CAUTION, text)));
    let lines = String::from_iter(remains.chain(undone.kept.as_deref().map(run::kept)));
    let summary = match undo.changes[..] {
        [] => "none of it can be put back".to_owned(),
        _ => format!("{word}{extent}; `plangate {back}{flags}` takes that back"),
    };
    verdict(undone.remains.is_empty(), &summary) + &lines
}

/// The lines of a note on a call that never ended.
pub(in crate::runs) fn unended(unended: &UnendedCall, flags: &str) -> Vec<String> {
    let note = format!("note: the end of `{}` was never reported, so `undo` skips it.", gist(&unended.call));
    std::iter::once(note).chain(unended.remedies(flags).iter().map(|remedy| format!("  {remedy}"))).collect()
}

fn id_of(call: &SessionCall) -> &str {
    call.run_id.as_deref().map(short_id).unwrap_or_default()
}
