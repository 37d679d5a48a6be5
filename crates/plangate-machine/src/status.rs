//! The statuses of runs and steps.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The status of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunStatus {
    /// It waits for approval.
    Pending,
    /// It may start or, after a review, go on.
    Approved,
    /// Someone refused it.
    Rejected,
    /// A driver is running it, or died while running it.
    Running,
    /// Every step completed.
    Completed,
    /// A step failed.
    Failed,
    /// Someone stopped it.
    Cancelled,
    /// A step waits for a person to resolve it.
    NeedsReview,
    /// All that was to be undone is undone.
    RolledBack,
    /// A rollback undid some steps, but the effects of others remain.
    PartlyRolledBack,
}

/// The status of a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepStatus {
    /// It has not started, or waits for its next attempt.
    Pending,
    /// Its call or its undo is under way.
    Running,
    /// It had its effect.
    Completed,
    /// Its call failed.
    Failed,
    /// A failure or a `when` kept it from starting.
    Skipped,
    /// It waits for a person to resolve it.
    NeedsReview,
    /// Its effect is undone.
    RolledBack,
}

impl RunStatus {
    /// Every status.
    pub const ALL: [Self; 10] = [
        Self::Pending,
        Self::Approved,
        Self::Rejected,
        Self::Running,
        Self::Completed,
        Self::Failed,
        Self::Cancelled,
        Self::NeedsReview,
        Self::RolledBack,
        Self::PartlyRolledBack,
    ];

    /// The name that JSON uses.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Approved => "approved",
            Self::Rejected => "rejected",
            Self::Running => "running",
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
            Self::NeedsReview => "needs_review",
            Self::RolledBack => "rolled_back",
            Self::PartlyRolledBack => "partly_rolled_back",
        }
    }

    /// Whether the run has come to an end, and waits for nobody.
    pub fn is_finished(self) -> bool {
        !matches!(self, Self::Pending | Self::Approved | Self::Running | Self::NeedsReview)
    }
}

impl StepStatus {
    /// The name that JSON uses.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Running => "running",
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Skipped => "skipped",
            Self::NeedsReview => "needs_review",
            Self::RolledBack => "rolled_back",
        }
    }
}

impl std::str::FromStr for RunStatus {
    type Err = serde::de::value::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::deserialize(serde::de::value::StrDeserializer::new(name))
    }
}

impl fmt::Display for RunStatus {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&self.as_str().replace('_', " "))
    }
}

impl fmt::Display for StepStatus {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&self.as_str().replace('_', " "))
    }
}
