//! Which folder a coding agent works on, wherever its calls take it.

use std::path::{Path, PathBuf};

use crate::{Error, Gate, Result, Store, files};

/// The folder that a coding agent works on.
pub struct Project {
    start: PathBuf,
    root: PathBuf,
}

impl Project {
    /// The project of an agent that was started in this folder: the nearest one that has a policy, a record or a Git
    /// repository, or else this one itself.
    pub fn around(start: &Path) -> Result<Self> {
        let start = start.canonicalize().map_err(Error::system(format!("work in {}", start.display())))?;
        let is_marked = |folder: &&Path| {
            has_policy(folder)
                || plangate_changes::is_repository(folder)
                || folder.join(Store::DEFAULT_PATH).exists()
        };
        let root =
            start.ancestors().take_while(|folder| !holds_home(folder)).find(is_marked).unwrap_or(&start);
        Ok(Self { root: root.to_owned(), start })
    }

    /// Its top folder.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Where the agent was started.
    pub fn start(&self) -> &Path {
        &self.start
    }

    /// A gate that reaches its store. An undo must work when the policy does not, so that is read only if it must be.
    pub fn store_gate(&self, policies: &[PathBuf]) -> Result<Gate> {
        let (builder, usual) = (Gate::builder().cwd(&self.root), self.root.join(Store::DEFAULT_PATH));
        let anchor = if policies.is_empty() { self.policy_folder(&self.start) } else { self.start.clone() };
        match files::load_policy(policies, &anchor) {
            Ok(loaded) => builder.store(Store::of_policy(&loaded.policy, &self.root).path()).build(),
            Err(_) if usual.exists() => builder.store(usual).build(),
            Err(error) => Err(error.into()),
        }
    }

    /// The folder that is kept unless the policy names another. A home folder is not.
    pub fn workspace(&self) -> Option<PathBuf> {
        Some(self.root.clone()).filter(|root| !holds_home(root))
    }

    /// The folder whose policy holds for a call that is made in `folder`.
    ///
    /// An agent changes folders as it works, and must not leave the project's policy behind by that.
    pub(super) fn policy_folder(&self, folder: &Path) -> PathBuf {
        let nearest = |from: &Path| from.ancestors().find(|above| has_policy(above)).map(Path::to_owned);
        let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
        let (own, of_project) = (nearest(&folder), nearest(&self.start));
        let inside = own.clone().filter(|own| own.starts_with(&self.root));
        inside.or(of_project).or(own).unwrap_or_else(|| self.root.clone())
    }
}

fn has_policy(folder: &Path) -> bool {
    !files::default_policies(folder).is_empty()
}

fn holds_home(folder: &Path) -> bool {
    folder.parent().is_none() || std::env::home_dir().is_some_and(|home| home.starts_with(folder))
}
