//! The tools that need no declaration.

use serde_json::Value;

use crate::{fs, http};

#[derive(Clone, Copy)]
pub(crate) enum Builtin {
    Fs(fs::Tool),
    Shell,
    Http,
}

impl Builtin {
    pub(crate) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "fs.read" => Self::Fs(fs::Tool::Read),
            "fs.list" => Self::Fs(fs::Tool::List),
            "fs.write" => Self::Fs(fs::Tool::Write),
            "fs.move" => Self::Fs(fs::Tool::Move),
            "fs.delete" => Self::Fs(fs::Tool::Delete),
            "shell.run" => Self::Shell,
            "http.request" => Self::Http,
            _ => return None,
        })
    }
}

/// Whether this is a call to a built-in tool that does no more when made twice than when made once.
pub fn is_safe_to_repeat(tool: &str, parameters: &Value) -> bool {
    match Builtin::named(tool) {
        Some(Builtin::Fs(tool)) => matches!(tool, fs::Tool::Read | fs::Tool::List | fs::Tool::Write),
        Some(Builtin::Http) => {
            parameters.is_object() && http::method(parameters).is_ok_and(|method| http::only_reads(&method))
        }
        Some(Builtin::Shell) | None => false,
    }
}
