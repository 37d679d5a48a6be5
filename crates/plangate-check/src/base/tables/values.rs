//! Tables for classifying values: paths, hosts, currencies and secret placeholders.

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

/// Files in system folders that only describe the machine.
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

/// Settings files under the home folder, in addition to its top-level dotfiles.
pub(crate) const USER_SETTINGS: &[&str] =
    &["/.config/fish/config.fish", "/.config/git/config", "/.config/git/ignore", "/.config/nvim/init.lua"];

/// The files and folders that configure coding agents' hooks.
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

/// Sequences of path components that mark a credential store.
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

/// Name endings of files that hold a secret, in any folder.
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

/// Prefixes that only a file path has.
pub(crate) const PATH_STARTS: &[&str] =
    &["~/", r"~\", "./", "../", r"..\", r"\\", "$HOME/", "${HOME}/", "%USERPROFILE%"];

/// Top-level folders that distinguish a file path from a route such as `/login`.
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

/// Parameters that set the working directory for the call's other paths.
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

/// Words in a path parameter's name that mark it as the file being written.
pub(crate) const DESTINATION_WORDS: &[&str] =
    &["to", "dest", "dst", "destination", "target", "out", "output", "outfile", "new", "save"];

/// Words in a tool's name that mean it copies, moves or links a file unchanged.
pub(crate) const COPYING_WORDS: &[&str] = &["copy", "cp", "move", "mv", "rename", "link", "symlink"];

/// Things that a payment with no payee may be for, the most specific first.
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

/// Other parameters that an HTTP request only carries. Keys inside them do not describe the request.
pub(crate) const CARRIED_KEYS: &[&str] = &["headers", "query", "cookies", "metadata"];

/// Prefixes that may precede a URL's scheme.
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

/// DNS services that resolve a name to the IP address embedded in it.
pub(crate) const WILDCARD_DNS: &[&str] = &[".nip.io", ".sslip.io", ".xip.io"];

/// Currency names, matched in any case. Any uppercase code is also accepted, without being listed.
pub(crate) const CURRENCIES: &str =
    "dollar dollars euro euros pound pounds yen rupees francs us r c a kr zł usd eur gbp
    jpy cny inr chf cad aud nzd sek nok dkk pln czk brl mxn zar sgd hkd krw";

/// The signs and words that mean one currency. `$`, `¥` and "dollars" do not.
pub(crate) const CURRENCY_CODES: &[(&str, &str)] =
    &[("USD", "US$"), ("EUR", "€ euro euros"), ("GBP", "£"), ("JPY", "yen"), ("INR", "₹"), ("KRW", "₩")];

pub(crate) const CURRENCY_SIGNS: &[char] = &['$', '€', '£', '¥', '₹', '₩', '₽', '₺', '₪', '₿'];

/// The schemes that precede the credential in an `Authorization` header.
pub(crate) const AUTH_SCHEMES: &[&str] = &["Bearer", "Basic", "Token", "token", "Bot"];

/// Options whose value is an account, with its password after a colon.
pub(crate) const USER_OPTIONS: &[&str] = &["-u", "--user"];

/// Query parameters that take a service's key without being named like a credential.
pub(crate) const KEY_IN_QUERY: &[&str] = &["key=", "appid="];

/// Substrings that mark a value as a placeholder for a secret.
pub(crate) const PLACEHOLDER_MARKS: &[&str] =
    &["your_", "your-", "your ", "redacted", "placeholder", "replace_me", "replace-me", "xxxxxx"];

/// Values that select an authentication mode, and are not credentials.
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

/// Default passwords that are also ordinary words.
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
