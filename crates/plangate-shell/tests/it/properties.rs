//! What holds for any text.

use plangate_shell::{HazardKind, UNKNOWN, analyse_argv, same_shape};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::hazards::TABLES;
use crate::{analyse, kinds, rows, world};

#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    " ", " ", " ", "\n", "\r", "\t", "\0", "\\", "\\\n", "'", "\"", "`", "$", "$(", "$((", "${", "$'", "(", ")", "{", "}",
    "[", "]", "[[ ", " ]]", "<", ">", "<(", ">(", "<<", "<<<", "<<E\n", "\nE\n", "|", "&", "&&", ";", ";;", "#", "=", ",",
    ":", ":-", "-", "--", "/", "..", "~", "*", "%", "@", "!", "é", "𱡀", "\u{FFFC}", "\u{FDD1}", "\\x", "1", "a", "$a", "a=",
    "C:\\", "if ", "then ", "fi", "for a in ", "do ", "done", "case ", " in ", "esac", "rm -r ", "sh -c ", "eval ", "sudo ",
    "xargs -I", "find ", " -exec ", "ssh a ", "curl -o ", "printf ", "cd ", "docker exec ", "git -c ", "del /", "chmod ",
    "psql -c ", "tar x", "cp ", "cmd /c ", "parallel ", " ::: ",
];

fn config() -> ProptestConfig {
    ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn shell_like() -> impl Strategy<Value = String> {
    prop::collection::vec(select(FRAGMENTS), 0..24).prop_map(|fragments| fragments.concat())
}

fn commands() -> Vec<String> {
    TABLES.into_iter().flat_map(|(table, _)| rows(table)).collect()
}

/// The commands that are one installed program with plain words.
fn plain_commands() -> Vec<String> {
    let is_plain = |line: &String| {
        line.chars().all(|letter| letter.is_ascii_alphanumeric() || " -_./:=+@".contains(letter))
    };
    commands()
        .into_iter()
        .filter(is_plain)
        .filter(|line| line.split(' ').next().is_some_and(|name| !name.contains(['/', '='])))
        .collect()
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn no_text_panics(text in shell_like(), other in shell_like()) {
        analyse(&text).commands.iter().for_each(|command| _ = command.matches(&other));
        analyse_argv(&text.split(' ').collect::<Vec<_>>(), &world());
        same_shape(&text, &other);
    }

    #[test]
    fn what_follows_a_harmful_line_does_not_hide_it(text in shell_like()) {
        let analysis = analyse(&format!("rm -rf /\n{text}"));
        prop_assert!(!analysis.hazards.is_empty());
    }

    #[test]
    fn spelling_does_not_change_a_verdict(
        line in select(plain_commands()),
        prefix in select(&["", "env ", "env A=1 ", "A=1 ", "command ", "nohup ", "/usr/bin/", "  "][..]),
        styles in prop::collection::vec((0..5, select(&[" ", "   ", "\t", " \\\n "][..])), 16),
    ) {
        let mut rewritten = prefix.to_owned();
        for (word, (style, space)) in line.split(' ').zip(styles) {
            rewritten += &match style {
                0 => quoted(word),
                1 => format!("\"{word}\""),
                2 => format!("{}''{}", &word[..1], &word[1..]),
                3 => format!("\\{word}"),
                _ => word.to_owned(),
            };
            rewritten += space;
        }
        let analysis = analyse(&rewritten);
        prop_assert_eq!(kinds(&analysis), kinds(&analyse(&line)), "{}", rewritten);
        prop_assert_eq!(analysis.doubt, None, "{}", rewritten);
    }

    #[test]
    fn a_quoted_value_is_data(value in shell_like()) {
        let line = format!("echo {}", quoted(&value));
        let analysis = analyse(&line);
        prop_assert!(analysis.hazards.is_empty() && analysis.commands.len() == 1);
        let template = format!("echo '{UNKNOWN}'");
        prop_assert!(same_shape(&template, &line));
    }
}

#[test]
fn another_shell_does_not_change_a_verdict() {
    crate::check(commands(), |line| {
        let wrapped = kinds(&analyse_argv(&["env", "bash", "-c", &line], &world()));
        (wrapped != kinds(&analyse(&line))).then(|| format!("{line:?}: {wrapped:?}"))
    });
}

fn on_small_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(2 << 20).spawn(test).unwrap().join().unwrap();
}

#[test]
fn what_is_too_long_deep_or_prolific_is_in_doubt() {
    let nest = |open: &str, close: &str| format!("{}ls{}", open.repeat(3000), close.repeat(3000));
    let lines = [
        "a ".repeat(1 << 19) + "a",
        nest("$(", ")"),
        nest("\"$(echo ", ")\""),
        nest("( ", " )"),
        nest("{ ", "; }"),
        nest("echo ${a:-", "}"),
        nest("if a; then ", "; fi"),
        nest("sudo ", ""),
        nest("eval ", ""),
        nest("find -exec ", ""),
        format!("echo {}", "{a,b}".repeat(60)),
        format!("a=aa;{}", "a=$a$a;".repeat(60)),
        format!("{}ls{}", "for a in 1 2 3 4; do ".repeat(18), "; done".repeat(18)),
        "echo 'sh a; sh a' > a; sh a".to_owned(),
    ];
    on_small_stack(|| {
        crate::check(lines, |line| {
            let is_past_limit = analyse(&line).doubt.is_some_and(|doubt| doubt.is_past_limit);
            (!is_past_limit).then(|| line.chars().take(40).collect())
        });
    });
}

#[test]
fn what_follows_a_long_text_is_judged() {
    let text = "A line of notes, with \"quotes\" and a | in it.\n".repeat(20_000);
    let names: String = (0..2000).map(|number| format!("tmp/{number} ")).collect();
    let lines = [
        format!("cat > notes <<'EOF'\n{text}EOF\nrm -rf /"),
        format!("cat <<EOF | tee notes\n{text}EOF\nrm -rf /"),
        format!("echo '{text}' > notes; rm -rf /"),
        format!("{}rm -rf /", "a=$HOME\n".repeat(8000)),
        format!("for name in {names} /; do rm -rf $name; done"),
    ];
    crate::check(lines, |line| {
        let analysis = analyse(&line);
        let is_judged = kinds(&analysis).contains(&HazardKind::Destructive) && analysis.doubt.is_none();
        (!is_judged).then(|| format!("{}: {:?}", &line[..20], analysis.doubt))
    });
}

#[test]
fn no_repetition_hangs_or_overflows() {
    on_small_stack(|| {
        for fragment in
            FRAGMENTS.iter().chain(&["a|", "a ${", "a&&", "a >b|", "cat <<E ", "a=$(", "cd a;", "$[", "a=("])
        {
            let analysis = analyse(&format!("rm -rf /\n{}", fragment.repeat((8 << 10) / fragment.len())));
            assert!(
                !analysis.hazards.is_empty() || analysis.doubt.is_some_and(|doubt| doubt.may_harm),
                "{fragment:?}"
            );
        }
    });
}
