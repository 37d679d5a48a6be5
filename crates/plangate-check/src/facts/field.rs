//! A call's parameters, flattened into scalars that each know their role and where they came from.

use std::borrow::Cow;

use serde_json::Value;

use super::UNKNOWN;
use crate::base::words::Name;
use crate::{ParameterRole, json};

/// A scalar in the parameters.
pub(crate) struct Field<'a> {
    pub place: Position,
    /// The nearest key above the value.
    pub key: &'a str,
    pub name: Name,
    pub role: ParameterRole,
    pub within: Within,
    /// The value, with [`UNKNOWN`] where it is not known yet.
    pub value: &'a Value,
    /// The index of the template that produced the value. `None` for a literal.
    pub template: Option<usize>,
    /// Whether some of the value is not known yet.
    pub is_open: bool,
    /// Whether the value is one word of an argv list.
    pub is_argument: bool,
}

/// A template's position in the parameters, with the key and role at that position.
pub(crate) struct TemplateSlot<'a> {
    pub place: Position,
    pub key: &'a str,
    pub name: Name,
    pub role: ParameterRole,
    pub within: Within,
}

/// What a value's ancestor keys, excluding its own key, imply about it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Within {
    /// Inside prose or data.
    pub content: bool,
    /// Inside credentials or connection settings.
    pub connection: bool,
    /// Inside the details of who receives the money or the data.
    pub recipient: bool,
    /// Inside the bind parameters of a statement.
    pub bindings: bool,
    /// Inside metadata that is only stored with the call.
    pub annotations: bool,
    /// Inside a document that the tool only passes along, so the tool does not act on its keys.
    pub payload: bool,
}

/// A position in the parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Position(usize);

/// A list parameter whose items are the words of one command.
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
    /// Each position's parent, and its key or index in that parent. JSON pointers are built only for findings.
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
    /// Allocates a position for the child of `parent` at the key or index `step`.
    pub(super) fn add_place(&mut self, parent: Position, step: Segment<'a>) -> Position {
        self.places.push((parent, step));
        Position(self.places.len() - 1)
    }

    /// The JSON pointer to `place`, relative to the parameters.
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

    /// The positions that contain `place`, nearest first and the root last.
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
    /// The field's position, key and role, as a `TemplateSlot`.
    pub fn slot(&self) -> TemplateSlot<'a> {
        TemplateSlot {
            place: self.place,
            key: self.key,
            name: self.name,
            role: self.role,
            within: self.within,
        }
    }

    /// The value as text. [`UNKNOWN`] in it always marks an unresolved value; a literal one becomes U+FFFD.
    pub fn text(&self) -> Cow<'a, str> {
        let text = json::as_text(self.value);
        if self.is_open || !text.contains(UNKNOWN) { text } else { text.replace(UNKNOWN, "\u{FFFD}").into() }
    }
}
