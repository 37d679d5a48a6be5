//! The hosts that commands name without a URL.

use plangate_shell::{UNKNOWN, analyse_argv};

use crate::{analyse, check, rows, world};

/// Each row is a command, `=>`, and its hosts in alphabetical order.
const TABLE: &str = include_str!("commands/hosts.txt");

#[test]
fn hosts_are_found_however_a_program_spells_them() {
    check(rows(TABLE), |row| {
        let (line, wanted) = row.rsplit_once("=>").unwrap();
        let wrapped = analyse_argv(&["sudo", "timeout", "5", "bash", "-c", line], &world());
        [analyse(line), wrapped].into_iter().find_map(|mut analysis| {
            analysis.hosts.sort();
            let found = analysis.hosts.join(" ").replace(UNKNOWN, "§");
            (found != wanted.trim()).then(|| format!("{line}: {found}"))
        })
    });
}

#[test]
fn an_argv_list_names_hosts_too() {
    assert_eq!(analyse_argv(&["scp", "x", "u@b.example:/y"], &world()).hosts, ["b.example"]);
}
