//! What the checker asks of a workspace. Only the disk can answer, so whoever has one brings the answers.

/// A folder whose contents can be put back. Paths are whole.
pub trait Keeper: Send + Sync {
    /// Why no checkpoint reaches this path, if none does.
    fn why_unkept(&self, path: &str) -> Option<UnkeptPlace>;

    /// Whether a checkpoint would hold all that is now at this path or glob.
    fn holds(&self, pattern: &str) -> bool;

    /// The top of the Git repository around this folder, if that is in the workspace.
    fn repository_of(&self, folder: &str) -> Option<String>;

    /// Whether a checkpoint would also hold all the files that Git could touch there.
    fn holds_repository(&self, folder: &str) -> bool;
}

/// Where a checkpoint does not reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnkeptPlace {
    /// Outside the workspace.
    Outside,
    /// In the store, or among Git's objects.
    Records,
    /// In a folder that can be rebuilt.
    Rebuildable,
}
