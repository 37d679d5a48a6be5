//! Webhooks to call when a run reaches a status.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::InputError;

/// A webhook.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Webhook {
    /// The statuses of a run that it is told of.
    pub on: Vec<Occasion>,
    /// Where to post. It may hold `{{secrets.NAME}}`, which is read from the environment.
    pub url: String,
    /// The key that signs each message, by Standard Webhooks: `{{secrets.NAME}}`.
    pub secret: Option<String>,
    /// The form of the message.
    #[serde(default)]
    pub format: MessageFormat,
}

/// A run's status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Occasion {
    Pending,
    Approved,
    Rejected,
    Running,
    Completed,
    Failed,
    Cancelled,
    NeedsReview,
    RolledBack,
    PartlyRolledBack,
}

/// The form of a webhook's messages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum MessageFormat {
    /// An event, by Standard Webhooks.
    #[default]
    Json,
    /// A message for Slack's incoming webhooks.
    Slack,
}

impl Webhook {
    pub(super) fn check(&self) -> Result<(), InputError> {
        let is_web = url::Url::parse(&self.url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
        if self.on.is_empty() {
            Err(InputError::new("with an empty `on`, nothing is sent")
                .help("list statuses, such as `pending`")
                .at("on"))
        } else if !is_web && !self.url.contains("secrets.") {
            Err(InputError::new("expected a URL that starts with `https://` or `http://`").at("url"))
        } else {
            Ok(())
        }
    }
}
