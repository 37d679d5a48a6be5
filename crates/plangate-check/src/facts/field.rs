//! A call's parameters, flattened into scalars that each know their role and where they came from.

use std::borrow::Cow;

use serde_json::Value;

use super::UNKNOWN;
use super::role::{self, Role};
use super::tables::Class;
use super::tool::ToolFacts;
use super::words::Name;
use crate::json;
use crate::resolve::{Resolved, Template};

/// A scalar in the parameters.
pub(crate) struct Field<'a> {
    pub place: Place,
    /// The nearest key above the value.
    pub key: &'a str,
    pub name: Name,
    pub role: Role,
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
pub(crate) struct Slot<'a> {
    pub place: Place,
    pub key: &'a str,
    pub name: Name,
    pub role: Role,
    /// Whether a key above it, not its own, marks prose or data.
    pub is_in_content: bool,
    /// Whether a key above it marks credentials or a connection.
    pub is_in_connection: bool,
}

/// A position in the parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Place(usize);

/// A list that is one command.
pub(crate) struct Argv {
    pub place: Place,
    /// The indexes of the fields that are its words.
    pub words: Vec<usize>,
}

#[derive(Default)]
pub(crate) struct Fields<'a> {
    pub all: Vec<Field<'a>>,
    /// One for each template, in the same order.
    pub slots: Vec<Slot<'a>>,
    pub argvs: Vec<Argv>,
    /// Each place's parent, and its key or index there. Pointers are made only for findings.
    places: Vec<(Place, Step<'a>)>,
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

/// What is handed down from a value to those inside it.
#[derive(Clone, Copy)]
struct Above<'a> {
    place: Place,
    key: &'a str,
    name: Name,
    declared: Option<Role>,
    schema: Option<&'a Value>,
    template: Option<usize>,
    is_in_content: bool,
    is_in_connection: bool,
    /// Whether this is inside a document that is only carried along, so its keys tell the tool nothing.
    is_cargo: bool,
}

struct Walk<'a, 't> {
    tool: &'t ToolFacts<'a>,
    templates: &'a [Template<'a>],
    /// Whether [`UNKNOWN`] marks a gap, as it does only before the run.
    has_gaps: bool,
    fields: Fields<'a>,
}

impl Place {
    pub const ROOT: Self = Self(usize::MAX);
}

impl<'a> Fields<'a> {
    pub fn of(tool: &ToolFacts<'a>, written: &'a Value, resolved: &'a Resolved<'a>, has_gaps: bool) -> Self {
        let mut walk = Walk { tool, templates: &resolved.templates, has_gaps, fields: Self::default() };
        let root = Above {
            place: Place::ROOT,
            key: "",
            name: Name::default(),
            declared: None,
            schema: tool.listed.and_then(|tool| tool.input.as_ref()).map(crate::Schema::as_value),
            template: None,
            is_in_content: false,
            is_in_connection: false,
            is_cargo: false,
        };
        walk.visit(root, Some(written), &resolved.value);
        walk.fields
    }

    /// The JSON pointer of `place`, from the parameters.
    pub fn pointer(&self, place: Place) -> String {
        match self.places.get(place.0) {
            None => String::new(),
            Some((parent, Step::Key(key))) => json::child(&self.pointer(*parent), key),
            Some((parent, Step::Index(index))) => format!("{}/{index}", self.pointer(*parent)),
        }
    }

    /// Every key in the parameters, with its place.
    pub fn all_keys(&self) -> impl Iterator<Item = (Place, &'a str)> {
        self.places.iter().enumerate().filter_map(|(index, (_, step))| match step {
            Step::Key(key) => Some((Place(index), *key)),
            Step::Index(_) => None,
        })
    }

    /// The places that hold `place`, the nearest first and the root last.
    pub fn ancestors(&self, place: Place) -> impl Iterator<Item = Place> {
        let parent = |place: &Place| self.places.get(place.0).map(|(parent, _)| *parent);
        std::iter::successors(parent(&place), parent)
    }

    /// The keys on the way to `place`, the nearest first.
    pub fn keys(&self, place: Place) -> impl Iterator<Item = &'a str> {
        std::iter::once(place).chain(self.ancestors(place)).filter_map(|place| {
            match self.places.get(place.0) {
                Some((_, Step::Key(key))) => Some(*key),
                _ => None,
            }
        })
    }
}

impl<'a> Field<'a> {
    /// The value as text. [`UNKNOWN`] in it is always a gap, never a character that somebody wrote.
    pub fn text(&self) -> Cow<'a, str> {
        let text = json::as_text(self.value);
        if self.is_open || !text.contains(UNKNOWN) { text } else { text.replace(UNKNOWN, "\u{FFFD}").into() }
    }
}

impl<'a> Walk<'a, '_> {
    fn visit(&mut self, mut above: Above<'a>, written: Option<&'a Value>, value: &'a Value) {
        let next = self.fields.slots.len();
        let is_template = written
            .and_then(Value::as_str)
            .zip(self.templates.get(next))
            .is_some_and(|(text, template)| std::ptr::eq(text, template.written));
        if is_template {
            above.template = Some(next);
            let Above { place, key, name, is_in_content, is_in_connection, .. } = above;
            let role = self.role(above, value);
            self.fields.slots.push(Slot { place, key, name, role, is_in_content, is_in_connection });
        }
        let written = written.filter(|_| !is_template);
        if value.is_object() || value.is_array() {
            let is_carried = above.name.last.is(Class::Content) || self.tool.guess.verb.is(Class::Computes);
            above.is_cargo |=
                is_template && is_carried || above.key == "content" && self.tool.words().is(Class::Files);
        }
        match value {
            Value::Object(entries) => self.visit_object(above, written, entries),
            Value::Array(items) => self.visit_list(above, written, items),
            scalar => {
                let is_open = self.has_gaps
                    && above.template.is_some()
                    && scalar.as_str().is_some_and(|text| text.contains(UNKNOWN));
                let (Above { place, key, name, template, .. }, role) = (above, self.role(above, scalar));
                self.fields.all.push(Field {
                    place,
                    key,
                    name,
                    role,
                    value,
                    template,
                    is_open,
                    is_argument: false,
                });
            }
        }
    }

    fn visit_object(
        &mut self,
        above: Above<'a>,
        written: Option<&'a Value>,
        entries: &'a serde_json::Map<String, Value>,
    ) {
        let mut written = written.and_then(Value::as_object).map(|entries| entries.values());
        let (first_field, first_argv) = (self.fields.all.len(), self.fields.argvs.len());
        for (key, value) in entries {
            let place = self.place(above.place, Step::Key(key));
            let mut inner = Above {
                place,
                key,
                name: Name::of(key),
                schema: above.schema.and_then(|schema| schema.get("properties")?.get(key)),
                is_in_content: above.is_in_content || above.name.last.is(Class::Content),
                is_in_connection: above.is_in_connection
                    || above.name.last.is(Class::Connection)
                    || role::is_credential(above.name),
                ..above
            };
            if inner.name.words == 1 && inner.name.last.is(Class::Value) {
                // `{"name": "DB_PASSWORD", "value": ...}` and `{"amount": {"value": ...}}`
                let named =
                    ["name", "key"].iter().find_map(|label| entries.get(*label)?.as_str()).map(Name::of);
                let outer = named.unwrap_or(above.name);
                if role::sensitivity(outer).is_some() || outer.any.is(Class::Amount) {
                    inner.name = outer;
                }
            }
            let of_object = above.declared.filter(|role| {
                *role != Role::Amount || inner.name.any.is_any(&[Class::Amount, Class::MayBeAmount])
            });
            inner.declared = self.declared(place).or(of_object).or_else(|| role::of_format(inner.schema?));
            self.visit(inner, written.as_mut().and_then(Iterator::next), value);
        }
        if !above.is_cargo && (entries.contains_key("args") || entries.contains_key("arguments")) {
            self.join_program_and_arguments(above.place, first_field, first_argv);
        }
    }

    fn visit_list(&mut self, above: Above<'a>, written: Option<&'a Value>, items: &'a [Value]) {
        let is_command = above.declared.map_or_else(
            || !above.is_cargo && role::holds_command(self.tool, above.name, true),
            |role| role == Role::Shell,
        );
        let holds_lines = above.name.last.is(Class::Commands)
            || items
                .first()
                .and_then(Value::as_str)
                .is_some_and(|first| first.contains(' ') && !first.starts_with(['/', '-']));
        let is_argv =
            is_command && !holds_lines && items.iter().all(|item| !item.is_array() && !item.is_object());
        let first = self.fields.all.len();
        let schema = above.schema.and_then(|schema| schema.get("items"));
        let declared =
            if is_argv { Some(Role::Shell) } else { above.declared.or_else(|| role::of_format(schema?)) };
        for (index, item) in items.iter().enumerate() {
            let place = self.place(above.place, Step::Index(index));
            self.visit(
                Above { place, schema, declared, ..above },
                written.and_then(|list| list.get(index)),
                item,
            );
        }
        if is_argv {
            self.add_argv(above.place, (first..self.fields.all.len()).collect());
        }
    }

    /// `{"command": "git", "args": ["push"]}` is one argv list.
    fn join_program_and_arguments(&mut self, object: Place, first_field: usize, first_argv: usize) {
        let depth_in_object =
            |field: &Field<'_>| self.fields.ancestors(field.place).take(2).position(|place| place == object);
        let mut inside = self.fields.all.iter().enumerate().skip(first_field);
        let is_program = |field: &Field<'_>| {
            let is_named = field.role == Role::Shell && field.name.last.is(Class::Command)
                || matches!(field.key, "program" | "executable" | "binary");
            is_named && depth_in_object(field) == Some(0) && !field.text().trim().contains(' ')
        };
        let arguments = inside.clone().filter(|(_, field)| {
            matches!(field.key, "args" | "arguments") && depth_in_object(field) == Some(1)
        });
        if let Some((program, field)) = inside.find(|(_, field)| is_program(field)) {
            let (place, words): (_, Vec<usize>) =
                (field.place, std::iter::once(program).chain(arguments.map(|(index, _)| index)).collect());
            let mut inner = self.fields.argvs.split_off(first_argv);
            inner.retain(|argv| argv.words.first() != words.get(1));
            self.fields.argvs.extend(inner);
            self.add_argv(place, words);
        }
    }

    fn add_argv(&mut self, place: Place, words: Vec<usize>) {
        for &index in &words {
            let field = &mut self.fields.all[index];
            (field.role, field.is_argument) = (Role::Shell, true);
            if let Some(template) = field.template {
                self.fields.slots[template].role = Role::Shell;
            }
        }
        self.fields.argvs.push(Argv { place, words });
    }

    fn role(&self, above: Above<'a>, value: &Value) -> Role {
        above.declared.unwrap_or_else(|| match role::guess(self.tool, above.name, value) {
            Role::Sql | Role::Shell | Role::Path | Role::Url if above.is_cargo => Role::Plain,
            role => role,
        })
    }

    /// The role that the policy gives to the key at `place`, by its name or its dotted path.
    fn declared(&self, place: Place) -> Option<Role> {
        let roles = &self.tool.policy.as_deref()?.roles;
        let ends_with = |path: &str| {
            let mut keys = self.fields.keys(place);
            path.rsplit('.').all(|wanted| keys.next() == Some(wanted))
        };
        roles
            .iter()
            .filter(|(path, _)| ends_with(path))
            .max_by_key(|(path, _)| path.len())
            .map(|(_, role)| *role)
    }

    fn place(&mut self, parent: Place, step: Step<'a>) -> Place {
        self.fields.places.push((parent, step));
        Place(self.fields.places.len() - 1)
    }
}
