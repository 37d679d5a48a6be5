//! What plangate knows about names and values. Teaching it one more word is one more word here.

mod names;
mod values;

pub(crate) use names::{CLASSES, COMPOUND_ENDINGS, Class, DANGEROUS_OPERATIONS};
pub(crate) use values::*;
