//! A tool's inferred effect and parameter roles, before any call, for a person to review and correct.

use serde::Serialize;
use serde_json::{Value, json};

use crate::base::effect::CredentialShare;
use crate::base::tables::Class;
use crate::base::words::{Name, words as words_in};
use crate::facts::guess::Guess;
use crate::facts::resolve::{Filler, Quoted};
use crate::facts::role::of_format;
use crate::facts::tool::ToolFacts;
use crate::facts::{CallFacts, PlanFacts};
use crate::read::graph::Graph;
use crate::{
    CallId, Checker, Effect, InputError, ParameterRole, Plan, PlannedCall, Schema, Tool, ToolPolicy, json,
};

/// How many levels of nested parameters are searched for roles.
const DEEPEST: usize = 3;

/// A tool's inferred effect and the inferred roles of its parameters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Profile {
    /// The effect of a call that passes every parameter.
    pub effect: Effect,
    /// Whether the effect depends on each call's SQL, command or HTTP method, which a declared effect would override.
    pub depends_on_call: bool,
    /// The dotted path of each parameter that has a role.
    pub roles: Vec<(String, ParameterRole)>,
    /// The source of each inferred effect, flag and role.
    pub reasons: Vec<Reason>,
}

/// Where one part of a [`Profile`] came from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Reason {
    /// `effect`, a flag such as `sends_data`, or a parameter's path.
    pub about: String,
    /// The inferred value.
    pub value: String,
    /// The source of the inference, phrased to follow "by", such as "the policy".
    pub source: String,
}

impl Checker {
    /// The profile of a tool, by its name and its schema.
    pub fn profile(&self, tool: &Tool) -> Result<Profile, InputError> {
        let parameters =
            tool.input.as_ref().map(|schema| sample(schema.as_value(), DEEPEST)).filter(Value::is_object);
        let plan = Plan::of_call(PlannedCall {
            tool: tool.name.clone(),
            parameters: parameters.unwrap_or(json!({})),
        });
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
            is_ahead: false,
        };
        let (known, resolved) = (
            ToolFacts::of(self, &tool.name, None),
            facts.resolver(Filler::Mark).resolve(id, written, &mut Quoted::default()),
        );
        let call = CallFacts::of(facts, id, &known, (written, &resolved))?;
        let (mut roles, mut reasons) = (Vec::new(), reasons_for_effect(&known, &call.effect));
        for field in
            call.fields.all.iter().filter(|field| field.role != ParameterRole::Plain && !field.is_argument)
        {
            let mut keys: Vec<_> = call.fields.keys(field.place).collect();
            keys.reverse();
            let path = keys.join(".");
            let is_declared = known
                .policy
                .iter()
                .flat_map(|policy| policy.roles.keys())
                .any(|declared| format!(".{path}").ends_with(&format!(".{declared}")));
            let schema = keys
                .iter()
                .try_fold(tool.input.as_ref().map_or(&Value::Null, Schema::as_value), |schema, key| {
                    schema["properties"].get(*key)
                });
            let source = match schema.filter(|schema| of_format(schema) == Some(field.role)) {
                _ if is_declared => "the policy".to_owned(),
                _ if known.is_built_in => "plangate's own definition".to_owned(),
                Some(schema) => format!("the format `{}` in its schema", json::as_text(&schema["format"])),
                None => format!("the name `{}`", field.key),
            };
            reasons.push(Reason {
                about: path.clone(),
                value: json::as_text(&json!(field.role)).into_owned(),
                source,
            });
            roles.push((path, field.role));
        }
        let depends_on_call =
            call.is_http || call.has_role(ParameterRole::Sql) || call.has_role(ParameterRole::Shell);
        let effect =
            if depends_on_call { Effect { kind: known.effect.kind, ..call.effect } } else { call.effect };
        Ok(Profile { effect, depends_on_call, roles, reasons })
    }
}

fn reasons_for_effect(tool: &ToolFacts<'_>, effect: &Effect) -> Vec<Reason> {
    type Flag = (&'static str, bool, fn(&ToolPolicy) -> Option<bool>, fn(&Guess) -> bool);
    let name = tool.listed.map_or(tool.name(), |listed| &listed.name);
    let by_word = |word: &str| format!("the word `{word}` in its name");
    let source = match deciding_word(name, Guess::kind) {
        _ if tool.setting(|policy| policy.effect).is_some() => "the policy".to_owned(),
        _ if tool.is_built_in => "plangate's own definition".to_owned(),
        _ if tool.effect.declared => "its server's annotations".to_owned(),
        word => word
            .or_else(|| words_in(name).find(|word| Name::of(word).has(Class::Writes)))
            .map_or_else(|| "default, since no word of its name says".to_owned(), by_word),
    };
    let flags: [Flag; 4] = [
        ("moves_money", effect.moves_money, |policy| policy.moves_money, Guess::moves_money),
        ("sends_data", effect.sends_data, |policy| policy.sends_data, Guess::sends_data),
        (
            "returns_untrusted",
            effect.returns_untrusted,
            |policy| policy.returns_untrusted,
            Guess::returns_untrusted,
        ),
        (
            "returns_credentials",
            effect.returns_credentials,
            |policy| policy.returns_credentials,
            |guess| guess.credentials() != CredentialShare::None,
        ),
    ];
    let of_flags = flags.into_iter().filter(|(_, is_set, ..)| *is_set).map(|(flag, _, setting, guessed)| {
        let source = match deciding_word(name, guessed) {
            _ if tool.setting(setting).is_some() => "the policy".to_owned(),
            word if guessed(&tool.guess) => {
                word.map_or_else(|| "several words of its name".to_owned(), by_word)
            }
            _ if tool.listed.and_then(|listed| listed.hint("openWorldHint")) == Some(true) => {
                "its server's annotations".to_owned()
            }
            _ => "its name and its parameters together".to_owned(),
        };
        Reason { about: flag.to_owned(), value: "true".to_owned(), source }
    });
    [Reason { about: "effect".to_owned(), value: tool.effect.kind.as_str().to_owned(), source }]
        .into_iter()
        .chain(of_flags)
        .collect()
}

/// Returns the first word of `name` whose removal changes the result of `says`.
fn deciding_word<T: PartialEq>(name: &str, says: fn(&Guess) -> T) -> Option<&str> {
    words_in(name).find(|word| says(&Guess::of(&name.replacen(word, "", 1))) != says(&Guess::of(name)))
}

/// Returns a neutral sample value of the schema's type, so that roles are inferred from names alone.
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
