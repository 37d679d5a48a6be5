//! What the checker makes of a tool before it has seen a call, for a person to correct.

use serde_json::{Value, json};

use crate::facts::resolve::{Filler, Quoted};
use crate::facts::tool::ToolFacts;
use crate::facts::{CallFacts, PlanFacts};
use crate::read::graph::Graph;
use crate::{Call, CallId, Checker, Effect, InputError, Plan, Role, Tool};

/// How far into nested parameters roles are looked for.
const DEEPEST: usize = 3;

/// What a tool is taken to do, and what its parameters are taken to hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Profile {
    /// The effect of a call that gives every parameter.
    pub effect: Effect,
    /// Whether each call's SQL, command or method says what it does, so that a declared effect would hide that.
    pub depends_on_call: bool,
    /// The dotted path of each parameter that has a role.
    pub roles: Vec<(String, Role)>,
}

impl Checker {
    /// The profile of a tool, by its name and its schema.
    pub fn profile(&self, tool: &Tool) -> Result<Profile, InputError> {
        let parameters =
            tool.input.as_ref().map(|schema| sample(schema.as_value(), DEEPEST)).filter(Value::is_object);
        let plan =
            Plan::of_call(Call { tool: tool.name.clone(), parameters: parameters.unwrap_or(json!({})) });
        let (graph, id, written) =
            (Graph::of(&plan, true), CallId { step: 0, undo: false }, &plan.steps[0].call.parameters);
        let facts = PlanFacts {
            checker: self,
            plan: &plan,
            graph: &graph,
            context: None,
            given: None,
            limit: None,
            run: None,
        };
        let (known, resolved) = (
            ToolFacts::of(self, &tool.name, None),
            facts.resolver(Filler::Mark).resolve(id, written, &mut Quoted::default()),
        );
        let call = CallFacts::of(facts, id, &known, (written, &resolved))?;
        let mut roles = Vec::new();
        for field in call.fields.all.iter().filter(|field| field.role != Role::Plain && !field.is_argument) {
            let mut keys: Vec<_> = call.fields.keys(field.place).collect();
            keys.reverse();
            roles.push((keys.join("."), field.role));
        }
        let depends_on_call = call.is_http || call.has_role(Role::Sql) || call.has_role(Role::Shell);
        let effect =
            if depends_on_call { Effect { kind: known.effect.kind, ..call.effect } } else { call.effect };
        Ok(Profile { effect, depends_on_call, roles })
    }
}

/// A value of the schema's type that says nothing by its own form, so that only names decide.
fn sample(schema: &Value, depth: usize) -> Value {
    let is = |name: &str| {
        schema["type"] == name || schema["type"].as_array().is_some_and(|types| types.contains(&name.into()))
    };
    if let Some(properties) = schema["properties"].as_object() {
        let inner = properties.iter().filter(|_| depth > 0);
        Value::Object(inner.map(|(key, schema)| (key.clone(), sample(schema, depth - 1))).collect())
    } else if is("array") {
        json!([sample(&schema["items"], depth)])
    } else if is("number") || is("integer") {
        json!(1)
    } else if is("boolean") || is("object") {
        json!({})
    } else {
        schema["anyOf"].get(0).map_or(json!("a.b c"), |first| sample(first, depth))
    }
}
