//! The facts about a call, computed once per check. Rules only read them.

mod background;
pub(crate) mod charge;
pub(crate) mod compute;
mod destination;
pub(crate) mod field;
mod files;
mod folder;
pub(crate) mod guess;
pub(crate) mod path;
pub(crate) mod payment;
mod plan;
pub(crate) mod reach;
pub(crate) mod recipient;
mod refine;
pub(crate) mod resolve;
pub(crate) mod role;
pub(crate) mod tool;
mod values;
pub(crate) mod walk;

use plangate_shell::{HazardKind, ResolvedPath};
use serde_json::Value;

pub(crate) use plan::PlanFacts;
pub(crate) use plangate_shell::UNKNOWN;

use self::field::{Field, Fields, Position};
use self::tool::ToolFacts;
use crate::base::effect::{CredentialShare, Effect};
use crate::base::url::Destination;
use crate::facts::resolve::{Resolved, Template};
use crate::{BuiltIn, CallId, InputError, ParameterRole, Step};

/// The facts about one call: a step's forward call or its undo.
pub(crate) struct CallFacts<'a> {
    pub of: PlanFacts<'a>,
    pub id: CallId,
    pub tool: &'a ToolFacts<'a>,
    /// The parameters, with [`UNKNOWN`] where they are not known yet.
    pub parameters: &'a Value,
    /// The parameters as the tool receives them. Set only if a number in them keeps its original spelling.
    pub spelled: Option<&'a Value>,
    pub templates: &'a [Template<'a>],
    pub fields: Fields<'a>,
    pub effect: Effect,
    pub credentials: CredentialShare,
    pub is_http: bool,
    /// Whether it is a patch that deletes a file.
    pub deletes_by_patch: bool,
    pub queries: Vec<(Position, plangate_sql::Analysis)>,
    pub commands: Vec<(Position, plangate_shell::Analysis)>,
    pub paths: Vec<PathFact>,
    pub urls: Vec<(Position, Destination)>,
}

pub(crate) struct PathFact {
    pub place: Position,
    pub path: ResolvedPath,
    /// It is on another machine or in a container.
    pub is_remote: bool,
}

impl<'a> CallFacts<'a> {
    pub fn of(
        of: PlanFacts<'a>,
        id: CallId,
        tool: &'a ToolFacts<'a>,
        (written, resolved): (&'a Value, &'a Resolved<'a>),
    ) -> Result<Self, InputError> {
        let mut call = Self {
            of,
            id,
            tool,
            parameters: &resolved.value,
            spelled: resolved.spelled.as_ref(),
            templates: &resolved.templates,
            fields: walk::fields(tool, written, resolved, of.has_gaps()),
            effect: tool.effect,
            credentials: tool.credentials,
            is_http: false,
            deletes_by_patch: false,
            queries: Vec::new(),
            commands: Vec::new(),
            paths: Vec::new(),
            urls: Vec::new(),
        };
        call.parse_values()?;
        call.refine_effect();
        Ok(call)
    }

    /// Parses the call as a `BuiltIn`, if the tool has a built-in's name and the parameters fit it.
    pub fn form(&self) -> Option<BuiltIn<'a>> {
        self.tool.is_built_in.then(|| BuiltIn::read(self.tool.name(), self.parameters)?.ok())?
    }

    pub fn step(&self) -> &'a Step {
        &self.of.plan.steps[self.id.step]
    }

    pub fn with_role(&self, role: ParameterRole) -> impl Iterator<Item = &Field<'a>> {
        self.fields.all.iter().filter(move |field| field.role == role)
    }

    pub fn has_role(&self, role: ParameterRole) -> bool {
        self.with_role(role).next().is_some()
    }

    /// The name of the tool's server, or the tool's own name if it has no server.
    pub fn server(&self) -> &str {
        self.tool.listed.map_or(self.tool.name(), |tool| tool.server.as_ref().unwrap_or(&tool.name))
    }

    /// The JSON pointer to `place`, relative to the plan.
    pub fn pointer(&self, place: Position) -> String {
        self.id.pointer(&format!("/parameters{}", self.fields.pointer(place)))
    }

    /// The nearest key above `place`.
    pub fn key(&self, place: Position) -> &'a str {
        self.fields.keys(place).next().unwrap_or_default()
    }

    /// The field at `place`, unless that is a list or an object.
    pub fn field_at(&self, place: Position) -> Option<&Field<'a>> {
        self.fields
            .all
            .binary_search_by_key(&place, |field| field.place)
            .ok()
            .map(|index| &self.fields.all[index])
    }

    /// The index of the template that produced the value at `place`.
    pub fn template_at(&self, place: Position) -> Option<usize> {
        self.field_at(place)?.template
    }

    /// Whether a second check will see values that are not known now.
    pub fn has_gaps(&self) -> bool {
        self.of.has_gaps() && !self.templates.is_empty()
    }

    /// Whether the command at `place` contains an unresolved value.
    pub fn is_open(&self, place: Position) -> bool {
        let argv = self.fields.argvs.iter().find(|argv| argv.place == place);
        argv.is_some_and(|argv| argv.words.iter().any(|&word| self.fields.all[word].is_open))
            || self.field_at(place).is_some_and(|field| field.is_open)
    }

    /// The first hazard of this kind in each command.
    pub fn hazards(&self, kind: HazardKind) -> impl Iterator<Item = (Position, &str)> {
        self.commands.iter().filter_map(move |(place, command)| {
            Some((*place, command.hazards.iter().find(|hazard| hazard.kind == kind)?.reason.as_str()))
        })
    }
}
