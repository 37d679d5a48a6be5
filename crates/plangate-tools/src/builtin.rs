//! The tools that need no declaration.

use crate::fs;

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
