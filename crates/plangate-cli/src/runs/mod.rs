//! The commands that start, approve, watch and settle runs.

pub(crate) mod approve;
mod ask;
pub(crate) mod diff;
mod drive;
pub(crate) mod log;
pub(crate) mod notify;
pub(crate) mod options;
pub(crate) mod resume;
pub(crate) mod run;
pub(crate) mod sessions;
pub(crate) mod settle;
pub(crate) mod show;
mod signals;
pub(crate) mod status;
pub(crate) mod temporal;
pub(crate) mod tools;
pub(crate) mod undo;
pub(crate) mod upkeep;
