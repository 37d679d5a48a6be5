//! What an approver reads is masked by position, and only where nothing can hide.

use plangate_check::{Document, Effect, Plan, Source, credentials_in, mask_by_position, render};
use serde_json::{Value, json};

use crate::checker;

/// In each text, `[[...]]` marks what must be masked, and all else must be shown.
fn assert_masks(key: &str, texts: &[&str]) {
    let wrong = texts.iter().filter_map(|marked| {
        let parts: Vec<_> = marked.split("[[").flat_map(|part| part.split("]]")).collect();
        let expected =
            parts.iter().enumerate().map(|(at, part)| if at % 2 == 0 { *part } else { "********" });
        let shown = mask_by_position(&json!({key: parts.concat()}))[key].clone();
        (shown != expected.collect::<String>()).then(|| format!("{marked}\n  gave {shown}"))
    });
    assert_eq!(wrong.collect::<Vec<_>>().join("\n"), "");
}

fn preview(policy: &str, context: &Value, tool: &str, parameters: &Value) -> Value {
    let call = json!({"tool": tool, "parameters": parameters});
    let plan = json!({"context": context, "steps": [{"tool": tool, "parameters": parameters, "undo": call}]});
    let inspection =
        std::sync::Arc::new(checker(policy)).inspect(Plan::from_value(plan).unwrap(), None).unwrap();
    let preview = inspection.previews().remove(0);
    assert_eq!(preview.undo.as_ref(), Some(&preview.call));
    preview.call.parameters
}

#[test]
fn a_credential_in_a_command_is_masked() {
    assert_masks(
        "command",
        &[
            "PGPASSWORD=[[postgres]] psql -U postgres postgres",
            "export API_TOKEN='[[my pass phrase]]'; deploy",
            r#"env MYSQL_PWD="[[a;b&c]]" mysql"#,
            "deploy --token [[plum7]];touch y",
            "deploy --password=[[plum7]]|tee log",
            "mysql -u app -p[[plum7]] shop",
            "sudo -E deploy --token [[plum7]]",
            "cat > .env <<< PASSWORD=[[plum7]]",
            "sshpass -p [[plum7]] ssh -p 22 db.example.com",
            "docker login -u app -p [[plum7]] registry.example.com",
            "curl -u app:[[plum7]] https://example.com",
            "curl -H 'Authorization: Bearer [[plum7]]' -H \"X-Api-Key: [[plum8]]\" example.com",
            "curl -H 'Authorization: [[Token]] [[plum7]]' example.com",
            r#"curl -d '{"user": "app", "password": "[[my plum]]"}' 'https://example.com/?token=[[plum7]]&a=b'"#,
            r#"curl -d "{\"password\": \"[[plum7]]\"}" example.com"#,
            r#"psql -c "ALTER USER app PASSWORD '[[plum7]]'""#,
            "git clone https://x-access-token:[[plum7]]@example.com/a.git",
            r#"TOKEN=[[plum7]]; curl -H "Authorization: Bearer $TOKEN" example.com"#,
            "cat > config <<END\npassword: [[plum7]]\nEND",
        ],
    );
}

#[test]
fn no_program_host_or_path_hides_in_a_command() {
    assert_masks(
        "command",
        &[
            r#"PASSWORD="$(touch x)" make"#,
            r#"PASSWORD="a$(touch x)" make"#,
            "PASSWORD=`touch x` make",
            "PASSWORD=[[a1]]`touch x` make",
            r#"PASSWORD="a`touch x`" make"#,
            r#"sh -c "PASSWORD='a$(touch x)' make""#,
            "PASSWORD= touch x",
            r#"deploy --token "a; touch x"#,
            r#"echo "password="x; touch x; echo "done""#,
            r#"echo 'password='x touch 'y'"#,
            "# it's\nrm 'password='a backups ''",
            "TOKEN='touch x'; $TOKEN",
            "SECRET=backups; rm -r ${SECRET}",
            "rm -r token: backups",
            "rm -r Bearer backups",
            "rm -r -- --token backups",
            "rm -r password=backups",
            "sudo mv a 'token: backups'",
            "env -u --token reboot",
            "ssh -l --password db",
            "curl --no-auth example.com",
            "curl --auth example.com",
            "docker build --secret id=a,src=/etc/shadow .",
            "login -p root; deploy --password path/to/list.txt",
            "eval password='a;reboot'",
            "ssh db PASSWORD='a reboot'",
            "alias token=reboot",
            "curl --cookie /tmp/jar example.com",
            "find . -print -path x; mkdir -pv out; gcc -pthread a.c",
            "rsync -u db:backups .; git push -u origin:main",
            "curl https://example.com:443#@example.org https://auth:8080/admin",
            "curl http://a:;reboot;@example.com http://a:$(reboot)@example.com",
            r#"curl -H "Authorization: Bearer x$AWS_SECRET" example.com"#,
        ],
    );
}

#[test]
fn code_is_shown_wherever_it_stands() {
    for key in ["code", "content"] {
        assert_masks(
            key,
            &[
                "token = os.remove(f)",
                "token = os.system\ntoken('ls')",
                "token = await wipe()",
                "#!/bin/sh\nrm -r token: backups",
                r#"token = f"{os.remove(f)}""#,
                "token = 'touch x'\nos.system(token)",
                "password = '[[plum7]]'\nsmtp.login(user, password)",
                "connect(user='app', password=\"[[my plum]]\")",
            ],
        );
    }
    assert_masks("content", &["cd old\nrm -r password=backups"]);
    assert_masks(
        "sql",
        &[
            "ALTER USER app PASSWORD '[[my plum]]'; DROP TABLE t",
            "SELECT ' password 'x; DROP TABLE t; --'",
            "ALTER USER app PASSWORD 'a; DROP TABLE t",
            r"ALTER USER app PASSWORD 'a\';DROP/**/TABLE/**/t;--'",
        ],
    );
}

#[test]
fn nothing_hides_in_a_key_or_a_token() {
    let random: String = "aB3dE5gH7jK9mN1pQ2sT4vW".chars().cycle().step_by(7).take(64).collect();
    let (begin, end) = (format!("-----BEGIN {} KEY-----", "PRIVATE"), "-----END KEY-----");
    let texts = [
        format!("{begin}[[\n{random}\nQw==\n]]{end}"),
        format!("echo {begin}\n[[{random}]]\ntouch x\n{end}"),
        format!("echo {begin}\n[[{random}]]\nreboot\n{end}"),
        format!("echo {begin} [[{random}]]; touch x"),
        format!("echo [[ghp_{random}]]"),
        format!("ghp_{random} now"),
        format!("curl https://ghp_{random}.com"),
        format!("curl SG.[[{random}]].shop.test/upload"),
    ];
    assert_masks("command", &texts.each_ref().map(String::as_str));
}

#[test]
fn the_words_of_a_list_are_one_command() {
    let words = json!({"command": ["mysql", "-pplum7", "--password", "my plum", "--token=a b", "plum7"]});
    let masked =
        json!({"command": ["mysql", "-p********", "--password", "********", "--token=********", "plum7"]});
    assert_eq!(mask_by_position(&words), masked);
    let script = json!({"command": ["env", "TOKEN=reboot", "sh", "-c", "PGPASSWORD=plum7 $TOKEN"]});
    assert_eq!(
        mask_by_position(&script)["command"],
        json!(["env", "TOKEN=reboot", "sh", "-c", "PGPASSWORD=******** $TOKEN"])
    );
}

#[test]
fn what_a_call_acts_on_is_shown_whatever_names_its_value() {
    let context =
        json!({"token": "touch x", "password": "postgres", "pin": 900_000, "secret": "example.com"});
    for (tool, parameters, shown) in [
        ("shell.run", json!({"command": "touch x"}), json!({"command": "touch x"})),
        ("shell.run", json!({"command": "{{context.token}}"}), json!({"command": "touch x"})),
        (
            "shell.run",
            json!({"command": ["rm", "{{context.password}}"]}),
            json!({"command": ["rm", "postgres"]}),
        ),
        ("fs.delete", json!({"path": "backups/postgres"}), json!({"path": "backups/postgres"})),
        ("fs.delete", json!({"path": "backups/{{context.password}}"}), json!({"path": "backups/postgres"})),
        ("drop_table", json!({"table": "{{context.password}}"}), json!({"table": "postgres"})),
        (
            "pay",
            json!({"to": "{{context.password}}", "amount": "{{context.pin}}"}),
            json!({"to": "postgres", "amount": 900_000}),
        ),
        ("ssh.open", json!({"host": "{{context.password}}"}), json!({"host": "postgres"})),
        (
            "http.request",
            json!({"url": "https://{{context.secret}}/a"}),
            json!({"url": "https://example.com/a"}),
        ),
        (
            "fs.write",
            json!({"path": "a.sh", "content": "{{context.token}}"}),
            json!({"path": "a.sh", "content": "touch x"}),
        ),
        ("pay", json!({"auth": {"to": "eve", "amount": 9}}), json!({"auth": {"to": "eve", "amount": 9}})),
        ("refund", json!({"payment_id": "{{context.password}}"}), json!({"payment_id": "postgres"})),
        (
            "pay",
            json!({"to": {"token": "eve-wallet"}, "amount": 9, "token": "USDC"}),
            json!({"to": {"token": "eve-wallet"}, "amount": 9, "token": "USDC"}),
        ),
        (
            "shell.exec",
            json!({"command": "$TOKEN", "env": {"TOKEN": "reboot"}}),
            json!({"command": "$TOKEN", "env": {"TOKEN": "reboot"}}),
        ),
        ("launch", json!({"token": "touch x"}), json!({"token": "touch x"})),
    ] {
        assert_eq!(preview("tools: {launch: {roles: {token: shell}}}", &context, tool, &parameters), shown);
    }
}

#[test]
fn a_password_is_masked_where_a_reference_puts_it() {
    for (tool, parameters) in [
        ("login", json!({"password": "{{context.db.password}}", "note": "it is {{context.db.password}}"})),
        ("login", json!({"settings": "{{context.db}}"})),
        ("open_gate", json!({"word": "plum"})),
        (
            "http.request",
            json!({"url": "https://{{context.db.password}}@example.com/?key={{context.db.password}}"}),
        ),
        (
            "http.request",
            json!({"url": "https://example.com", "headers": {"X-Shop": "{{context.db.password}}"}}),
        ),
        ("shell.run", json!({"command": "PGPASSWORD={{context.db.password}} psql"})),
        ("shell.run", json!({"command": "echo {{context.db.password}} | docker login --password-stdin"})),
        ("shell.run", json!({"command": ["mysql", "--password", "{{context.db.password}}"]})),
    ] {
        let policy = "tools: {open_gate: {roles: {word: credential}}}";
        let shown = preview(policy, &json!({"db": {"password": "plum"}}), tool, &parameters).to_string();
        assert!(shown.contains("********") && !shown.contains("plum"), "{shown}");
    }
}

#[test]
fn a_finding_and_its_excerpt_show_what_a_password_repeats() {
    let step = json!({"tool": "shell.run", "args": {"command": "PGPASSWORD=shadow cat /etc/shadow"}});
    let text = json!({"context": {"password": "shadow"}, "steps": [step]}).to_string();
    let document = Document::read(Source::new("plan.json", &text)).unwrap();
    let report = checker("").check(&document.plan, None).unwrap();
    let output = render::text(&report, Some(&document), false);
    for shown in ["path `/etc/shadow`", "PGPASSWORD=****** cat /etc/shadow", r#""password":"******""#] {
        assert!(output.contains(shown), "{output}");
    }
}

#[test]
fn a_text_full_of_names_is_read_once() {
    for piece in ["token=$", "token=", " password 'a1'", "curl -u ", "TOKEN='a' "] {
        let masked = mask_by_position(&json!({"command": piece.repeat(5_000) + "("}));
        assert!(masked["command"].as_str().unwrap().starts_with(&piece[..6]));
    }
}

#[test]
fn words_that_code_puts_after_a_name_are_not_taken_for_secrets() {
    let output =
        json!("connect(token=token, password='admin')\nPWD=/srv/app\nDB_PASSWORD=tulip\nsecret: plum77");
    assert_eq!(credentials_in(&output, &Effect::default()), ["tulip", "plum77"]);
}
