//! The forms in which providers issue their tokens.

/// A token is one of `prefixes` and then at least `length` characters of its alphabet.
pub(super) struct TokenFormat {
    pub name: &'static str,
    pub prefixes: &'static [&'static str],
    pub alphabet: Alphabet,
    pub length: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Alphabet {
    Hex,
    /// Capital letters and digits. The token must have exactly `length` of them.
    Capitals,
    Alphanumeric,
    /// Letters, digits, `-` and `_`.
    UrlSafe,
    /// `UrlSafe` plus `.`, `/`, `+` and `=`.
    Wide,
}

impl Alphabet {
    pub fn holds(self, byte: u8) -> bool {
        match self {
            Self::Hex => byte.is_ascii_hexdigit(),
            Self::Capitals => byte.is_ascii_uppercase() || byte.is_ascii_digit(),
            Self::Alphanumeric => byte.is_ascii_alphanumeric(),
            Self::UrlSafe => byte.is_ascii_alphanumeric() || b"-_".contains(&byte),
            Self::Wide => byte.is_ascii_alphanumeric() || b"-_./+=".contains(&byte),
        }
    }
}

macro_rules! formats {
    ($($name:literal: $($prefix:literal)|+, $length:literal $alphabet:ident;)*) => {
        pub(super) const FORMATS: &[TokenFormat] = &[
            $(TokenFormat { name: $name, prefixes: &[$($prefix),+], alphabet: Alphabet::$alphabet, length: $length }),*
        ];
    };
}

formats! {
    "a GitHub token": "ghp_" | "gho_" | "ghu_" | "ghs_" | "ghr_", 30 Alphanumeric;
    "a GitHub token": "github_pat_", 40 UrlSafe;
    "a GitLab token": "glpat-" | "gldt-" | "glrt-" | "glptt-" | "glcbt-", 20 UrlSafe;
    "an AWS access key": "AKIA" | "ASIA", 16 Capitals;
    "a Slack token": "xoxb-" | "xoxp-" | "xoxa-" | "xoxr-" | "xoxs-" | "xoxe-" | "xapp-", 20 UrlSafe;
    "a Slack webhook": "hooks.slack.com/services/", 36 Wide;
    "a Discord webhook": "discord.com/api/webhooks/", 60 Wide;
    "a Stripe key": "sk_live_" | "sk_test_" | "rk_live_" | "rk_test_" | "whsec_", 20 Alphanumeric;
    "an Anthropic key": "sk-ant-", 32 UrlSafe;
    "an OpenAI key": "sk-proj-" | "sk-svcacct-" | "sk-admin-", 32 UrlSafe;
    "an OpenRouter key": "sk-or-v1-", 48 Hex;
    "a model provider's key": "sk-" | "gsk_" | "xai-" | "pplx-", 32 Alphanumeric;
    "a Google API key": "AIza", 35 UrlSafe;
    "a Google OAuth secret": "GOCSPX-" | "ya29.", 24 UrlSafe;
    "a Hugging Face token": "hf_" | "api_org_", 34 Alphanumeric;
    "a Replicate token": "r8_", 37 Alphanumeric;
    "an npm token": "npm_", 36 Alphanumeric;
    "a PyPI token": "pypi-AgE", 50 UrlSafe;
    "a RubyGems key": "rubygems_", 48 Hex;
    "a Docker Hub token": "dckr_pat_", 24 UrlSafe;
    "a SendGrid key": "SG.", 66 Wide;
    "a Twilio key": "SK", 32 Hex;
    "a Brevo key": "xkeysib-", 64 UrlSafe;
    "a 1Password token": "ops_eyJ", 100 Wide;
    "a PlanetScale token": "pscale_tkn_" | "pscale_pw_", 32 UrlSafe;
    "a Figma token": "figd_", 38 UrlSafe;
    "a Shopify token": "shpat_" | "shpss_" | "shpca_" | "shppa_", 32 Hex;
    "a Square token": "sq0atp-" | "sq0csp-", 22 UrlSafe;
    "a DigitalOcean token": "dop_v1_" | "doo_v1_" | "dor_v1_", 64 Hex;
    "a Databricks token": "dapi", 32 Hex;
    "a Vault token": "hvs." | "hvb.", 24 UrlSafe;
    "a Doppler token": "dp.pt." | "dp.st.", 40 Wide;
    "a Linear key": "lin_api_", 40 Alphanumeric;
    "a Notion token": "ntn_", 40 Alphanumeric;
    "an Atlassian token": "ATATT3", 60 Wide;
    "a Grafana token": "glsa_" | "glc_", 32 Wide;
    "a Sentry token": "sntrys_" | "sntryu_", 40 Wide;
    "a Postman key": "PMAK-", 50 UrlSafe;
    "a Supabase token": "sbp_" | "sb_secret_", 30 UrlSafe;
    "a Tailscale key": "tskey-", 30 UrlSafe;
    "a Pulumi token": "pul-", 40 Hex;
    "a New Relic key": "NRAK-", 27 Capitals;
    "an Azure storage key": "AccountKey=", 80 Wide;
    "an age key": "AGE-SECRET-KEY-1", 58 Capitals;
}
