//! What earlier calls leave behind for the judging of later ones.

pub(crate) mod flow;
pub(crate) mod labels;
mod slot;
mod splice;
