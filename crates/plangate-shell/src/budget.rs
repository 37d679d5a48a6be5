//! The limits that keep time, memory and stack in proportion to the input.

/// The longest text that is analysed, in bytes.
pub const MAX_LENGTH: usize = 1 << 20;

const MAX_DEPTH: usize = 40;
const BASE_WORK: usize = 1 << 21;
const WORK_PER_BYTE: usize = 32;

/// The work and nesting left to one analysis. A unit of work is about one byte read or made.
pub(crate) struct Fuel {
    work: usize,
    depth: usize,
    exceeded: bool,
}

impl Fuel {
    pub fn for_length(length: usize) -> Self {
        let work = if length > MAX_LENGTH { 0 } else { BASE_WORK + length * WORK_PER_BYTE };
        Self { work, depth: 0, exceeded: false }
    }

    /// Allows for a further text of this length.
    pub fn extend(&mut self, length: usize) {
        self.work += if self.exceeded { 0 } else { length * WORK_PER_BYTE };
    }

    /// Pays for `work`, or says that it must be left undone.
    pub fn spend(&mut self, work: usize) -> bool {
        let affordable = work < self.work;
        self.work = self.work.saturating_sub(work);
        self.exceeded |= !affordable;
        affordable
    }

    /// Goes one level deeper, if it may. [`Self::ascend`] must follow.
    pub fn descend(&mut self) -> bool {
        let allowed = self.depth < MAX_DEPTH && self.spend(1);
        self.depth += usize::from(allowed);
        self.exceeded |= !allowed;
        allowed
    }

    pub fn ascend(&mut self) {
        self.depth -= 1;
    }

    /// Whether anything was left undone.
    pub fn is_exceeded(&self) -> bool {
        self.exceeded
    }
}
