//! The differences between hosts, the coding agents that call the hook.

use std::path::{Path, PathBuf};

use plangate::hook::Permission;
use serde_json::{Value, json};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Host {
    Claude,
    Codex,
    Gemini,
}

impl Host {
    pub const ALL: [Self; 3] = [Self::Claude, Self::Codex, Self::Gemini];

    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
        }
    }

    pub fn event_before(self) -> &'static str {
        if self == Self::Gemini { "BeforeTool" } else { "PreToolUse" }
    }

    pub fn events_after(self) -> &'static [&'static str] {
        match self {
            Self::Claude => &["PostToolUse", "PostToolUseFailure"],
            Self::Codex => &["PostToolUse"],
            Self::Gemini => &["AfterTool"],
        }
    }

    pub fn can_ask(self) -> fn() -> bool {
        match self {
            Self::Claude => || true,
            Self::Codex => || false,
            Self::Gemini => super::gemini::can_ask,
        }
    }

    /// The folder in which the host was started, if it may run its hooks from another one.
    pub fn project_folder(self) -> Option<PathBuf> {
        folder_in("CLAUDE_PROJECT_DIR").filter(|_| self == Self::Claude)
    }

    /// The folder of the user's own settings.
    pub fn home(self) -> PathBuf {
        let usual = |home: Option<PathBuf>| {
            home.or_else(std::env::home_dir).unwrap_or_default().join(format!(".{}", self.name()))
        };
        match self {
            Self::Claude => folder_in("CLAUDE_CONFIG_DIR").unwrap_or_else(|| usual(None)),
            Self::Codex => folder_in("CODEX_HOME").unwrap_or_else(|| usual(None)),
            Self::Gemini => usual(folder_in("GEMINI_CLI_HOME")),
        }
    }

    /// The settings file for `project`'s hooks, or for the user's if `project` is `None`.
    ///
    /// Codex always gets the user's file, because it reads a project's hooks only after the user has trusted everything
    /// that the project could configure.
    pub fn settings(self, project: Option<&Path>) -> PathBuf {
        match (self, project) {
            (Self::Codex, _) => self.home().join("hooks.json"),
            (_, Some(project)) => project.join(format!(".{}", self.name())).join("settings.json"),
            (_, None) => self.home().join("settings.json"),
        }
    }

    /// The folders where the host keeps its own plans and notes.
    pub fn own_folders(self, transcript: Option<&Path>) -> Vec<String> {
        let folders = match self {
            Self::Claude => {
                [Some(self.home().join("plans")), transcript.map(|file| file.with_file_name("memory"))]
            }
            Self::Codex => [None, None],
            Self::Gemini => [folder_in("GEMINI_PLANS_DIR"), None],
        };
        folders.into_iter().flatten().map(|folder| folder.to_string_lossy().into_owned()).collect()
    }

    /// Builds the hook's JSON reply. A passing call gets `{}`, since `allow` would skip the host's own prompts.
    pub fn answer(self, decision: &Permission, reason: &str) -> Value {
        let word = match decision {
            Permission::Pass => return json!({}),
            Permission::Ask => "ask",
            Permission::Hold(_) | Permission::Deny => "deny",
        };
        match self {
            // Gemini's prompt shows only `systemMessage`, not `reason`.
            Self::Gemini if word == "ask" => {
                json!({"decision": word, "reason": reason, "systemMessage": reason})
            }
            Self::Gemini => json!({"decision": word, "reason": reason}),
            Self::Claude | Self::Codex => json!({"hookSpecificOutput": {
                "hookEventName": "PreToolUse",
                "permissionDecision": word,
                "permissionDecisionReason": reason,
            }}),
        }
    }
}

pub(super) fn folder_in(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}
