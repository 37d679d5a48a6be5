//! The clock.

pub use jiff::Timestamp;
use plangate_machine::Time;

/// Returns the current time as the state machine represents it, in milliseconds since the Unix epoch.
pub fn now() -> Time {
    time_of(Timestamp::now())
}

pub(crate) fn time_of(timestamp: Timestamp) -> Time {
    timestamp.as_millisecond().try_into().unwrap_or(0)
}

pub(crate) fn timestamp(time: Time) -> Timestamp {
    i64::try_from(time).ok().and_then(|time| Timestamp::from_millisecond(time).ok()).unwrap_or(Timestamp::MAX)
}
