//! Which steps name a path that another step changes.

use std::collections::BTreeSet;

use plangate_shell::ResolvedPath;

use crate::Inspection;

impl Inspection {
    /// Returns the other steps that may write at, above or below a path of a step selected by `changes`.
    ///
    /// An unresolved path overlaps every path. A plan with no branches runs one step at a time, so it has no overlaps.
    pub fn steps_overlapping(&self, changes: impl Fn(usize) -> bool) -> BTreeSet<usize> {
        let (changed, others): (Vec<_>, Vec<_>) =
            self.analysis.written_paths.iter().partition(|(step, _)| changes(*step));
        let is_any_unknown = changed.iter().any(|(_, path)| !path.is_known());
        let changed: BTreeSet<_> = changed.iter().map(|(_, path)| as_folder(path)).collect();
        let overlaps = |path: &ResolvedPath| {
            let folder = as_folder(path);
            let holds_one =
                changed.range(folder.clone()..).next().is_some_and(|first| first.starts_with(&folder));
            let is_inside_one = folder.match_indices('/').any(|(at, _)| changed.contains(&folder[..=at]));
            is_any_unknown || holds_one || is_inside_one || !path.is_known() && !changed.is_empty()
        };
        others.into_iter().filter(|(_, path)| overlaps(path)).map(|(step, _)| *step).collect()
    }
}

/// Returns the path with one trailing `/`, for prefix matching. A glob is cut back to its containing folder.
fn as_folder(path: &ResolvedPath) -> String {
    let text = path.as_str();
    let fixed = text.find(['*', '?', '[']).map_or(text, |at| &text[..text[..at].rfind('/').unwrap_or(0)]);
    format!("{}/", fixed.trim_end_matches('/'))
}
