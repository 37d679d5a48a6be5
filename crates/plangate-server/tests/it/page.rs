//! The page's files. What they do is tested in a browser, under `tests/serving`.

use std::path::{Path, PathBuf};

use crate::support::*;

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

#[test]
fn every_file_is_in_the_binary_under_a_strict_policy() {
    let (site, root) = (Site::new(), Path::new(env!("CARGO_MANIFEST_DIR")));
    for path in files(&root.join("page")) {
        let name = path.strip_prefix(root).unwrap().to_str().unwrap().replace('\\', "/");
        let answer = site.send(&format!("GET /{name}"), &[], "");
        let policy = answer.header("content-security-policy");
        assert!(
            policy.contains("script-src 'self';") && policy.contains("require-trusted-types-for 'script'")
        );
        assert_eq!(answer.text(200), std::fs::read_to_string(path).unwrap());
    }
    site.send("GET /page/../Cargo.toml", &[], "").refused(401, "unauthorized");
}
