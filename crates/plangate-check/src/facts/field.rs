//! A call's parameters, flattened into scalars that each know their role and where they came from.

use std::borrow::Cow;

use serde_json::Value;

use super::UNKNOWN;
use crate::base::words::Name;
use crate::{Role, json};

/// A scalar in the parameters.
pub(crate) struct Field<'a> {
    pub place: Position,
    /// The nearest key above the value.
    pub key: &'a str,
    pub name: Name,
    pub role: Role,
    pub within: Within,
    /// The value, with [`UNKNOWN`] where it is not known yet.
    pub value: &'a Value,
    /// The index of the template that the value came out of, unless it is a literal.
    pub template: Option<usize>,
    /// Whether some of the value is not known yet.
    pub is_open: bool,
    /// Whether the value is one word of an argv list.
    pub is_argument: bool,
}

/// Where a template stands, and what the name there says.
pub(crate) struct TemplateSlot<'a> {
    pub place: Position,
    pub key: &'a str,
    pub name: Name,
    pub role: Role,
    pub within: Within,
}

/// What the keys above a value, not its own, say of it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Within {
    /// It is part of some prose or data.
    pub content: bool,
    /// It is among credentials, or the settings of a connection.
    pub connection: bool,
    /// It is a detail of who gets the money or the data.
    pub recipient: bool,
    /// It is among the values for a statement.
    pub bindings: bool,
    /// It is among notes that are only kept with the call.
    pub annotations: bool,
    /// It is in a document that is only carried along, so its keys tell the tool nothing.
    pub payload: bool,
}

/// A position in the parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Position(usize);

/// A list that is one command.
pub(crate) struct Argv {
    pub place: Position,
    /// The indexes of the fields that are its words.
    pub words: Vec<usize>,
}

#[derive(Default)]
pub(crate) struct Fields<'a> {
    pub all: Vec<Field<'a>>,
    /// One for each template, in the same order.
    pub slots: Vec<TemplateSlot<'a>>,
    pub argvs: Vec<Argv>,
    /// Each place's parent, and its key or index there. Pointers are made only for findings.
    places: Vec<(Position, Segment<'a>)>,
}

#[derive(Clone, Copy)]
pub(super) enum Segment<'a> {
    Key(&'a str),
    Index(usize),
}

impl Position {
    pub const ROOT: Self = Self(usize::MAX);
}

impl<'a> Fields<'a> {
    /// Makes a place for what stands at `step` in `parent`.
    pub(super) fn add_place(&mut self, parent: Position, step: Segment<'a>) -> Position {
        self.places.push((parent, step));
        Position(self.places.len() - 1)
    }

    /// The JSON pointer of `place`, from the parameters.
    pub fn pointer(&self, place: Position) -> String {
        match self.places.get(place.0) {
            None => String::new(),
            Some((parent, Segment::Key(key))) => json::child(&self.pointer(*parent), key),
            Some((parent, Segment::Index(index))) => format!("{}/{index}", self.pointer(*parent)),
        }
    }

    /// The index of the first field in the object or list at `place`.
    pub fn first_inside(&self, place: Position) -> usize {
        if place == Position::ROOT { 0 } else { self.all.partition_point(|field| field.place < place) }
    }

    /// Every key in the parameters, with its place.
    pub fn all_keys(&self) -> impl Iterator<Item = (Position, &'a str)> {
        self.places.iter().enumerate().filter_map(|(index, (_, step))| match step {
            Segment::Key(key) => Some((Position(index), *key)),
            Segment::Index(_) => None,
        })
    }

    /// The places that hold `place`, the nearest first and the root last.
    pub fn ancestors(&self, place: Position) -> impl Iterator<Item = Position> {
        let parent = |place: &Position| self.places.get(place.0).map(|(parent, _)| *parent);
        std::iter::successors(parent(&place), parent)
    }

    /// The keys on the way to `place`, the nearest first.
    pub fn keys(&self, place: Position) -> impl Iterator<Item = &'a str> {
        std::iter::once(place).chain(self.ancestors(place)).filter_map(|place| {
            match self.places.get(place.0) {
                Some((_, Segment::Key(key))) => Some(*key),
                _ => None,
            }
        })
    }
}

impl<'a> Field<'a> {
    /// Where the field stands.
    pub fn slot(&self) -> TemplateSlot<'a> {
        TemplateSlot {
            place: self.place,
            key: self.key,
            name: self.name,
            role: self.role,
            within: self.within,
        }
    }

    /// The value as text. [`UNKNOWN`] in it is always a gap, never a character that somebody wrote.
    pub fn text(&self) -> Cow<'a, str> {
        let text = json::as_text(self.value);
        if self.is_open || !text.contains(UNKNOWN) { text } else { text.replace(UNKNOWN, "\u{FFFD}").into() }
    }
}
