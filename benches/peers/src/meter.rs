//! Adds up what a piece of work costs: this thread's CPU time, and heap allocations.

use cpu_time::ThreadTime;

#[derive(Clone, Copy, Debug, Default)]
pub struct Meter {
    pub nanos: f64,
    pub allocations: u64,
    /// Whether callgrind counts this meter's work, when the program is run under it.
    counts_instructions: bool,
}

impl Meter {
    pub fn new(counts_instructions: bool) -> Self {
        Self { counts_instructions, ..Self::default() }
    }

    pub fn measure<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let mut output = None;
        let heap = allocation_counter::measure(|| {
            let start = ThreadTime::now();
            output = Some(if self.counts_instructions { counted_by_callgrind(work) } else { work() });
            self.nanos += start.elapsed().as_nanos() as f64;
        });
        self.allocations += heap.count_total;
        output.expect("the work has run")
    }
}

/// Callgrind is told to collect only inside functions of this name.
#[inline(never)]
fn counted_by_callgrind<T>(work: impl FnOnce() -> T) -> T {
    std::hint::black_box(work())
}
