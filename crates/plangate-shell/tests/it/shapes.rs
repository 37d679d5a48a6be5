//! Values put into a line.

use plangate_shell::{UNKNOWN, same_shape};

use crate::check;

#[test]
fn a_value_keeps_the_shape_only_while_it_stays_data() {
    let rows = [
        ("tar cf a.tar §", "src/é-1.2", true),
        ("tar cf a.tar §", "", true),
        ("curl §", "https://a.example/b?c=d", true),
        ("echo '§'", "a; $(b) \"c\" *", true),
        ("echo \"§\"", "it's a | b", true),
        ("cp §/a §/b", "dir", true),
        ("A=§ make", "1", true),
        ("cat <<EOF\n§\nEOF", "a; b\nc", true),
        ("ssh a 'ls §'", "logs", true),
        ("ls §", "a b", false),
        ("ls §", "a;b", false),
        ("ls §", "a&", false),
        ("ls §", "a\nb", false),
        ("ls §", "a>b", false),
        ("ls §", "$(b)", false),
        ("ls §", "$HOME", false),
        ("ls §", "{a,b}", false),
        ("ls §", "*", false),
        ("ls §", "it's", false),
        ("ls § c", "a b #", false),
        ("echo \"§\"", "`b`", false),
        ("echo '§'", "a' 'b", false),
        ("cat <<EOF\n§\nEOF", "EOF\nb", false),
        ("sh -c 'ls §'", "a; b", false),
        ("ssh a \"ls §\"", "a b", false),
    ];
    check(rows, |(template, value, wanted)| {
        let filled = template.replace('§', value);
        let found = same_shape(&template.replace('§', &UNKNOWN.to_string()), &filled);
        (found != wanted).then(|| format!("{filled:?}: {found}"))
    });
}
