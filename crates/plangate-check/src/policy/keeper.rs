//! The checker's questions about a workspace. They need disk access, so the caller implements them.

/// A workspace whose contents can be restored from checkpoints. Paths are absolute.
pub trait Keeper: Send + Sync {
    /// Returns why checkpoints do not cover this path, or `None` if they do.
    fn why_unkept(&self, path: &str) -> Option<UnkeptPlace>;

    /// Whether a checkpoint would capture everything now at this path or glob.
    fn holds(&self, pattern: &str) -> bool;

    /// Returns the root of the Git repository that contains `folder`, if that root is in the workspace.
    fn repository_of(&self, folder: &str) -> Option<String>;

    /// Whether a checkpoint would capture every file that Git could touch in `folder`'s repository.
    fn holds_repository(&self, folder: &str) -> bool;
}

/// A location that checkpoints do not cover.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnkeptPlace {
    /// Outside the workspace.
    Outside,
    /// In the store, or among Git's objects.
    Records,
    /// In a folder that can be rebuilt.
    Rebuildable,
}
