//! Paths resolved as text, without touching a disk.

use std::fmt;

use crate::UNKNOWN;

const HOME_SPELLINGS: [&str; 5] = ["~", "$HOME", "${HOME}", "%USERPROFILE%", "$env:USERPROFILE"];

/// The directories against which relative paths and `~` are resolved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct World {
    /// The working directory.
    pub cwd: ResolvedPath,
    /// The user's home folder.
    pub home: ResolvedPath,
}

/// An absolute path with `/` between its components, and no `.` or `..` among them.
///
/// A Windows path starts with its drive (`C:/Users`) and compares without regard to letter case.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ResolvedPath(String);

impl World {
    /// A world from two absolute paths.
    pub fn new(cwd: &str, home: &str) -> Self {
        let root = ResolvedPath(String::new());
        let is_windows = has_drive(cwd) || cwd.starts_with('\\');
        let folder = |path| if is_windows { root.join(path) } else { root.join_unix(path) };
        Self { cwd: folder(cwd), home: folder(home) }
    }

    /// Resolves `path`, expanding `~` and `$HOME` to the home folder.
    pub fn resolve(&self, path: &str) -> ResolvedPath {
        let below_home = HOME_SPELLINGS
            .iter()
            .filter_map(|home| path.strip_prefix(home))
            .find(|rest| rest.is_empty() || rest.starts_with(is_separator));
        if let Some(rest) = below_home {
            return self.home.join(rest.trim_start_matches(is_separator));
        }
        match path.strip_prefix('~') {
            Some(rest) if rest.split('/').next() == Some("root") => self.cwd.join(&format!("/{rest}")),
            Some(rest) if rest.starts_with(char::is_alphabetic) => self.cwd.join(&format!("/home/{rest}")),
            _ => self.cwd.join(path),
        }
    }

    /// Resolves `path` as this operating system would, for tools that open it directly, such as plangate's file tools.
    ///
    /// Unlike [`Self::resolve`], it does not guess: on Unix `\` and `C:` are ordinary names, and so is `~name`.
    pub fn resolve_file(&self, path: &str) -> ResolvedPath {
        let (folder, rest) = self.below_home(path).map_or((&self.cwd, path), |rest| (&self.home, rest));
        if self.is_windows() { folder.join(rest) } else { folder.join_unix(rest) }
    }

    /// Returns the part of `path` after a prefix that [`Self::resolve_file`] expands to the home folder, if it has one.
    pub fn below_home<'a>(&self, path: &'a str) -> Option<&'a str> {
        let is_separator = |character| character == '/' || character == '\\' && self.is_windows();
        let (first, rest) = path.split_once(is_separator).unwrap_or((path, ""));
        let is_home =
            HOME_SPELLINGS.contains(&first) && (self.is_windows() || !first.contains("USERPROFILE"));
        is_home.then(|| rest.trim_start_matches(is_separator))
    }

    fn is_windows(&self) -> bool {
        cfg!(windows) || self.cwd.is_windows()
    }
}

impl ResolvedPath {
    /// Resolves `path` relative to this folder.
    pub fn join(&self, path: &str) -> Self {
        let path = path.strip_prefix(r"\\?\").unwrap_or(path);
        let (text, rest) = if has_drive(path) {
            (path[..2].to_ascii_uppercase(), &path[2..])
        } else if path.starts_with(is_separator) {
            (String::new(), path)
        } else {
            (self.0.clone(), path)
        };
        Self(text).followed_by(rest.split(is_separator))
    }

    /// Like `join`, but only `/` is a separator.
    fn join_unix(&self, path: &str) -> Self {
        let start = if path.starts_with('/') { Self(String::new()) } else { self.clone() };
        start.followed_by(path.split('/'))
    }

    fn followed_by<'a>(self, components: impl Iterator<Item = &'a str>) -> Self {
        let Self(mut text) = self;
        for component in components {
            match component {
                "" | "." => {}
                ".." => text.truncate(text.rfind('/').unwrap_or(text.len())),
                name => {
                    text.push('/');
                    text.push_str(name);
                }
            }
        }
        Self(text)
    }

    /// The names from the root down; a drive is the first of them.
    pub fn components(&self) -> impl DoubleEndedIterator<Item = &str> + Clone {
        // A char array avoids setting up a search, so it is faster than a char pattern on short names.
        self.0.split(['/']).filter(|name| !name.is_empty())
    }

    /// Whether this is `folder` or lies below it, by whole components.
    pub fn is_within(&self, folder: &Self) -> bool {
        let mut own = self.components();
        folder.components().all(|wanted| {
            own.next()
                .is_some_and(|name| name == wanted || self.is_windows() && name.eq_ignore_ascii_case(wanted))
        })
    }

    /// Whether the path starts with a drive letter.
    pub fn is_windows(&self) -> bool {
        has_drive(&self.0)
    }

    /// Whether the path contains no `UNKNOWN` placeholder.
    pub fn is_known(&self) -> bool {
        !self.0.contains(UNKNOWN)
    }

    /// The path as text.
    pub fn as_str(&self) -> &str {
        if self.0.is_empty() { "/" } else { &self.0 }
    }
}

impl fmt::Display for ResolvedPath {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.as_str())
    }
}

fn is_separator(character: char) -> bool {
    character == '/' || character == '\\'
}

fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [letter, b':'] | [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resolves_dots_homes_and_drives() {
        let world = World::new("/srv/app", "/home/dev");
        for (written, resolved) in [
            ("a/./b/../c", "/srv/app/a/c"),
            ("../../../../etc//passwd", "/etc/passwd"),
            ("~", "/home/dev"),
            ("${HOME}/.ssh/", "/home/dev/.ssh"),
            ("$HOMEWORK/x", "/srv/app/$HOMEWORK/x"),
            ("~root/x", "/root/x"),
            (r"c:\Windows\..\..\Temp", "C:/Temp"),
            ("/..", "/"),
        ] {
            assert_eq!(world.resolve(written).as_str(), resolved, "{written}");
        }
    }

    #[test]
    fn a_file_is_named_as_its_own_system_names_it() {
        let (unix, windows) = (World::new(r"/srv/a\pp", "/home/dev"), World::new(r"C:\app", r"C:\Users\dev"));
        for (written, on_unix, on_windows) in [
            (r"t/a\b", r"/srv/a\pp/t/a\b", "C:/app/t/a/b"),
            (r"..\x", r"/srv/a\pp/..\x", "C:/x"),
            ("D:/x", r"/srv/a\pp/D:/x", "D:/x"),
            (r"~\x", r"/srv/a\pp/~\x", "C:/Users/dev/x"),
            ("~draft", r"/srv/a\pp/~draft", "C:/app/~draft"),
            ("$HOME//x", "/home/dev/x", "C:/Users/dev/x"),
            ("%USERPROFILE%", r"/srv/a\pp/%USERPROFILE%", "C:/Users/dev"),
        ] {
            assert_eq!(windows.resolve_file(written).as_str(), on_windows);
            assert!(cfg!(windows) || unix.resolve_file(written).as_str() == on_unix, "{written}");
        }
    }

    #[test]
    fn containment_goes_by_whole_components() {
        let world = World::new("/", "/root");
        let within = |path, folder| world.resolve(path).is_within(&world.resolve(folder));
        assert!(
            within("/etc/hosts", "/etc") && within("/etc", "/") && within(r"c:\WINDOWS\x", r"C:\Windows")
        );
        assert!(!within("/etcetera", "/etc") && !within("/ETC", "/etc") && !within("/", "/etc"));
    }
}
