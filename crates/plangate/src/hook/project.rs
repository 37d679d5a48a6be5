//! Finds a coding agent's project and its policy, even when the agent changes directory.

use std::path::{Path, PathBuf};

use crate::{Error, Gate, Result, Store, files};

/// The folder that a coding agent works on.
pub struct Project {
    start: PathBuf,
    root: PathBuf,
}

impl Project {
    /// Finds the project of an agent started in `start`: the nearest enclosing folder with a policy, a store or a Git
    /// repository, or else `start` itself. The search stops below the home folder.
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

    /// The project's root folder.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Where the agent was started.
    pub fn start(&self) -> &Path {
        &self.start
    }

    /// Builds a gate for the project's store. The policy is used only to locate the store. If the policy is broken, an
    /// existing store at the default path is used, so that undo still works.
    pub fn store_gate(&self, policies: &[PathBuf]) -> Result<Gate> {
        let (builder, usual) = (Gate::builder().cwd(&self.root), self.root.join(Store::DEFAULT_PATH));
        let anchor = if policies.is_empty() { self.policy_folder(&self.start) } else { self.start.clone() };
        match files::load_policy(policies, &anchor) {
            Ok(loaded) => builder.store(Store::of_policy(&loaded.policy, &self.root).path()).build(),
            Err(_) if usual.exists() => builder.store(usual).build(),
            Err(error) => Err(error.into()),
        }
    }

    /// The workspace to use if the policy names none: the root folder, unless that is or contains the home folder.
    pub fn workspace(&self) -> Option<PathBuf> {
        Some(self.root.clone()).filter(|root| !holds_home(root))
    }

    /// Returns the folder whose policy applies to a call made in `folder`.
    ///
    /// An agent must not escape the project's policy by changing to a directory outside the project.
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
