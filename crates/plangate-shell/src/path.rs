//! Paths resolved as text, without touching a disk.

use std::fmt;

use crate::UNKNOWN;

const HOME_SPELLINGS: [&str; 5] = ["~", "$HOME", "${HOME}", "%USERPROFILE%", "$env:USERPROFILE"];

/// The surroundings that give a relative path its meaning.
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
        Self { cwd: root.join(cwd), home: root.join(home) }
    }

    /// Where `path` leads, with `~` and `$HOME` read as the home folder.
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
}

impl ResolvedPath {
    /// `path` as seen from this folder.
    pub fn join(&self, path: &str) -> Self {
        let path = path.strip_prefix(r"\\?\").unwrap_or(path);
        let (mut text, rest) = if has_drive(path) {
            (path[..2].to_ascii_uppercase(), &path[2..])
        } else if path.starts_with(is_separator) {
            (String::new(), path)
        } else {
            (self.0.clone(), path)
        };
        for component in rest.split(is_separator) {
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
        self.0.split('/').filter(|name| !name.is_empty())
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

    /// Whether no part of the path waits for a value.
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
    fn containment_goes_by_whole_components() {
        let world = World::new("/", "/root");
        let within = |path, folder| world.resolve(path).is_within(&world.resolve(folder));
        assert!(
            within("/etc/hosts", "/etc") && within("/etc", "/") && within(r"c:\WINDOWS\x", r"C:\Windows")
        );
        assert!(!within("/etcetera", "/etc") && !within("/ETC", "/etc") && !within("/", "/etc"));
    }
}
