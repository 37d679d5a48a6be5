//! The paths and URLs among a command's arguments.

use super::call::{Invocation, MatchedForm};
use super::{REMOTE_HOME, Walker};
use crate::options::Piece;
use crate::pattern::listed;
use crate::tables::words::{FILE_EXTENSIONS, STREAMS, TEXT_OPTIONS, URL_SCHEMES, USUAL_VARIABLES};
use crate::tables::{Address, Names, Operands};
use crate::value::Value;
use crate::{PathArgument, UNKNOWN, World};

pub(super) fn is_url(text: &str) -> bool {
    let scheme = text.split_once("://").and_then(|(scheme, _)| scheme.rsplit('+').next());
    scheme.is_some_and(|scheme| listed(URL_SCHEMES, scheme, true))
}

pub(super) fn is_standard_input(text: &str) -> bool {
    matches!(text, "-" | "/dev/stdin" | "/dev/fd/0" | "/proc/self/fd/0")
}

/// Whether Bash would open a network connection for this path.
pub(super) fn is_socket(text: &str) -> bool {
    text.starts_with("/dev/tcp/") || text.starts_with("/dev/udp/")
}

/// Whether this is `/dev/null`, a descriptor or a similar stream, rather than a file.
pub(super) fn is_stream(text: &str) -> bool {
    STREAMS.contains(&text)
        || text.starts_with("/dev/fd/")
        || text.starts_with("/proc/self/fd/")
        || is_socket(text)
}

/// The parts of `host:path`.
pub(super) fn split_host(text: &str) -> Option<(&str, &str)> {
    text.split_once(':')
        .filter(|(host, path)| host.len() > 1 && !host.contains('/') && !path.starts_with("//"))
}

fn is_clearly_local(text: &str) -> bool {
    let mut names = text.split(['/', '\\']);
    let first = names.next().unwrap_or_default();
    let is_hidden = |name: &str| {
        name == ".." || name.strip_prefix('.').is_some_and(|rest| rest.starts_with(char::is_alphabetic))
    };
    let extension = text.rsplit_once('.').map_or("", |(_, extension)| extension);
    first == "."
        || first.starts_with(['~', '%'])
        || first.starts_with("$HOME")
        || matches!(first.as_bytes(), [drive, b':'] if drive.is_ascii_alphabetic())
        || !text.contains([':', '@'])
            && (is_hidden(first) || names.any(is_hidden) || listed(FILE_EXTENSIONS, extension, true))
}

fn looks_like_path(text: &str) -> bool {
    let is_prose =
        text.contains(char::is_whitespace) && text.get(1..3).is_none_or(|drive| !drive.starts_with(':'));
    !is_prose && !text.contains(['|', '^', '(', '{']) && (text.starts_with('/') || is_clearly_local(text))
}

/// Returns the file in `@file`, `name=@file` or `file://file`, which make an option read its value from a file.
pub(super) fn attached_file(text: &str) -> Option<&str> {
    let after_name = text.split_once('=').map_or(text, |(_, value)| value);
    let file = ["@", "file://", "fileb://"]
        .iter()
        .find_map(|mark| text.strip_prefix(mark).or(after_name.strip_prefix(mark)))?;
    file.split(';').next().filter(|file| !file.contains(char::is_whitespace))
}

impl Walker<'_> {
    /// Resolves a path against the current working directory.
    pub(super) fn locate(&mut self, file: &Value) -> PathArgument {
        let world = &self.scope.world;
        self.budget.spend(world.cwd.as_str().len() / 4);
        let usual =
            file.text.strip_prefix('%').and_then(|rest| rest.split_once('%')).and_then(|(name, rest)| {
                USUAL_VARIABLES
                    .iter()
                    .find(|(usual, _)| usual.eq_ignore_ascii_case(name))
                    .map(|(_, text)| [text, rest].concat())
            });
        let path = match usual {
            Some(text) => world.resolve(&text),
            // The unknown prefix may be absolute, so do not place the path under the working directory.
            None if file.text.starts_with(UNKNOWN) => world.resolve(&format!("/{}", file.text)),
            None if file.verbatim => world.cwd.join(&file.text),
            None => world.resolve(&file.text),
        };
        PathArgument { path, remote: self.scope.remote }
    }

    /// As [`Self::locate`], for a path that may be written `host:path`.
    pub(super) fn locate_anywhere(&mut self, file: &Value) -> PathArgument {
        match split_host(&file.text) {
            Some((_, path)) => {
                PathArgument { path: World::new(REMOTE_HOME, REMOTE_HOME).resolve(path), remote: true }
            }
            None => self.locate(file),
        }
    }

    pub(super) fn note_path(&mut self, file: &Value) {
        if is_url(&file.text) {
            self.found.urls.push(file.text.clone());
        } else if is_socket(&file.text) {
            self.note_address(file.text.split('/').nth(3).unwrap_or_default(), Address::Host);
        } else if !file.text.is_empty() && !is_stream(&file.text) && !file.text.contains("://") {
            let place = self.locate(file);
            self.opened.push(self.found.paths.len());
            self.found.paths.push(place);
        }
    }

    pub(super) fn note_if_path(&mut self, word: &Value) {
        if looks_like_path(&word.text) {
            self.note_path(word);
        }
    }

    /// Notes the paths and URLs among a command's own arguments.
    pub(super) fn note_places(&mut self, call: &mut Invocation<'_>) {
        self.note_hosts_in_options(&call.arguments);
        call.code.sort_unstable();
        let arguments = &call.arguments;
        let (program, is_data) =
            (arguments.program, |piece: &Piece<'_>| call.code.binary_search(&piece.at).is_err());
        for option in &arguments.options {
            let Some(value) = option.value.filter(is_data) else { continue };
            let is_among = |names| listed(names, option.name, program.style.ignores_case());
            if is_among(program.files) {
                self.note_path(&value.to_value());
            } else if is_among(program.links) {
                self.note_url(value.text);
            } else if let Some(file) = attached_file(value.text).filter(|file| {
                !is_among(TEXT_OPTIONS)
                    && (matches!(program.operands, Operands::Urls) || looks_like_path(file))
            }) {
                self.note_path(&value.whole.with_text(file));
            } else if !is_among(program.values) && !is_among(TEXT_OPTIONS) {
                self.note_guess(value, program.operands);
            }
        }
        let skipped =
            matches!(program.operands, Operands::PathsAfterFirst(instead) if !arguments.has(instead));
        for &operand in
            arguments.operands.iter().skip(usize::from(skipped)).filter(|operand| is_data(operand))
        {
            let before = operand.at.checked_sub(1).map_or("", |at| arguments.all[at].text.as_str());
            match program.operands {
                Operands::Paths | Operands::PathsAfterFirst(_) => self.note_path(operand.whole),
                Operands::Transfers if split_host(operand.text).is_some() => {
                    let place = self.locate_anywhere(operand.whole);
                    self.found.paths.push(place);
                }
                Operands::Transfers => self.note_path(operand.whole),
                // The only operand is the URL, even if it is one plain word.
                Operands::Urls
                    if arguments.operands.len() == 1
                        && operand.text.starts_with(char::is_alphabetic)
                        && !operand.text.contains(['/', ':', '.']) =>
                {
                    self.found.urls.push(format!("http://{}", operand.text));
                }
                Operands::Urls => self.note_url(operand.text),
                _ if before.starts_with('-') && listed(TEXT_OPTIONS, before, false) => {}
                kind => self.note_guess(operand, kind),
            }
        }
    }

    /// Records an argument of unknown type as a path, URL or host if it looks like one.
    fn note_guess(&mut self, word: Piece<'_>, kind: Operands) {
        let is_key =
            |key: &str| key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
        let text =
            word.text.split_once('=').filter(|(key, _)| is_key(key)).map_or(word.text, |(_, value)| value);
        if !matches!(kind, Operands::Text) {
            self.note_if_remote_path(text);
        }
        let repository = text.strip_prefix("git@").and_then(split_host);
        match (kind, attached_file(text).filter(|file| looks_like_path(file))) {
            (Operands::Text, _) => {}
            (_, Some(file)) => self.note_path(&word.whole.with_text(file)),
            _ if is_url(text) && !text.contains(char::is_whitespace) => self.found.urls.push(text.to_owned()),
            _ if repository.is_some() => {
                self.found.urls.extend(repository.map(|(host, path)| format!("ssh://git@{host}/{path}")));
            }
            (Operands::Resources, _) if !is_clearly_local(text) => {}
            _ => self.note_if_path(&Piece { text, ..word }.to_value()),
        }
    }

    /// Notes a word that a program takes as a URL, even with no scheme.
    fn note_url(&mut self, text: &str) {
        let authority = text.split(['/', '?', '#']).next().unwrap_or_default();
        let host = authority.rsplit('@').next().unwrap_or_default();
        let (name, port) = host.rsplit_once(':').unwrap_or((host, ""));
        let has_port = !port.is_empty() && port.bytes().all(|byte| byte.is_ascii_digit());
        let is_host = has_port
            || host.starts_with('[')
            || !host.contains([':', '=', ' '])
                && (name.contains('.')
                    || name.starts_with(|first: char| first.is_ascii_digit())
                    || name == "localhost"
                    || text.contains('/'));
        if let Some(path) = text.strip_prefix("file://") {
            self.note_path(&Value::new(path));
        }
        if text.starts_with(UNKNOWN)
            || text.starts_with("file:")
            || authority.ends_with(':') && text.contains("://")
        {
            self.found.urls.push(text.to_owned());
        } else if is_host && !host.is_empty() {
            let implied = if text.starts_with(':') { "localhost" } else { "" };
            self.found.urls.push(format!("http://{implied}{text}"));
        } else if let Some(file) = attached_file(text) {
            self.note_path(&Value::new(file));
        }
    }

    pub(super) fn change_folder(&mut self, call: &Invocation<'_>, form: MatchedForm<'_>) {
        let folder = match form.operands.first() {
            Some(folder) if folder.text != "-" => folder.to_value(),
            None if call.name == "cd" => Value::new("~"),
            _ => {
                (self.scope.world.cwd, self.scope.folder.if_cd_failed) = (self.start.cwd.clone(), None);
                return;
            }
        };
        let place = self.locate(&folder);
        self.note_change_of_folder(&place);
        self.scope.world.cwd = place.path.clone();
        self.found.paths.push(place);
    }

    pub(super) fn work_in(&mut self, call: &Invocation<'_>, options: Names) {
        for folder in call.arguments.values(options) {
            let place = self.locate(&folder.to_value());
            self.scope.world.cwd = place.path.clone();
            self.found.paths.push(place);
        }
    }

    pub(super) fn mount(&mut self, call: &Invocation<'_>, options: Names) {
        for mount in call.arguments.values(options) {
            let named = mount
                .text
                .split(',')
                .find_map(|field| field.strip_prefix("source=").or(field.strip_prefix("src=")));
            if let Some(source) = named.or(mount.text.split_once(":/").map(|(source, _)| source)) {
                self.note_if_path(&mount.whole.with_text(source));
            }
        }
    }
}
