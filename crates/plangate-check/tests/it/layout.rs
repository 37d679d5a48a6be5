//! The parts of the crate stand in the order that data flows, and each uses only those before it.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

const PARTS: [&str; 9] = ["base", "read", "policy", "facts", "memory", "rules", "report", "check", "render"];

fn sources(path: PathBuf) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| sources(entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(path.extension().is_some_and(|ending| ending == "rs").then_some(path)),
    }
}

/// A file without its comments, which may link to anything.
fn code(path: &Path) -> String {
    let text = fs::read_to_string(path).unwrap();
    text.lines().filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n")
}

#[test]
fn each_part_uses_only_those_before_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let rank = |part: &str| PARTS.iter().position(|known| *known == part);
    let (lib, word) = (code(&root.join("lib.rs")), Regex::new(r"\w+").unwrap());

    // A name that the crate offers at its root counts as one of the part that it comes from.
    let mut ranks: HashMap<&str, usize> = PARTS.into_iter().zip(0..).collect();
    for export in Regex::new(r"pub use (\w+)::(?:\w+::)*([^;]+);").unwrap().captures_iter(&lib) {
        for name in word.find_iter(export.get(2).unwrap().as_str()) {
            ranks.insert(name.as_str(), rank(&export[1]).unwrap_or_default());
        }
    }

    let (path_from_root, mut uses) = (Regex::new(r"crate::(?:(\w+)|\{([^;]*)\};)").unwrap(), 0);
    for path in sources(root.clone()).into_iter().filter(|path| *path != root.join("lib.rs")) {
        let top = Path::new(path.strip_prefix(&root).unwrap().iter().next().unwrap()).file_stem().unwrap();
        let own = rank(top.to_str().unwrap()).unwrap_or_else(|| panic!("{} is in no part", path.display()));
        for found in path_from_root.captures_iter(&code(&path)) {
            let names = found.get(1).or(found.get(2)).unwrap().as_str().split(',');
            for name in names.filter_map(|name| word.find(name)).map(|name| name.as_str()) {
                let used = *ranks.get(name).unwrap_or_else(|| panic!("`{name}` is in no part"));
                assert!(used <= own, "{} uses `{name}` of the later part `{}`", path.display(), PARTS[used]);
                uses += 1;
            }
        }
    }
    assert!(uses > 100);
}
