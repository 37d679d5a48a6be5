//! Commands against the entries of allow and deny lists.

use plangate_shell::Match::{Maybe, No, Yes};

use crate::{analyse, check};

#[test]
fn an_entry_is_a_program_and_its_leading_words() {
    let rows = [
        ("LANG=C /usr/bin/git -C app --no-pager push origin", "git push", Yes),
        ("git pu\\\nsh", "git push", Yes),
        ("git 'push'", "git push *", Yes),
        ("git.exe push", "git", Yes),
        ("git stash push", "git push", No),
        ("git log --grep push", "git push", No),
        ("git pushy", "git push", No),
        ("gitk", "git", No),
        ("git", "git push", No),
        ("git push origin -f", "git push --force", Yes),
        ("git push origin", "git push --force", No),
        ("rm -f -R a", "rm -rf", Yes),
        ("kubectl --context prod -n a delete pod b", "kubectl delete", Yes),
        ("kubectl get pod delete", "kubectl delete", No),
        ("aws --region a s3 ls", "aws s3 ls", Yes),
        ("python -m pytest -q", "python -m pytest", Yes),
        ("python -m pip", "python -m pytest", No),
        ("npm run test:unit", "npm run test:*", Yes),
        ("./gradlew build", "./gradlew build", Yes),
        ("git $ACTION", "git push", Maybe),
        ("git log $RANGE", "git push", No),
        ("git push $FLAGS", "git push --force", Maybe),
        ("$TOOL a", "git push", Maybe),
        ("/usr/bin/g?t push", "git push", Maybe),
        ("./git push", "git push", Maybe),
        ("LD_PRELOAD=./a.so ls", "ls", Maybe),
        ("PATH=. ls", "ls", Maybe),
        ("PATH=$PATH:./bin ls", "ls", Yes),
        ("tool --odd push", "tool push", Maybe),
    ];
    check(rows, |(line, entry, wanted)| {
        let found = analyse(line).commands[0].matches(entry);
        (found != wanted).then(|| format!("{line:?} against {entry:?}: {found:?}"))
    });
}

#[test]
fn every_command_but_the_harmless_wrappers_must_be_named() {
    let rows = [
        ("cd a && time env A=1 timeout 5 make", "make"),
        ("sudo ls", "sudo ls"),
        ("./env ls", "env ls"),
        ("env", "env"),
        ("bash -c 'ls | wc'", "ls wc"),
        ("bash a.sh", "bash"),
        ("ls \"$(a `b`)\" <(c) ${x:-$(d)}", "b a c d ls"),
        ("wc <<EOF\n`a`\nEOF", "a wc"),
        ("wc <<'EOF'\n`a`\nEOF", "wc"),
        ("find . -exec grep a {} + | xargs -n1 du", "find grep du"),
        ("ssh a docker exec b id", "ssh docker id"),
        ("if [ -f a ]; then export B=$(c); fi", "c"),
        ("psql -c '\\! id'", "psql id"),
    ];
    check(rows, |(line, wanted)| {
        let commands = analyse(line).commands;
        let names: Vec<_> = commands
            .iter()
            .filter(|command| !command.is_transparent())
            .map(|command| command.name())
            .collect();
        (names.join(" ") != wanted).then(|| format!("{line:?}: {names:?}"))
    });
}
