//! Finds the working directory for a call's relative paths, when a parameter names one.

use std::borrow::Cow;

use foldhash::HashMap;
use plangate_shell::World;

use super::CallFacts;
use super::field::{Field, Position};
use crate::ParameterRole;
use crate::base::tables::WORKING_FOLDER_KEYS;

/// Maps each object in the parameters to the nearest `cwd`-like field inside it, and that field's depth.
pub(super) struct Folders<'c> {
    call: &'c CallFacts<'c>,
    nearest: HashMap<Position, (usize, &'c Field<'c>)>,
}

impl<'c> Folders<'c> {
    pub fn of(call: &'c CallFacts<'c>) -> Self {
        let mut nearest = HashMap::<Position, (usize, &Field<'_>)>::default();
        let rank = |(distance, field): (usize, &Field<'c>)| {
            (distance, WORKING_FOLDER_KEYS.iter().position(|key| *key == field.key), field.text())
        };
        for field in
            call.with_role(ParameterRole::Path).filter(|field| WORKING_FOLDER_KEYS.contains(&field.key))
        {
            for (distance, place) in call.fields.ancestors(field.place).enumerate() {
                if nearest.get(&place).is_none_or(|rival| rank((distance, field)) < rank(*rival)) {
                    nearest.insert(place, (distance, field));
                }
            }
        }
        Self { call, nearest }
    }

    /// Returns each `World` in which to resolve the path or command at `place`: two if the tool may ignore the named
    /// working directory.
    pub fn worlds_at(&self, place: Position) -> impl Iterator<Item = Cow<'c, World>> + use<'c> {
        let start = self.call.of.checker.world();
        let around = || self.call.fields.ancestors(place).filter_map(|place| self.nearest.get(&place));
        let found = if self.nearest.is_empty() {
            None
        } else {
            around().find(|(distance, _)| *distance == 0).or(around().next())
        };
        let found = found.filter(|(_, folder)| folder.place != place);
        let moved = found.map(|(_, folder)| World { cwd: start.resolve(&folder.text()), ..start.clone() });
        let is_sure =
            found.is_some_and(|(distance, folder)| *distance == 0 && !self.is_outside_schema(folder));
        let may_stay = !is_sure && moved.as_ref() != Some(start);
        moved.map(Cow::Owned).into_iter().chain(may_stay.then_some(Cow::Borrowed(start)))
    }

    /// Whether the tool's schema lists its parameters and `field` is not one of them.
    fn is_outside_schema(&self, field: &Field<'_>) -> bool {
        let listed =
            self.call.tool.input_schema().and_then(|schema| schema.as_value()["properties"].as_object());
        let is_nested = self.call.fields.keys(field.place).nth(1).is_some();
        listed.is_some_and(|listed| is_nested || !listed.contains_key(field.key))
    }
}
