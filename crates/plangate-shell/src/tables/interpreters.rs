//! Shells and other interpreters.

use super::Behavior::*;
use super::databases::DROP_DATABASE;
use super::*;

const SCRIPTED: ProgramTable = TOOL.options_first();

programs! {
    "sh" | "bash" | "zsh" | "dash" | "ash" | "ksh" | "mksh" | "rbash" | "fish" | "csh" | "tcsh" | "nu"
    | "xonsh" => SCRIPTED.values("-o -O").files("--rcfile --init-file")
        .forms(&[("!-n|--version|--help", Shell)]),
    "python" | "pypy" | "py" | "ipython" | "pythonw" => SCRIPTED.values("-c -m -W -X").forms(&[
        ("!-V|--version", Interprets { code: "-c", other: "-m" }),
        ("manage.py|*/manage.py flush|reset_db", DROP_DATABASE),
        ("manage.py|*/manage.py shell*", InterpretsRest("-c --command")),
        ("-m=base64 -d", Decodes),
        ("-V|--version|-m=json.tool $", Reads),
    ]),
    "node" | "nodejs" | "tsx" | "ts-node" | "zx" => SCRIPTED
        .values("-e -p -r --eval --print --require --import")
        .forms(&[
            ("!-v|--version|-c|--check", Interprets { code: "-e -p --eval --print", other: "" }),
            ("-v|--version $", Reads),
        ]),
    "deno" => TOOL
        .forms(&[
            ("run", Interprets { code: "", other: "" }),
            ("$ !-*", Interprets { code: "", other: "" }),
            ("eval", InterpretsOperand),
        ]),
    "perl" => SCRIPTED.values("-e -E -I").attached("-i -M -m -F")
        .forms(&[("!-v|-c", Interprets { code: "-e -E", other: "" })]),
    "ruby" | "irb" | "jruby" => SCRIPTED.values("-e -r -I")
        .forms(&[("!-v|-c|--version", Interprets { code: "-e", other: "" })]),
    "php" => SCRIPTED.values("-r -R -d -S").files("-f -c -t").forms(&[
        ("!-v|-l|--version", Interprets { code: "-r -R", other: "-f -S" }),
        ("artisan tinker", InterpretsRest("--execute")),
        ("artisan migrate:fresh|migrate:reset|migrate:refresh|db:wipe !*--pretend", DROP_DATABASE),
    ]),
    "lua" | "luajit" | "julia" | "rscript" | "r" | "osascript" | "groovy" | "elixir" | "tclsh" | "wish"
    | "guile" | "racket" | "jshell" | "swift" => SCRIPTED.values("-e -l")
        .forms(&[("!-v|--version", Interprets { code: "-e", other: "" })]),
    "expect" => SCRIPTED.values("-c").files("-f").forms(&[("", Interprets { code: "-c", other: "-f" })]),
    "java" => SCRIPTED.style(Style::Words).values("-cp -classpath").files("-jar")
        .forms(&[("-jar", Interprets { code: "", other: "-jar" })]),
}
