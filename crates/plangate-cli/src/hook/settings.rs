//! Reads and edits a host's settings file. Edits preserve the rest of the file, including comments.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstRootNode};
use plangate::files;
use serde_json::Value;

/// The shortest acceptable hook timeout, in seconds. One hook process may wait up to 20 seconds for another.
const SHORTEST_TIMEOUT: f64 = 30.0;

pub(super) struct HostSettingsFile {
    pub path: PathBuf,
    root: CstRootNode,
    as_read: String,
}

/// A `plangate hook` entry in a settings file.
pub(super) struct HookEntry {
    pub command: String,
    /// Whether the host calls it for every tool, and waits for it.
    pub is_sound: bool,
}

impl HostSettingsFile {
    /// Parses the file. A missing file reads as empty.
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let as_read = if path.exists() { files::read_source(path)?.text } else { String::new() };
        let options = ParseOptions {
            allow_loose_object_property_names: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            ..ParseOptions::default()
        };
        let root = CstRootNode::parse(&as_read, &options)
            .with_context(|| format!("{} is not valid JSON", path.display()))?;
        Ok(Self { path: path.to_owned(), root, as_read })
    }

    pub fn value(&self) -> Value {
        self.root.to_serde_value().unwrap_or_default()
    }

    /// Our hooks for this event.
    pub fn entries(&self, event: &str) -> Vec<HookEntry> {
        let (settings, mut entries) = (self.value(), Vec::new());
        for group in settings["hooks"][event].as_array().into_iter().flatten() {
            let takes_all = ["", "*", ".*"].contains(&group["matcher"].as_str().unwrap_or_default());
            for hook in group["hooks"].as_array().into_iter().flatten() {
                let is_plain = hook["type"] == "command" && hook["async"] != true && hook["if"].is_null();
                let is_sound = takes_all
                    && is_plain
                    && hook["timeout"].as_f64().is_none_or(|time| time >= SHORTEST_TIMEOUT);
                let command = hook["command"].as_str().filter(|command| is_ours(command));
                entries.extend(command.map(|command| HookEntry { command: command.to_owned(), is_sound }));
            }
        }
        entries
    }

    /// Adds a hook for every tool. `timeout` is in the host's own unit.
    pub fn add(&self, event: &str, command: &str, timeout: u32) -> anyhow::Result<()> {
        let hooks =
            self.root.object_value_or_create().and_then(|settings| settings.object_value_or_create("hooks"));
        let groups = hooks.and_then(|hooks| hooks.array_value_or_create(event));
        let groups =
            groups.ok_or_else(|| anyhow!("in {}, `hooks.{event}` is not a list", self.path.display()))?;
        let hook = jsonc_parser::json!({"type": "command", "command": command, "timeout": timeout});
        groups.append(CstInputValue::Object(vec![("hooks".to_owned(), CstInputValue::Array(vec![hook]))]));
        Ok(())
    }

    /// Removes our hooks for `event`, and any group or key that this leaves empty.
    pub fn remove(&self, event: &str) {
        let Some(settings) = self.root.object_value().filter(|_| !self.entries(event).is_empty()) else {
            return;
        };
        let Some((hooks, groups)) =
            settings.object_value("hooks").and_then(|hooks| Some((hooks.clone(), hooks.array_value(event)?)))
        else {
            return;
        };
        for group in groups.elements() {
            let all =
                group.as_object().and_then(|group| group.array_value("hooks")).map(|list| list.elements());
            let is_our_hook = |hook: &CstNode| {
                hook.to_serde_value().is_some_and(|hook| hook["command"].as_str().is_some_and(is_ours))
            };
            let (ours, others): (Vec<_>, Vec<_>) = all.into_iter().flatten().partition(is_our_hook);
            if others.is_empty() && !ours.is_empty() {
                group.remove()
            } else {
                ours.into_iter().for_each(CstNode::remove)
            }
        }
        hooks
            .get(event)
            .filter(|_| groups.elements().is_empty())
            .into_iter()
            .for_each(|empty| empty.remove());
        settings
            .get("hooks")
            .filter(|_| hooks.properties().is_empty())
            .into_iter()
            .for_each(|empty| empty.remove());
    }

    /// Writes the file atomically, if it has changed.
    pub fn save(&self) -> anyhow::Result<()> {
        let (text, path) =
            (self.root.to_string(), self.path.canonicalize().unwrap_or_else(|_| self.path.clone()));
        if text == self.as_read {
            return Ok(());
        }
        let write = || {
            let folder = path.parent().unwrap_or(Path::new("."));
            fs::create_dir_all(folder)?;
            let mut draft = tempfile::Builder::new().make_in(folder, |name| fs::File::create_new(name))?;
            path.metadata().map_or(Ok(()), |old| draft.as_file().set_permissions(old.permissions()))?;
            draft.write_all(text.as_bytes())?;
            draft.as_file().sync_all()?;
            draft.persist(&path).map(drop).map_err(|failure| failure.error)
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }
}

/// Whether `command` runs `plangate hook` and nothing else, apart from a trailing `exit`.
pub(super) fn is_ours(command: &str) -> bool {
    options_in(command).is_some()
}

/// Returns the options of a `plangate hook` command as written, or `None` for any other command.
pub(super) fn options_in(command: &str) -> Option<&str> {
    let (program, rest) = command.trim().split_once(" hook ")?;
    let quoted = ['\'', '"'].into_iter().find_map(|quote| program.strip_prefix(quote)?.strip_suffix(quote));
    let path = quoted.or(Some(program).filter(|program| !program.contains(' ')))?;
    let (options, ending) = rest.split_at(rest.find([';', '|', '&']).unwrap_or(rest.len()));
    let only_exits = ending.is_empty() || ending.trim_start_matches([';', '|', ' ']).starts_with("exit ");
    (Path::new(path).file_stem()? == "plangate" && options.contains("--agent") && only_exits)
        .then_some(options.trim())
}
