//! The word lists used to classify names and values. To recognize a new word, add it to a list here.

mod names;
mod values;

pub(crate) use names::{CLASSES, COMPOUND_ENDINGS, Class, DANGEROUS_OPERATIONS};
pub(crate) use values::*;
