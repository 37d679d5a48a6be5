//! Parses each SQL text, command, path and URL in a call, once.

use plangate_shell::{ResolvedPath, World, is_patch, patched_files};

use super::background::AtStep;
use super::field::{Field, Position};
use super::files::as_strs;
use super::folder::Folders;
use super::{CallFacts, ParameterRole, PathFact};
use crate::base::tables::Class;
use crate::base::url::{self, Destination};
use crate::{BuiltIn, InputError, ShellCall, limits};

impl CallFacts<'_> {
    pub(super) fn parse_values(&mut self) -> Result<(), InputError> {
        self.refuse_long_code()?;
        let (world, folders) = (self.of.checker.world(), Folders::of(self));
        let (mut queries, mut commands, mut paths, mut urls) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let mut deletes = self.tool.takes_patches() && self.parameters["type"] == "delete_file";
        for field in self.fields.all.iter().filter(|field| field.value.is_string() && !field.is_argument) {
            let place = field.place;
            match field.role {
                ParameterRole::Sql => queries.push((place, plangate_sql::analyse(&field.text()))),
                ParameterRole::Url => {
                    urls.extend(url::destinations(&field.text()).into_iter().map(|found| (place, found)))
                }
                ParameterRole::Path if self.is_file_tool() => {
                    paths.push(PathFact { place, path: world.resolve_file(&field.text()), is_remote: false });
                }
                ParameterRole::Path => {
                    let mut found: Vec<_> =
                        folders.worlds_at(place).map(|world| path_in(field, &world)).collect();
                    found.dedup();
                    paths.extend(found.into_iter().map(|path| PathFact { place, path, is_remote: false }));
                }
                ParameterRole::Plain if self.tool.takes_patches() && is_patch(&field.text()) => {
                    for (file, is_deleted) in patched_files(&field.text()) {
                        deletes |= is_deleted;
                        paths.extend(folders.worlds_at(place).map(|world| PathFact {
                            place,
                            path: world.resolve(file),
                            is_remote: false,
                        }));
                    }
                }
                _ => {}
            }
        }
        let background = AtStep(self.of, self.id.step);
        self.each_command(|place, command, world| {
            commands.push((
                place,
                match command {
                    ShellCall::Line(line) => plangate_shell::analyse_line_with(line, world, &background),
                    ShellCall::Argv(words) => {
                        plangate_shell::analyse_argv_with(&as_strs(words), world, &background)
                    }
                },
            ));
        });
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
        self.deletes_by_patch = deletes;
        (self.queries, self.commands, self.paths, self.urls) = (queries, commands, paths, urls);
        Ok(())
    }

    /// Whether the call is to one of the `fs.*` tools, whose paths are known to be local.
    pub fn is_file_tool(&self) -> bool {
        matches!(self.form(), Some(BuiltIn::File(_)))
    }

    /// Calls `visit` with each command, once for each folder that it may start in.
    pub(super) fn each_command(&self, mut visit: impl FnMut(Position, &ShellCall<'_>, &World)) {
        if !self.has_role(ParameterRole::Shell) {
            return;
        }
        let folders = Folders::of(self);
        let mut visit = |place, command: ShellCall<'_>| {
            folders.worlds_at(place).for_each(|world| visit(place, &command, &world))
        };
        for field in
            self.with_role(ParameterRole::Shell).filter(|field| field.value.is_string() && !field.is_argument)
        {
            visit(field.place, ShellCall::Line(&field.text()));
        }
        for argv in &self.fields.argvs {
            visit(
                argv.place,
                ShellCall::Argv(argv.words.iter().map(|&word| self.fields.all[word].text()).collect()),
            );
        }
    }

    fn refuse_long_code(&self) -> Result<(), InputError> {
        let length = |field: &Field<'_>| field.value.as_str().map_or(0, str::len);
        let texts = self
            .fields
            .all
            .iter()
            .filter(|field| matches!(field.role, ParameterRole::Sql | ParameterRole::Shell));
        let texts = texts.filter(|field| !field.is_argument).map(|field| (field.place, length(field)));
        let lists =
            self.fields.argvs.iter().map(|argv| {
                (argv.place, argv.words.iter().map(|&word| length(&self.fields.all[word])).sum())
            });
        match texts.chain(lists).find(|(_, length)| *length > limits::CODE_BYTES) {
            Some((place, _)) => Err(InputError::new(limits::CODE_TOO_LARGE)
                .under(&self.of.as_written(&self.pointer(place)).unwrap_or(self.pointer(place)))),
            None => Ok(()),
        }
    }
}

/// Resolves the field's local path. For a mount such as `/data:/mnt:ro`, that is the first part.
fn path_in(field: &Field<'_>, world: &World) -> ResolvedPath {
    let text = field.text();
    let source =
        text.split_once(":/").filter(|(source, _)| field.name.ends_with(Class::Mount) && source.len() != 1);
    world.resolve(source.map_or(&text, |(source, _)| source))
}
