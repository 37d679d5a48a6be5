//! Classifies paths, chiefly by whether they lead to credentials.

use std::sync::LazyLock;

use plangate_shell::ResolvedPath;

use crate::base::tables::{
    CREDENTIAL_STORES, ENV_TEMPLATES, HOOK_SETTINGS, PATH_STARTS, PUBLIC_ENDINGS, SECRET_ENDINGS, TOP_FOLDERS,
};
use crate::base::text::glob_matches;

/// `CREDENTIAL_STORES` as (first component, full path) pairs, indexed by the lowercased first byte.
static STORES: LazyLock<Vec<Vec<(&str, &str)>>> = LazyLock::new(|| {
    let mut table = vec![Vec::new(); 256];
    for store in CREDENTIAL_STORES.split_ascii_whitespace() {
        table[first_byte(store)].push((store.split('/').next().unwrap_or(store), store));
    }
    table
});

/// Returns the credential store, such as `.ssh` or `.env`, that `path` is or lies in.
pub(crate) fn credential_store(path: &ResolvedPath) -> Option<&'static str> {
    let mut rest = path.components();
    loop {
        let from_here = rest.clone();
        let Some(name) = rest.next() else { break };
        let starts_here = |store: &str| {
            let mut own = from_here.clone();
            store.split('/').all(|wanted| own.next().is_some_and(|name| name.eq_ignore_ascii_case(wanted)))
        };
        if let Some((_, store)) = STORES[first_byte(name)]
            .iter()
            .find(|(first, store)| first.len() == name.len() && starts_here(store))
        {
            return Some(store);
        }
    }
    path.components().next_back().is_some_and(is_env_file).then_some(".env")
}

/// Whether the file at `path` contains a secret, judging by the path alone.
pub fn holds_credentials(path: &ResolvedPath) -> bool {
    let text = path.as_str();
    let ends_with_any = |endings: &[&str]| endings.iter().any(|ending| text.ends_with(ending));
    let is_environment = text.starts_with("/proc/") && text.ends_with("/environ");
    (credential_store(path).is_some() || is_environment || ends_with_any(SECRET_ENDINGS))
        && !ends_with_any(PUBLIC_ENDINGS)
}

/// Whether `path` is a credential store itself, rather than a file inside one or a `.env` file.
pub(crate) fn is_credential_folder(path: &ResolvedPath) -> bool {
    credential_store(path).is_some_and(|store| store != ".env" && path.as_str().ends_with(store))
}

/// Whether `text` can only be a file's path, whatever parameter holds it.
pub(super) fn looks_like_path(text: &str) -> bool {
    let first_word = text.split(' ').next().unwrap_or_default();
    let is_one_word = first_word.len() == text.len();
    match text.as_bytes() {
        [drive, b':', b'\\' | b'/', ..] => drive.is_ascii_alphabetic(),
        [b'/', ..] => {
            let (top, below) = first_word[1..].split_once(['/', ':']).unwrap_or((&first_word[1..], ""));
            TOP_FOLDERS.contains(&top) && (is_one_word || !below.is_empty())
        }
        b".." => true,
        [b'.', ..] if is_one_word && starts_in_a_store(text) => true,
        _ => is_one_word && PATH_STARTS.iter().any(|start| text.starts_with(start)),
    }
}

fn first_byte(name: &str) -> usize {
    name.as_bytes()[0].to_ascii_lowercase().into()
}

fn starts_in_a_store(text: &str) -> bool {
    let is_in = |store| text.strip_prefix(store).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
    is_env_file(text) || CREDENTIAL_STORES.split_ascii_whitespace().any(is_in)
}

fn is_env_file(name: &str) -> bool {
    let is_named =
        name == ".env" || name.starts_with(".env.") || name.starts_with(".env*") || name.ends_with(".env");
    is_named && !name.split('.').any(|part| ENV_TEMPLATES.contains(&part))
}

/// Whether `path` is a coding agent's settings file or folder, which decides whether the hook is called.
pub fn is_hook_settings(path: &str) -> bool {
    HOOK_SETTINGS.iter().any(|file| glob_matches(file, path))
}
