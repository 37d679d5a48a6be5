//! Rejects other frameworks' keys for conditions, loops and dry runs. If they were ignored, the step would simply run
//! once, whatever its author meant.

use serde_json::Value;

use super::Object;
use crate::InputError;
use crate::base::text::letters;

/// Returns an error for the first such key in `object`.
pub(super) fn refuse(object: &Object) -> Result<(), InputError> {
    let Some((key, meaning)) = object.iter().find_map(|(key, value)| Some((key, meaning(key, value)?)))
    else {
        return Ok(());
    };
    let help = match meaning {
        Meaning::Condition => "a step's condition is `when`, as in `when: \"found.result.count > 0\"`",
        Meaning::Loop => {
            "a step loops with `for_each`, as in `for_each: \"{{found.result.rows}}\"`; to wait for something, use `expect`"
        }
        Meaning::DryRun => "use `plangate run --dry-run`, or move a tool's own flag into `parameters`",
    };
    Err(InputError::new(format!("`{key}` would be ignored")).help(help).at(key))
}

enum Meaning {
    Condition,
    Loop,
    DryRun,
}

fn meaning(key: &str, value: &Value) -> Option<Meaning> {
    Some(match (letters(key).as_str(), value) {
        // These values just mean "run normally", so ignoring them is safe.
        (_, Value::Null)
        | ("enabled" | "enable" | "active", Value::Bool(true))
        | ("disabled" | "disable" | "skipped" | "dryrun" | "checkmode" | "simulate", Value::Bool(false)) => {
            return None;
        }
        (
            "when" | "if" | "ifnot" | "unless" | "else" | "condition" | "conditions" | "conditional" | "cond"
            | "onlyif" | "onlywhen" | "notif" | "runif" | "runwhen" | "runonlyif" | "runcondition"
            | "executeif" | "executewhen" | "skip" | "skipif" | "skipwhen" | "skipunless" | "enabled"
            | "enabledif" | "disabled",
            _,
        )
        | ("enable" | "active" | "disable" | "skipped", Value::Bool(_)) => Meaning::Condition,
        (
            "loop" | "loopover" | "foreach" | "each" | "iterate" | "iterateover" | "mapover" | "matrix"
            | "repeat" | "repeatuntil" | "until" | "while" | "withitems" | "withlist" | "withdict"
            | "withnested" | "withsequence" | "withfileglob" | "withparam",
            _,
        ) => Meaning::Loop,
        ("dryrun" | "checkmode", _) | ("simulate", Value::Bool(_)) => Meaning::DryRun,
        _ => return None,
    })
}
