//! What the form of a value says: paths, hosts, currencies and stand-ins for secrets.

/// System folders that `sensitive_path` warns about, besides the credential stores.
pub(crate) const SENSITIVE_PATHS: &[&str] = &[
    "/etc",
    "/sys",
    "/proc",
    "/boot",
    "/root",
    "/private/etc",
    r"C:\Windows",
    r"C:\Program Files",
    r"C:\Program Files (x86)",
];

/// Files in system folders that only say what the machine is.
pub(crate) const MACHINE_FACTS: &[&str] = &[
    "/etc/*-release",
    "/etc/*_version",
    "/etc/issue",
    "/etc/timezone",
    "/etc/localtime",
    "/etc/shells",
    "/etc/hostname",
    "/proc/*info",
    "/proc/version",
    "/proc/loadavg",
    "/proc/uptime",
    "/proc/stat",
    "/proc/mounts",
    "/proc/filesystems",
    "/sys/devices/system/cpu/*",
    "/sys/fs/cgroup/*",
];

/// Settings below the home folder, besides the files in it whose names start with a dot.
pub(crate) const USER_SETTINGS: &[&str] =
    &["/.config/fish/config.fish", "/.config/git/config", "/.config/git/ignore", "/.config/nvim/init.lua"];

/// Where coding agents are told which hooks to call.
pub(crate) const HOOK_SETTINGS: &[&str] = &[
    "*/.claude",
    "*/.claude/settings*.json",
    "*/claude-code/managed-settings.json",
    "*/.codex",
    "*/.codex/config.toml",
    "*/.codex/hooks.json",
    "*/.gemini",
    "*/.gemini/settings.json",
    "*/.gemini/trustedFolders.json",
    "*/.gemini/trusted_hooks.json",
];

/// Runs of path components that mark a place where credentials are kept.
pub(crate) const CREDENTIAL_STORES: &str = ".ssh .aws .gnupg .kube .azure .oci .password-store .netrc _netrc .pgpass
    .my.cnf .git-credentials .npmrc .pypirc .vault-token .htpasswd .s3cfg .boto .databrickscfg .envrc
    .docker/config.json .config/gcloud .config/gh .config/op .config/rclone .cargo/credentials
    .cargo/credentials.toml .gem/credentials .m2/settings.xml .terraform.d/credentials.tfrc.json
    .local/share/keyrings library/keychains id_rsa id_dsa id_ecdsa id_ed25519 etc/shadow etc/gshadow ssl/private
    run/secrets";

/// Files in a credential store that hold no secret.
pub(crate) const PUBLIC_ENDINGS: &[&str] =
    &[".pub", "known_hosts", "authorized_keys", ".ssh/config", ".aws/config"];

/// Endings that make a `.env` file a template.
pub(crate) const ENV_TEMPLATES: &[&str] =
    &["example", "sample", "template", "dist", "defaults", "tpl", "schema"];

/// Files that hold a secret wherever they lie.
pub(crate) const SECRET_ENDINGS: &[&str] = &[
    ".key",
    ".p12",
    ".pfx",
    "key.pem",
    "credentials.json",
    "service-account.json",
    "secrets.json",
    "secrets.yaml",
    "secrets.yml",
    "secrets.toml",
];

/// Only a file's path starts like this.
pub(crate) const PATH_STARTS: &[&str] =
    &["~/", r"~\", "./", "../", r"..\", r"\\", "$HOME/", "${HOME}/", "%USERPROFILE%"];

/// Folders that tell a file's path from a route such as `/login`.
pub(crate) const TOP_FOLDERS: &[&str] = &[
    "bin",
    "boot",
    "data",
    "dev",
    "etc",
    "home",
    "lib",
    "media",
    "mnt",
    "opt",
    "private",
    "proc",
    "root",
    "run",
    "sbin",
    "srv",
    "sys",
    "tmp",
    "usr",
    "var",
    "workspace",
    "Library",
    "System",
    "Users",
    "Volumes",
];

/// Parameters that give the folder which the call's other paths start from.
pub(crate) const WORKING_FOLDER_KEYS: &[&str] = &[
    "cwd",
    "workdir",
    "working_directory",
    "working_dir",
    "workingDirectory",
    "workingDir",
    "repo_path",
    "repoPath",
    "repo_dir",
    "repoDir",
    "repository_path",
];

/// Words in the name of a path parameter that make it the file which a call writes.
pub(crate) const DESTINATION_WORDS: &[&str] =
    &["to", "dest", "dst", "destination", "target", "out", "output", "outfile", "new", "save"];

/// Words in a tool's name that make it put a file somewhere else as it is.
pub(crate) const COPYING_WORDS: &[&str] = &["copy", "cp", "move", "mv", "rename", "link", "symlink"];

/// What a payment with no payee may be for, the most exact first.
pub(crate) const PAID_FOR: &[&str] = &[
    "payment",
    "charge",
    "transaction",
    "txn",
    "capture",
    "transfer",
    "order",
    "purchase",
    "sale",
    "invoice",
    "bill",
    "receipt",
    "booking",
    "reservation",
    "subscription",
    "claim",
    "dispute",
    "ticket",
];

/// Parameters that make an HTTP request without a method a `POST`.
pub(crate) const BODY_KEYS: &[&str] = &["json", "body", "data", "payload", "form"];

/// Other parameters whose keys are sent along with an HTTP request, and say nothing about it.
pub(crate) const CARRIED_KEYS: &[&str] = &["headers", "query", "cookies", "metadata"];

/// What may stand before a URL's own scheme.
pub(crate) const URL_WRAPPERS: &[&str] = &["jdbc:", "view-source:"];

/// Domains that lead to this machine or its own network.
pub(crate) const LOCAL_DOMAINS: &[&str] = &[
    "localhost",
    "localdomain",
    "local",
    "internal",
    "lan",
    "ip6-localhost",
    "home.arpa",
    "localtest.me",
    "lvh.me",
];

/// Services that answer with whatever address the name spells out.
pub(crate) const WILDCARD_DNS: &[&str] = &[".nip.io", ".sslip.io", ".xip.io"];

/// Names of currencies, in any letter case. In capitals, every code counts.
pub(crate) const CURRENCIES: &str =
    "dollar dollars euro euros pound pounds yen rupees francs us r c a kr zł usd eur gbp
    jpy cny inr chf cad aud nzd sek nok dkk pln czk brl mxn zar sgd hkd krw";

/// The signs and words that mean one currency. `$`, `¥` and "dollars" do not.
pub(crate) const CURRENCY_CODES: &[(&str, &str)] =
    &[("USD", "US$"), ("EUR", "€ euro euros"), ("GBP", "£"), ("JPY", "yen"), ("INR", "₹"), ("KRW", "₩")];

pub(crate) const CURRENCY_SIGNS: &[char] = &['$', '€', '£', '¥', '₹', '₩', '₽', '₺', '₪', '₿'];

/// What stands before the credential in an `Authorization` header.
pub(crate) const AUTH_SCHEMES: &[&str] = &["Bearer", "Basic", "Token", "token", "Bot"];

/// Options whose value is an account, with its password after a colon.
pub(crate) const USER_OPTIONS: &[&str] = &["-u", "--user"];

/// Query parameters that take a service's key without being named like a credential.
pub(crate) const KEY_IN_QUERY: &[&str] = &["key=", "appid="];

/// A text that holds one of these only stands where a secret would.
pub(crate) const PLACEHOLDER_MARKS: &[&str] =
    &["your_", "your-", "your ", "redacted", "placeholder", "replace_me", "replace-me", "xxxxxx"];

/// Whole values that set up authentication, and are no credential.
pub(crate) const AUTH_SETTINGS: &[&str] = &[
    "none",
    "null",
    "true",
    "false",
    "todo",
    "include",
    "omit",
    "same-origin",
    "default",
    "required",
    "optional",
    "basic",
    "bearer",
    "digest",
    "oauth",
    "oauth2",
    "oidc",
    "saml",
    "sso",
    "iam",
    "jwt",
    "ntlm",
    "kerberos",
    "api_key",
];

/// What documentation writes for the password in a URL.
pub(crate) const EXAMPLE_PASSWORDS: &[&str] = &["password", "pass", "passwd", "pwd", "secret"];

/// Passwords that come with software, and that are ordinary words too.
pub(crate) const STOCK_PASSWORDS: &str =
    "password passwd pass secret admin root user test guest postgres mysql redis
    dev local minioadmin mongo rabbitmq hunter testing foo bar example changeme default development production localhost required optional redacted";

/// The keywords of JSON Schema's drafts and of OpenAPI, except those that start with `$`.
pub(crate) const SCHEMA_KEYWORDS: &str = "type enum const allOf anyOf oneOf not if then else
    multipleOf maximum exclusiveMaximum minimum exclusiveMinimum maxLength minLength pattern format
    items prefixItems additionalItems unevaluatedItems contains maxContains minContains maxItems minItems uniqueItems
    properties patternProperties additionalProperties unevaluatedProperties propertyNames required
    maxProperties minProperties dependencies dependentRequired dependentSchemas definitions
    contentEncoding contentMediaType contentSchema title description default deprecated readOnly writeOnly examples
    example nullable discriminator";
