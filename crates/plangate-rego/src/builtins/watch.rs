//! Runs each built-in call of an evaluation within the memory limit, and records the calls that fail.

use std::cell::RefCell;
use std::time::{SystemTime, UNIX_EPOCH};

use regorus::Value;
use regorus::unstable::Span;

use super::{Body, Builtin, Fault, Outcome, borrowed, size};
use crate::memory::{LIMIT, MemoryEstimate};
use crate::unchecked::Failures;
use crate::{Error, PolicyAnswer};

/// One call of a built-in in a policy.
#[derive(Clone)]
pub(crate) struct Site {
    pub(crate) builtin: Builtin,
    pub(crate) span: Span,
}

struct Evaluation {
    ledger: MemoryEstimate,
    failures: Failures,
    fatal: Option<Error>,
    now: Option<Value>,
}

thread_local! {
    /// The current evaluation. It is thread-local because regorus passes a function only its arguments, and evaluates
    /// on the caller's thread.
    static EVALUATION: RefCell<Evaluation> = RefCell::new(Evaluation::new(Value::Undefined));
}

impl Evaluation {
    fn new(input: Value) -> Self {
        Self { ledger: MemoryEstimate::default(), failures: Failures::new(input), fatal: None, now: None }
    }
}

/// Runs `evaluate` with fresh state for `input`. Returns its result, and an answer for each built-in call that failed.
pub(crate) fn watch<T>(input: Value, evaluate: impl FnOnce() -> T) -> Result<(T, Vec<PolicyAnswer>), Error> {
    let idle = EVALUATION.replace(Evaluation::new(input));
    let result = evaluate();
    let evaluation = EVALUATION.replace(idle);
    evaluation.fatal.map_or(Ok((result, evaluation.failures.into_answers())), Err)
}

/// Fails unless `bytes` more would fit within the memory limit.
pub(super) fn reserve(bytes: usize) -> Outcome<()> {
    let fits = EVALUATION.with_borrow_mut(|evaluation| evaluation.ledger.has_room(bytes));
    if fits { Ok(()) } else { Err(Fault::TooLarge) }
}

/// Implements `time.now_ns`, which returns the same time throughout an evaluation.
pub(super) fn now_ns(_: &[Value]) -> Outcome {
    let now = || SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos().into();
    Ok(EVALUATION.with_borrow_mut(|evaluation| evaluation.now.get_or_insert_with(now).clone()))
}

impl Site {
    pub(crate) fn call(&self, arguments: &[Value]) -> anyhow::Result<Value> {
        let (name, outcome) = (self.builtin.name, self.run(arguments));
        EVALUATION.with_borrow_mut(|evaluation| {
            let message = match outcome {
                Ok(value) => {
                    evaluation.ledger.hold(&value);
                    return Ok(value);
                }
                Err(Fault::Unusable) => {
                    evaluation.failures.add(self, arguments);
                    return Ok(Value::Undefined);
                }
                Err(Fault::TooLarge) => {
                    format!("{name} would pass the Rego memory limit of {} MiB", LIMIT >> 20)
                }
                Err(Fault::Unsupported(why)) => format!("{name}: {why}"),
            };
            // Store the error too, because regorus ignores some errors and flattens others to text.
            Err(evaluation.fatal.get_or_insert(Error::at(&self.span, message)).clone().into())
        })
    }

    fn run(&self, arguments: &[Value]) -> Outcome {
        reserve(size::estimate(self.builtin.name, arguments))?;
        match self.builtin.body {
            Body::Own(function) => function(arguments),
            Body::Regorus(function) => borrowed::call(self.builtin.name, function, &self.span, arguments),
            Body::Keep(bytes) => {
                EVALUATION.with_borrow_mut(|evaluation| evaluation.ledger.collect(bytes));
                Ok(arguments[0].clone())
            }
        }
    }
}
