//! The adapter for `#[serde(with = "nested")]`, which serialises a field in its stored form, whether it is bare or
//! inside a list, an option or a pointer.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A type that has a stored form.
pub(super) trait Stored: Sized {
    fn write<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error>;
    fn read<'de, D: Deserializer<'de>>(input: D) -> Result<Self, D::Error>;
}

/// Implements `Stored` for each `Type => StoredForm` pair.
macro_rules! stored_as {
    ($($type:ty => $form:ty),* $(,)?) => {$(
        impl nested::Stored for $type {
            fn write<S: serde::Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
                <$form>::serialize(self, output)
            }

            fn read<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                <$form>::deserialize(input)
            }
        }
    )*};
}
pub(super) use stored_as;

pub(super) fn serialize<T: Stored, S: Serializer>(value: &T, output: S) -> Result<S::Ok, S::Error> {
    value.write(output)
}

pub(super) fn deserialize<'de, T: Stored, D: Deserializer<'de>>(input: D) -> Result<T, D::Error> {
    T::read(input)
}

/// Wraps an item of a list or an option, so that serde uses its stored form.
struct Item<T>(T);

impl<T: Stored> Serialize for Item<&T> {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        self.0.write(output)
    }
}

impl<'de, T: Stored> Deserialize<'de> for Item<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        T::read(input).map(Self)
    }
}

impl<T: Stored> Stored for Vec<T> {
    fn write<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.collect_seq(self.iter().map(Item))
    }

    fn read<'de, D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Ok(Vec::<Item<T>>::deserialize(input)?.into_iter().map(|item| item.0).collect())
    }
}

impl<T: Stored> Stored for Option<T> {
    fn write<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        self.as_ref().map(Item).serialize(output)
    }

    fn read<'de, D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Ok(Option::<Item<T>>::deserialize(input)?.map(|item| item.0))
    }
}

impl<T: Stored> Stored for Box<T> {
    fn write<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        T::write(self, output)
    }

    fn read<'de, D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        T::read(input).map(Self::new)
    }
}

impl<T: Stored> Stored for Arc<T> {
    fn write<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        T::write(self, output)
    }

    fn read<'de, D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        T::read(input).map(Self::new)
    }
}

impl<T: Stored + Clone> Stored for Cow<'_, T> {
    fn write<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        T::write(self, output)
    }

    fn read<'de, D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        T::read(input).map(Self::Owned)
    }
}
