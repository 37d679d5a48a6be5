//! The byte range of each value in its source text. Computed only when a position is needed.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::fmt;
use std::ops::Range;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use serde_saphyr::Spanned;

use super::{Syntax, Text, yaml_options};

/// The span of a value and of its children. JSON is parsed lazily, one level at a time.
pub(crate) struct Spans<'a> {
    text: &'a str,
    range: Range<usize>,
    children: OnceCell<Children<Spans<'a>>>,
}

impl<'a> Spans<'a> {
    pub fn of(Text { text, syntax, .. }: Text<'a>) -> Self {
        let whole =
            Self { text, range: text.len() - text.trim_start().len()..text.len(), children: OnceCell::new() };
        match syntax {
            Syntax::Json => whole,
            Syntax::Yaml => serde_saphyr::from_str_with_options(text, yaml_options())
                .map_or(whole, |root| Self::from_yaml(text, root)),
        }
    }

    pub fn range(&self) -> Range<usize> {
        self.range.clone()
    }

    pub fn child(&self, key: &str) -> Option<&Self> {
        match self.children.get_or_init(|| self.open_json()) {
            Children::None => None,
            Children::Items(items) => items.get(key.parse::<usize>().ok()?),
            Children::Entries(entries) => entries.get(key),
        }
    }

    /// Follows `keys` as far as they exist, and returns the deepest value reached.
    pub fn descend(&self, keys: impl IntoIterator<Item = impl AsRef<str>>) -> &Self {
        let deepest = keys.into_iter().try_fold(self, |here, key| here.child(key.as_ref()).ok_or(here));
        deepest.unwrap_or_else(|here| here)
    }

    pub fn find(&self, keys: impl IntoIterator<Item = impl AsRef<str>>) -> Range<usize> {
        self.descend(keys).range()
    }

    fn open_json(&self) -> Children<Self> {
        let text = self.text;
        let children: Children<&RawValue> =
            serde_json::from_str(&text[self.range()]).unwrap_or(Children::None);
        children.map(|raw| {
            let start = raw.get().as_ptr().addr() - text.as_ptr().addr();
            Self { text, range: start..start + raw.get().len(), children: OnceCell::new() }
        })
    }

    fn from_yaml(text: &'a str, YamlNode(node): YamlNode) -> Self {
        let span = node.referenced.span();
        let start = text.floor_char_boundary(span.byte_offset().unwrap_or(0) as usize);
        let end = text.floor_char_boundary(start + span.byte_len().unwrap_or(0) as usize);
        Self {
            text,
            range: start..end,
            children: node.value.map(|child| Self::from_yaml(text, child)).into(),
        }
    }
}

#[derive(serde::Deserialize)]
#[serde(transparent)]
struct YamlNode(Spanned<Children<YamlNode>>);

enum Children<T> {
    None,
    Items(Vec<T>),
    Entries(HashMap<String, T>),
}

impl<T> Children<T> {
    fn map<U>(self, mut convert: impl FnMut(T) -> U) -> Children<U> {
        match self {
            Self::None => Children::None,
            Self::Items(items) => Children::Items(items.into_iter().map(convert).collect()),
            Self::Entries(entries) => {
                Children::Entries(entries.into_iter().map(|(key, child)| (key, convert(child))).collect())
            }
        }
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Children<T> {
    fn deserialize<D: Deserializer<'de>>(parser: D) -> Result<Self, D::Error> {
        parser.deserialize_any(Self::None)
    }
}

macro_rules! childless {
    ($($visit:ident($($scalar:ty)?)),*) => {$(
        fn $visit<E>(self $(, _: $scalar)?) -> Result<Self, E> {
            Ok(Self::None)
        }
    )*};
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for Children<T> {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("any value")
    }

    childless!(
        visit_unit(),
        visit_none(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Self, A::Error> {
        std::iter::from_fn(|| access.next_element().transpose()).collect::<Result<_, _>>().map(Self::Items)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Self, A::Error> {
        std::iter::from_fn(|| access.next_entry().transpose()).collect::<Result<_, _>>().map(Self::Entries)
    }
}
