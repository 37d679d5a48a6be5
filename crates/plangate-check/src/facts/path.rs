//! What kind of place a path leads to.

use plangate_shell::ResolvedPath;

use super::tables::{CREDENTIAL_STORES, ENV_TEMPLATES, PUBLIC_ENDINGS};

/// The part of `path` that makes it a place where credentials are kept.
pub(crate) fn credential_store(path: &ResolvedPath) -> Option<&'static str> {
    static STORES: std::sync::LazyLock<Vec<(&str, &str)>> = std::sync::LazyLock::new(|| {
        CREDENTIAL_STORES
            .split_ascii_whitespace()
            .map(|store| (store.split('/').next().unwrap_or(store), store))
            .collect()
    });
    let mut rest = path.components();
    loop {
        let from_here = rest.clone();
        let Some(name) = rest.next() else { break };
        let starts_here = |store: &str| {
            let mut own = from_here.clone();
            store.split('/').all(|wanted| own.next().is_some_and(|name| name.eq_ignore_ascii_case(wanted)))
        };
        if let Some((_, store)) =
            STORES.iter().find(|(first, store)| first.len() == name.len() && starts_here(store))
        {
            return Some(store);
        }
    }
    path.components().next_back().is_some_and(is_env_file).then_some(".env")
}

/// Whether reading the file at `path` gives a secret.
pub(crate) fn holds_credentials(path: &ResolvedPath) -> bool {
    let text = path.as_str();
    let is_key = [
        ".key",
        ".p12",
        ".pfx",
        "key.pem",
        "credentials.json",
        "secrets.json",
        "secrets.yaml",
        "secrets.yml",
    ];
    let is_environment = text.starts_with("/proc/") && text.ends_with("/environ");
    (credential_store(path).is_some() || is_environment || is_key.iter().any(|ending| text.ends_with(ending)))
        && !PUBLIC_ENDINGS.iter().any(|ending| text.ends_with(ending))
}

fn is_env_file(name: &str) -> bool {
    let is_named =
        name == ".env" || name.starts_with(".env.") || name.starts_with(".env*") || name.ends_with(".env");
    is_named && !name.split('.').any(|part| ENV_TEMPLATES.contains(&part))
}
