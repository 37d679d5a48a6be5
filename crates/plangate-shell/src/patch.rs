//! The patch format of Codex and OpenAI's `apply_patch` tool.

const DELETE: &str = "*** Delete File:";
const HEADERS: [&str; 4] = ["*** Add File:", "*** Update File:", DELETE, "*** Move to:"];

/// Whether `text` is a patch in the `apply_patch` format.
pub fn is_patch(text: &str) -> bool {
    text.trim_start().starts_with("*** Begin Patch")
}

/// Returns each file that the patch names, and whether the patch deletes it.
pub fn patched_files(patch: &str) -> impl Iterator<Item = (&str, bool)> {
    patch.lines().map(str::trim).filter_map(|line| {
        HEADERS.iter().find_map(|header| Some((line.strip_prefix(header)?.trim(), *header == DELETE)))
    })
}
