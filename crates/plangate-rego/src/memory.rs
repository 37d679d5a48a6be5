//! Estimates the memory that one evaluation uses, without needing a custom global allocator.

use std::sync::Arc;

use regorus::Value;

pub(crate) const LIMIT: usize = 256 << 20;
/// The bytes charged for one member of a collection, doubled to allow for spare capacity.
pub(crate) const SLOT: usize = 2 * size_of::<Value>();
const FIRST_SWEEP: usize = 1 << 20;

/// Tracks the values that built-ins have created, and the bytes that comprehensions and rules have collected.
#[derive(Default)]
pub(crate) struct MemoryEstimate {
    made: Vec<(Value, usize)>,
    made_bytes: usize,
    collected_bytes: usize,
    after_last_sweep: usize,
}

impl MemoryEstimate {
    /// Whether `bytes` more would stay within the limit. When usage has grown, first releases values no longer in use.
    pub(crate) fn has_room(&mut self, bytes: usize) -> bool {
        let fits = |ledger: &Self| bytes.saturating_add(ledger.made_bytes + ledger.collected_bytes) <= LIMIT;
        if !fits(self) || self.made_bytes > 2 * self.after_last_sweep + FIRST_SWEEP {
            self.made.retain(|(value, _)| owners(value) > 1);
            self.made_bytes = self.made.iter().map(|(_, bytes)| bytes).sum();
            self.after_last_sweep = self.made_bytes;
        }
        fits(self)
    }

    pub(crate) fn collect(&mut self, bytes: usize) {
        self.collected_bytes += bytes;
    }

    /// Counts a built-in's result, if it is newly allocated, for as long as the interpreter holds a reference to it.
    pub(crate) fn hold(&mut self, value: &Value) {
        if owners(value) == 1 {
            let bytes = new_bytes(value);
            self.made_bytes += bytes;
            self.made.push((value.clone(), bytes));
        }
    }
}

fn owners(value: &Value) -> usize {
    match value {
        Value::String(shared) => Arc::strong_count(shared),
        Value::Array(shared) => Arc::strong_count(shared),
        Value::Set(shared) => Arc::strong_count(shared),
        Value::Object(shared) => Arc::strong_count(shared),
        _ => 0,
    }
}

/// Iterates over the members of a collection, including an object's keys.
pub(crate) fn children(value: &Value) -> Box<dyn Iterator<Item = &Value> + '_> {
    match value {
        Value::Array(items) => Box::new(items.iter()),
        Value::Set(items) => Box::new(items.iter()),
        Value::Object(fields) => Box::new(fields.iter().flat_map(|(key, value)| [key, value])),
        _ => Box::new(std::iter::empty()),
    }
}

fn new_bytes(value: &Value) -> usize {
    SLOT + match value {
        _ if owners(value) != 1 => 0,
        Value::String(text) => text.len(),
        collection => children(collection).map(new_bytes).sum(),
    }
}

/// Returns the size of `value` as a JSON tree, counting a shared part each time it appears. Stops once past [`LIMIT`].
pub(crate) fn written_bytes(value: &Value) -> usize {
    fn add(value: &Value, total: &mut usize) -> bool {
        *total +=
            size_of::<serde_json::Value>() + if let Value::String(text) = value { text.len() } else { 0 };
        *total <= LIMIT && children(value).all(|child| add(child, total))
    }
    let mut total = 0;
    add(value, &mut total);
    total
}

pub(crate) fn is_vast(value: &Value) -> bool {
    written_bytes(value) > LIMIT
}
