//! The limits that keep time, memory and stack in proportion to the input.

/// The longest text that is analysed, in bytes.
pub const MAX_LENGTH: usize = 1 << 20;

const MAX_DEPTH: usize = 40;
const BASE_WORK: usize = 1 << 21;
const WORK_PER_BYTE: usize = 32;

/// The work and nesting budget of one analysis. A unit of work is about one byte read or produced.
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

    /// Adds budget for another text of this length, unless the budget was already exceeded.
    pub fn extend(&mut self, length: usize) {
        self.work += if self.exceeded { 0 } else { length * WORK_PER_BYTE };
    }

    /// Deducts `work` from the budget. Returns false if too little was left, and the caller must then skip the work.
    pub fn spend(&mut self, work: usize) -> bool {
        let affordable = work < self.work;
        self.work = self.work.saturating_sub(work);
        self.exceeded |= !affordable;
        affordable
    }

    /// Enters one nesting level, or returns false at a limit. After true, the caller must call [`Self::ascend`].
    pub fn descend(&mut self) -> bool {
        let allowed = self.depth < MAX_DEPTH && self.spend(1);
        self.depth += usize::from(allowed);
        self.exceeded |= !allowed;
        allowed
    }

    pub fn ascend(&mut self) {
        self.depth -= 1;
    }

    /// Whether any work was skipped because of a limit.
    pub fn is_exceeded(&self) -> bool {
        self.exceeded
    }
}
