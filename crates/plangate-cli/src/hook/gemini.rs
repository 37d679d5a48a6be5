//! Detects whether Gemini CLI can prompt its user. In headless mode it hangs forever when a hook answers `ask`, and it
//! does not tell the hook which mode it is in.

use std::path::Path;
use std::process::Command;

/// How many processes up the tree to search for Gemini, since shells may sit between it and the hook.
const MOST_ANCESTORS: usize = 5;

/// Whether Gemini can prompt its user. False when unsure, because holding a call for approval cannot hang Gemini.
pub(super) fn can_ask() -> bool {
    let is_its_hook = std::env::var_os("GEMINI_SESSION_ID").is_some();
    let is_in_ci =
        ["CI", "GITHUB_ACTIONS"].iter().any(|name| std::env::var(name).is_ok_and(|value| value == "true"));
    !is_its_hook || !is_in_ci && is_interactive() == Some(true)
}

fn is_interactive() -> Option<bool> {
    let mut id = std::process::id().to_string();
    for _ in 0..MOST_ANCESTORS {
        let listed =
            Command::new("ps").args(["-ww", "-o", "ppid=,tty=,args=", "-p", &id]).output().ok()?.stdout;
        let line = String::from_utf8_lossy(&listed);
        let [parent, terminal, arguments @ ..] = &Vec::from_iter(line.split_whitespace())[..] else {
            return None;
        };
        if line.contains("gemini") && !line.contains(" hook ") {
            let has_prompt =
                arguments.iter().any(|word| matches!(word.split('=').next(), Some("-p" | "--prompt")));
            let is_redirected = |stream| {
                let target = Path::new("/proc").join(&id).join(stream).read_link();
                target.is_ok_and(|target| {
                    !target.starts_with("/dev/pts") && !target.to_string_lossy().starts_with("/dev/tty")
                })
            };
            return Some(
                !terminal.starts_with('?') && !has_prompt && !["fd/0", "fd/1"].into_iter().any(is_redirected),
            );
        }
        id = (*parent).to_owned();
    }
    None
}
