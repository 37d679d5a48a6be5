//! Walks a call's parameters and assigns each scalar a role.

use serde_json::{Map, Value};

use super::UNKNOWN;
use super::field::{Argv, Field, Fields, Position, Segment, TemplateSlot, Within};
use super::role::{self, Parameter, ScriptKind};
use super::tool::ToolFacts;
use crate::base::key;
use crate::base::tables::Class;
use crate::base::words::Name;
use crate::facts::resolve::{Resolved, Template};
use crate::read::graph::Referent;
use crate::{BuiltIn, ParameterRole, Schema};

/// An object with more entries than this is not treated as a name/value pair.
const LARGEST_PAIR: usize = 16;

/// The walk's state at one position in the parameters.
#[derive(Clone, Copy)]
struct Here<'a> {
    place: Position,
    /// The nearest key.
    key: &'a str,
    name: Name,
    within: Within,
    script: ScriptKind,
    /// The role declared by the policy or the catalog.
    declared: Option<ParameterRole>,
    schema: Option<&'a Value>,
    template: Option<usize>,
}

struct Walk<'a> {
    tool: &'a ToolFacts<'a>,
    templates: &'a [Template<'a>],
    /// Whether [`UNKNOWN`] marks an unresolved value. It does only before the call is due.
    has_gaps: bool,
    fields: Fields<'a>,
}

/// Flattens a call's parameters into fields. `written` has them before their references were resolved.
pub(crate) fn fields<'a>(
    tool: &'a ToolFacts<'a>,
    written: &'a Value,
    resolved: &'a Resolved<'a>,
    has_gaps: bool,
) -> Fields<'a> {
    let mut walk = Walk { tool, templates: &resolved.templates, has_gaps, fields: Fields::default() };
    let root = Here {
        place: Position::ROOT,
        key: "",
        name: Name::default(),
        within: Within::default(),
        script: ScriptKind::Unsaid,
        declared: None,
        schema: tool.listed.and_then(|tool| tool.input.as_ref()).map(Schema::as_value),
        template: None,
    };
    walk.visit(root, Some(written), &resolved.value);
    walk.fields
}

impl<'a> Walk<'a> {
    fn visit(&mut self, mut here: Here<'a>, written: Option<&'a Value>, value: &'a Value) {
        let is_template = written.is_some_and(|written| self.is_next_template(written));
        if is_template {
            here.template = Some(self.fields.slots.len());
            let Here { place, key, name, within, .. } = here;
            self.fields.slots.push(TemplateSlot { place, key, name, role: self.role(here, value), within });
        }
        let written = written.filter(|_| !is_template);
        here.within.payload |= (value.is_object() || value.is_array()) && self.is_payload(here, is_template);
        match value {
            Value::Object(entries) => self.visit_object(here, written, entries),
            Value::Array(items) => self.visit_list(here, written, items),
            scalar => self.add_field(here, scalar),
        }
    }

    fn is_next_template(&self, written: &Value) -> bool {
        let next = self.templates.get(self.fields.slots.len());
        written.as_str().zip(next).is_some_and(|(text, template)| std::ptr::eq(text, template.written))
    }

    /// Whether the value is a document that the tool only passes along, so that its keys imply no roles.
    fn is_payload(&self, here: Here<'a>, is_template: bool) -> bool {
        let is_a_result = || {
            let whole = here.template.and_then(|index| self.templates[index].whole());
            is_template && whole.is_some_and(|splice| matches!(splice.target, Referent::Result(_)))
        };
        let is_content = here.name.ends_with(Class::Content) && !here.name.ends_with(Class::Attachment);
        let runs_code = || self.tool.is_database || self.tool.says_any(&[Class::Shell, Class::Executes]);
        let is_only_carried = || is_content && !runs_code() || self.tool.guess.verb.is(Class::Computes);
        is_a_result() && is_only_carried() || here.key == "content" && self.tool.says(Class::Files)
    }

    fn add_field(&mut self, here: Here<'a>, value: &'a Value) {
        let Here { place, key, name, within, template, .. } = here;
        let is_open =
            self.has_gaps && template.is_some() && value.as_str().is_some_and(|text| text.contains(UNKNOWN));
        let role = self.role(here, value);
        self.fields.all.push(Field {
            place,
            key,
            name,
            role,
            within,
            value,
            template,
            is_open,
            is_argument: false,
        });
    }

    fn visit_object(
        &mut self,
        object: Here<'a>,
        written: Option<&'a Value>,
        entries: &'a Map<String, Value>,
    ) {
        let mut written = written.and_then(Value::as_object).map(Map::values);
        let (first_field, first_argv) = (self.fields.all.len(), self.fields.argvs.len());
        let (within, script) = (object.inside(), self.script_kind(entries));
        let mut has_arguments = false;
        for (key, value) in entries {
            let place = self.fields.add_place(object.place, Segment::Key(key));
            let name = object.name_of(key, entries);
            let schema = object.schema.and_then(|schema| schema.get("properties")?.get(key));
            let declared =
                self.declared(place).or(object.hands_down(name)).or_else(|| role::of_format(schema?));
            let here = Here { place, key, name, within, script, declared, schema, ..object };
            self.visit(here, written.as_mut().and_then(Iterator::next), value);
            has_arguments |= name.is_just(Class::Arguments);
        }
        if has_arguments && !within.payload {
            self.join_program_and_arguments(object.place, first_field, first_argv);
        }
    }

    fn script_kind(&self, entries: &Map<String, Value>) -> ScriptKind {
        if !self.tool.says_any(&[Class::Shell, Class::Executes]) {
            return ScriptKind::Unsaid;
        }
        let mut kind = ScriptKind::Unsaid;
        for (name, value) in entries.iter().map(|(key, value)| (Name::of(key), value)) {
            match value.as_str().filter(|_| name.is_just(Class::Language)) {
                Some(language) if Name::of(language).has(Class::Shell) => return ScriptKind::Shell,
                Some(language) if Name::of(language).has(Class::NotShell) => kind = ScriptKind::NotShell,
                _ if is_a_command_line(name, value) => kind = ScriptKind::NotShell,
                _ => {}
            }
        }
        kind
    }

    fn visit_list(&mut self, list: Here<'a>, written: Option<&'a Value>, items: &'a [Value]) {
        let is_argv = self.is_argv(list, items);
        let first = self.fields.all.len();
        let schema = list.schema.and_then(|schema| schema.get("items"));
        let declared = if is_argv {
            Some(ParameterRole::Shell)
        } else {
            list.declared.or_else(|| role::of_format(schema?))
        };
        for (index, item) in items.iter().enumerate() {
            let place = self.fields.add_place(list.place, Segment::Index(index));
            self.visit(
                Here { place, schema, declared, ..list },
                written.and_then(|items| items.get(index)),
                item,
            );
        }
        if is_argv {
            self.add_argv(list.place, (first..self.fields.all.len()).collect());
        }
    }

    /// Whether a list is the words of one command, and not several commands.
    fn is_argv(&self, list: Here<'a>, items: &[Value]) -> bool {
        let is_shell = list
            .declared
            .map_or_else(|| self.parameter(list).holds_commands(), |role| role == ParameterRole::Shell);
        let is_a_line = |item: &str| item.contains(' ') && !item.starts_with(['/', '-']);
        let holds_lines = list.name.ends_with(Class::Commands)
            || items.first().and_then(Value::as_str).is_some_and(is_a_line);
        is_shell && !holds_lines && items.iter().all(|item| !item.is_array() && !item.is_object())
    }

    /// Joins a program and its arguments, as in `{"command": "git", "args": ["push"]}`, into one argv list.
    fn join_program_and_arguments(&mut self, object: Position, first_field: usize, first_argv: usize) {
        let depth =
            |field: &Field<'_>| self.fields.ancestors(field.place).take(2).position(|place| place == object);
        let inside = self.fields.all.iter().enumerate().skip(first_field);
        let programs = inside.clone().filter(|(_, field)| depth(field) == Some(0) && is_a_program(field));
        let program = programs.min_by_key(|(_, field)| (field.role != ParameterRole::Shell, field.key));
        let Some((index, &Field { place, .. })) = program else { return };
        let arguments =
            inside.filter(|(_, field)| field.name.is_just(Class::Arguments) && depth(field) == Some(1));
        let words: Vec<usize> = std::iter::once(index).chain(arguments.map(|(index, _)| index)).collect();

        // The arguments may already have been recorded as a command of their own, so drop that one.
        let mut found_inside = self.fields.argvs.split_off(first_argv);
        found_inside.retain(|argv| argv.words.first() != words.get(1));
        self.fields.argvs.extend(found_inside);
        self.add_argv(place, words);
    }

    fn add_argv(&mut self, place: Position, words: Vec<usize>) {
        for &index in &words {
            let field = &mut self.fields.all[index];
            (field.role, field.is_argument) = (ParameterRole::Shell, true);
            if let Some(template) = field.template {
                self.fields.slots[template].role = ParameterRole::Shell;
            }
        }
        self.fields.argvs.push(Argv { place, words });
    }

    fn role(&self, here: Here<'a>, value: &Value) -> ParameterRole {
        here.declared.unwrap_or_else(|| {
            let guess = || self.parameter(here).role(value);
            if !self.tool.is_own() {
                return guess();
            }
            let parameter = self.fields.keys(here.place).last().unwrap_or_default();
            // Data that a built-in tool only passes along is for someone else, so it names no local file.
            let carried =
                || Some(guess()).filter(|role| *role != ParameterRole::Path).unwrap_or(ParameterRole::Plain);
            BuiltIn::role_of(parameter).unwrap_or_else(carried)
        })
    }

    fn parameter(&self, here: Here<'a>) -> Parameter<'a> {
        Parameter { tool: self.tool, key: here.name, within: here.within, script: here.script }
    }

    /// The role that the policy gives to the key at `place`, by its name or its dotted path.
    fn declared(&self, place: Position) -> Option<ParameterRole> {
        let roles = &self.tool.policy.as_deref()?.roles;
        let leads_here = |path: &str| {
            let mut keys = self.fields.keys(place);
            path.rsplit('.').all(|wanted| keys.next() == Some(wanted))
        };
        roles
            .iter()
            .filter(|(path, _)| leads_here(path))
            .max_by_key(|(path, _)| path.len())
            .map(|(_, role)| *role)
    }
}

impl Here<'_> {
    /// Returns the `Within` flags for this object's children, including what its own key implies.
    fn inside(&self) -> Within {
        let Self { name, within, .. } = *self;
        Within {
            content: within.content || name.ends_with(Class::Content),
            connection: within.connection || name.ends_with(Class::Connection) || key::is_credential(name),
            recipient: within.recipient || name.ends_with(Class::Recipient),
            bindings: within.bindings || name.ends_with(Class::Bindings),
            annotations: within.annotations || name.ends_with(Class::Annotations),
            payload: within.payload,
        }
    }

    /// Returns the name of the entry at `key`. In `{"name": "DB_PASSWORD", "value": ...}`, it comes from a sibling.
    fn name_of(&self, key: &str, entries: &Map<String, Value>) -> Name {
        let own = Name::of(key);
        let labels =
            entries.iter().filter(|(key, value)| value.is_string() && Name::of(key).is_just(Class::Label));
        let label = || labels.min_by_key(|(key, _)| (*key != "name", *key))?.1.as_str();
        let label = if own.is_just(Class::Value) && entries.len() <= LARGEST_PAIR { label() } else { None };
        key::nested(label.map_or(self.name, Name::of), own)
    }

    /// Returns the declared role that `entry` inherits from this object. An amount's `currency` does not inherit it.
    fn hands_down(&self, entry: Name) -> Option<ParameterRole> {
        self.declared.filter(|role| {
            *role != ParameterRole::Amount || key::is_amount(entry) || entry.has(Class::MayBeAmount)
        })
    }
}

/// Whether the entry is a command line. `shell: bash` is not: it only names the shell that runs the command.
fn is_a_command_line(name: Name, value: &Value) -> bool {
    let names_a_shell = || value.as_str().is_none_or(|text| !text.contains(' ')) && name.has(Class::Shell);
    name.is_just(Class::Command) && !names_a_shell()
}

fn is_a_program(field: &Field<'_>) -> bool {
    let is_a_command = field.role == ParameterRole::Shell && field.name.ends_with(Class::Command);
    (is_a_command || field.name.is_just(Class::Program)) && !field.text().trim().contains(' ')
}
