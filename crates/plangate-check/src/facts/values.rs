//! Parses each SQL text, command, path and URL in a call, once.

use plangate_shell::{ResolvedPath, World};

use super::field::Field;
use super::{CallFacts, PathFact, Role};
use crate::base::tables::{Class, WORKING_FOLDER_KEYS};
use crate::base::url::{self, Destination};
use crate::{BuiltIn, InputError, limits};

impl CallFacts<'_> {
    pub(super) fn parse_values(&mut self) -> Result<(), InputError> {
        let own_folder = self.with_role(Role::Path).find(|field| WORKING_FOLDER_KEYS.contains(&field.key));
        let moved = own_folder.map(|field| World {
            cwd: self.of.checker.world().resolve(&field.text()),
            ..self.of.checker.world().clone()
        });
        let world = moved.as_ref().unwrap_or(self.of.checker.world());
        let may_be_ignored = own_folder.is_some_and(|field| self.is_outside_schema(field));
        let own_folder = own_folder.map(|field| field.place);
        let refuse_if_long = |place, length: usize| match length > limits::CODE_BYTES {
            true => Err(InputError::new(limits::CODE_TOO_LARGE).under(&self.pointer(place))),
            false => Ok(()),
        };
        let (mut queries, mut commands, mut paths, mut urls) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for field in self.fields.all.iter().filter(|field| field.value.is_string() && !field.is_argument) {
            let place = field.place;
            if matches!(field.role, Role::Sql | Role::Shell) {
                refuse_if_long(place, field.text().len())?;
            }
            match field.role {
                Role::Sql => queries.push((place, plangate_sql::analyse(&field.text()))),
                Role::Shell => commands.push((place, plangate_shell::analyse_line(&field.text(), world))),
                Role::Url => {
                    urls.extend(url::destinations(&field.text()).into_iter().map(|found| (place, found)))
                }
                Role::Path if self.is_file_tool() => {
                    paths.push(PathFact { place, path: world.resolve_file(&field.text()), is_remote: false });
                }
                Role::Path => {
                    let from = if own_folder == Some(place) { self.of.checker.world() } else { world };
                    paths.push(PathFact { place, path: path_in(field, from), is_remote: false });
                    if may_be_ignored {
                        let path = path_in(field, self.of.checker.world());
                        if paths.last().is_some_and(|found| found.path != path) {
                            paths.push(PathFact { place, path, is_remote: false });
                        }
                    }
                }
                _ => {}
            }
        }
        for argv in &self.fields.argvs {
            let words: Vec<_> = argv.words.iter().map(|&index| self.fields.all[index].text()).collect();
            refuse_if_long(argv.place, words.iter().map(|word| word.len()).sum())?;
            let words: Vec<&str> = words.iter().map(AsRef::as_ref).collect();
            commands.push((argv.place, plangate_shell::analyse_argv(&words, world)));
        }
        for (place, command) in &mut commands {
            let place = *place;
            queries.extend(command.sql.iter().map(|sql| (place, plangate_sql::analyse(sql))));
            urls.extend(
                command.urls.iter().flat_map(|text| url::destinations(text)).map(|found| (place, found)),
            );
            paths.extend(command.paths.drain(..).map(|found| PathFact {
                place,
                path: found.path,
                is_remote: found.remote,
            }));
        }
        for (place, destination) in &urls {
            if let Destination::File(path) = destination {
                paths.push(PathFact { place: *place, path: world.resolve(path), is_remote: false });
            }
        }
        (self.queries, self.commands, self.paths, self.urls) = (queries, commands, paths, urls);
        Ok(())
    }

    /// Whether the call is to one of the `fs.*` tools, whose paths are known to be this system's.
    pub fn is_file_tool(&self) -> bool {
        matches!(self.form(), Some(BuiltIn::File(_)))
    }

    /// Whether the tool lists its parameters, and `field` is none of them. The tool may then ignore it.
    fn is_outside_schema(&self, field: &Field<'_>) -> bool {
        let listed = self.tool.input_schema().and_then(|schema| schema.as_value()["properties"].as_object());
        let is_nested = self.fields.keys(field.place).nth(1).is_some();
        listed.is_some_and(|listed| is_nested || !listed.contains_key(field.key))
    }
}

/// The path on this machine, which in a mount such as `/data:/mnt:ro` comes first.
fn path_in(field: &Field<'_>, world: &World) -> ResolvedPath {
    let text = field.text();
    let source =
        text.split_once(":/").filter(|(source, _)| field.name.ends_with(Class::Mount) && source.len() != 1);
    world.resolve(source.map_or(&text, |(source, _)| source))
}
