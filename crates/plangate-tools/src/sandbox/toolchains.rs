//! The folders outside the system that a confined command may read: those that the programs on `PATH` need.

use std::path::{Path, PathBuf};

use super::SYSTEM;

/// Maps a `PATH` prefix in the home folder to the folders that its toolchain needs. None of them holds credentials.
const IN_HOME: [(&str, &[&str]); 9] = [
    (".cargo", &[".cargo/bin", ".cargo/registry", ".cargo/git", ".rustup"]),
    (
        ".local/bin",
        &[
            ".local/bin",
            ".local/lib",
            ".local/pipx/venvs",
            ".local/share/pipx/venvs",
            ".local/share/uv/python",
            ".local/share/uv/tools",
        ],
    ),
    (".pyenv", &[".pyenv"]),
    (".rbenv", &[".rbenv"]),
    (".asdf", &[".asdf"]),
    (".nvm", &[".nvm/versions"]),
    (".volta", &[".volta"]),
    (".sdkman", &[".sdkman/candidates"]),
    ("go", &["go/bin", "go/pkg"]),
];

/// Returns the folders to expose for `path`, plus the policy's `named` ones. None is inside another or the workspace.
pub(super) fn folders(
    path: &[PathBuf],
    named: &[PathBuf],
    workspace: &Path,
    home: Option<&Path>,
) -> Vec<PathBuf> {
    let environments = [".venv", "venv"].map(|name| workspace.join(name).join("bin"));
    // A plan may have put symlinks in the workspace, so no path through it may decide what is readable.
    let is_outside = |folder: &Path| {
        folder
            .ancestors()
            .filter_map(|above| above.canonicalize().ok())
            .all(|real| !real.starts_with(workspace))
    };
    let (mut found, is_the_users) = (Vec::new(), |folder: &&PathBuf| is_outside(folder));
    for folder in path.iter().chain(&environments).filter(|folder| folder.is_dir()) {
        found
            .extend(Some(folder).filter(is_the_users).into_iter().flat_map(|folder| of_folder(folder, home)));
        // A virtual environment also needs its base Python.
        let settings = std::fs::read_to_string(folder.with_file_name("pyvenv.cfg")).unwrap_or_default();
        let base = settings.lines().find_map(|line| line.strip_prefix("home = ")).map(Path::new);
        let is_a_python = |base: &&Path| {
            base.is_absolute()
                && is_outside(base)
                && base.join("python3").is_file()
                && base.with_file_name("lib").is_dir()
        };
        found.extend(base.filter(is_a_python).into_iter().flat_map(|base| of_folder(base, home)));
    }
    let real = |folder: &PathBuf| folder.canonicalize().ok().filter(|real| real.is_dir());
    let shows_too_much = |folder: &PathBuf| {
        folder == Path::new("/tmp")
            || home.into_iter().chain([workspace]).any(|private| private.starts_with(folder))
    };
    let mut found = Vec::from_iter(
        found
            .iter()
            .filter_map(real)
            .filter(|folder| !shows_too_much(folder))
            .chain(named.iter().filter_map(real)),
    );
    found.retain(|folder| {
        !folder.starts_with(workspace) && !SYSTEM.iter().any(|system| folder.starts_with(system))
    });
    found.sort();
    found.dedup_by(|inner, outer| inner.starts_with(outer));
    found
}

fn of_folder(folder: &Path, home: Option<&Path>) -> Vec<PathBuf> {
    let known = home
        .and_then(|home| Some((home, IN_HOME.iter().find(|(top, _)| folder.starts_with(home.join(top)))?.1)));
    let above = folder.parent().unwrap_or(folder);
    let is_an_environment = above.ends_with("node_modules")
        || ["pyvenv.cfg", "conda-meta"].iter().any(|sign| above.join(sign).exists());
    match known {
        Some((home, parts)) => parts.iter().map(|part| home.join(part)).collect(),
        None if is_an_environment => vec![above.to_owned()],
        None if folder.ends_with("bin") => {
            ["bin", "lib", "lib64", "libexec", "include"].map(|part| above.join(part)).into()
        }
        None => vec![folder.to_owned()],
    }
}
