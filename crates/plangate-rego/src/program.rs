//! Loads lowered policies into regorus, and evaluates them within the time and memory limits.

use std::num::{NonZeroU32, NonZeroUsize};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use regorus::unstable::Span;
use regorus::utils::limits::ExecutionTimerConfig;
use regorus::{Engine, LimitError, PolicyLengthConfig, Value};

use crate::catalog::RuleIndex;
use crate::input::Reads;
use crate::lower::{OWN_PACKAGE, lower, origin, original_name, site_name, unsafe_variable};
use crate::{Error, PolicyAnswer, builtins};

const TIME_LIMIT: Duration = Duration::from_secs(5);
/// The number of interpreter steps between checks of the time limit.
const CLOCK_INTERVAL: NonZeroU32 = NonZeroU32::new(64).unwrap();

/// Lifts regorus's length limits. The user's files have already passed them, and the lowered text is longer.
const ANY_LENGTH: PolicyLengthConfig = PolicyLengthConfig {
    max_col: NonZeroU32::MAX,
    max_file_bytes: NonZeroUsize::MAX,
    max_lines: NonZeroUsize::MAX,
};

pub(crate) struct Program {
    /// Prepared once; each evaluation works on a clone, which shares the policies.
    engine: Engine,
    modules: Vec<String>,
    places: Vec<Span>,
    pub(crate) reads: Reads,
}

impl Program {
    /// Lowers and loads the policies. `own_rules` is Rego text that defines the rules [`Self::evaluate`] can query.
    pub(crate) fn compile(catalog: &RuleIndex, own_rules: &str, tests: bool) -> Result<Self, Error> {
        let mut lowered = lower(catalog, tests)?;
        lowered
            .modules
            .push(format!("package {OWN_PACKAGE}\nready := true\n{own_rules}{}", lowered.own_rules));
        let mut program = Self {
            engine: Engine::new(),
            modules: lowered.modules,
            places: lowered.places,
            reads: lowered.reads,
        };
        guarded(|| program.prepare(lowered.sites)).map_err(|error| program.explain(&error))?;
        Ok(program)
    }

    fn prepare(&mut self, sites: Vec<builtins::Site>) -> anyhow::Result<()> {
        let engine = &mut self.engine;
        engine.set_policy_length_config(ANY_LENGTH);
        engine.set_execution_timer_config(ExecutionTimerConfig {
            limit: TIME_LIMIT,
            check_interval: CLOCK_INTERVAL,
        });
        for (index, text) in self.modules.iter().enumerate() {
            engine.add_policy(index.to_string(), text.clone())?;
        }
        for (index, site) in sites.into_iter().enumerate() {
            let arity = u8::try_from(site.builtin.arity)?;
            engine.add_extension(
                site_name(index),
                arity,
                Box::new(move |values: Vec<Value>| site.call(&values)),
            )?;
        }
        // regorus analyses the policies on the first evaluation. Trigger that here, so all clones share the result.
        engine.eval_rule(format!("data.{OWN_PACKAGE}.ready")).map(drop)
    }

    /// Evaluates one of the `own_rules`. Returns its value, and an answer for each built-in call that failed.
    pub(crate) fn evaluate(&self, rule: &str, input: Value) -> Result<(Value, Vec<PolicyAnswer>), Error> {
        let mut engine = self.engine.clone();
        engine.set_input(input.clone());
        let (value, unchecked) =
            builtins::watch(input, || guarded(|| engine.eval_rule(format!("data.{OWN_PACKAGE}.{rule}"))))?;
        Ok((value.map_err(|error| self.explain(&error))?, unchecked))
    }

    /// Maps a regorus error to its location in the user's file, and rewords it, because regorus quotes input values.
    fn explain(&self, error: &anyhow::Error) -> Error {
        if let Some(LimitError::TimeLimitExceeded { .. }) = error.downcast_ref() {
            return Error::new(format!(
                "the Rego policies ran past the time limit of {} s",
                TIME_LIMIT.as_secs()
            ));
        }
        let error = Error::from_regorus(error);
        let message = reword(&error.message);
        let module = error.file.and_then(|index| self.modules.get(index.parse::<usize>().ok()?));
        match module.zip(error.line).and_then(|(module, line)| origin(module, line, &self.places)) {
            Some(span) => Error::at(span, message),
            None => Error::new(message),
        }
    }
}

fn guarded<T>(work: impl FnOnce() -> anyhow::Result<T>) -> anyhow::Result<T> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(anyhow::anyhow!("the Rego interpreter failed")))
}

fn reword(message: &str) -> String {
    const CONFLICTS: &[&str] =
        &["multiple outputs", "value for key", "rule conflicts", "previous value is not"];
    if CONFLICTS.iter().any(|mark| message.contains(mark)) {
        return "conflict: a rule, a function or a key has more than one value".to_owned();
    }
    if message.contains("evaluation nesting") {
        return "rules and functions are nested past the interpreter's depth limit".to_owned();
    }
    match message.split_once(" is unsafe").and_then(|(before, _)| before.rsplit(' ').next()) {
        Some(name) => unsafe_variable(original_name(name.trim_matches('`'))),
        None => message.split(['{', '[', '"']).next().unwrap_or_default().trim().to_owned(),
    }
}
