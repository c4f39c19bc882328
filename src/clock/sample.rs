//! Measurements of the counter: against the reference, and against itself.

use core::hint::black_box;

use super::reference::Reference;
use crate::platform::{Counter, Fence};

/// An interrupt can widen one bracket, and cold caches another.
const MAX_ATTEMPTS: u32 = 3;

/// The counter and the reference at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Sample {
    /// The middle of the bracket around the reference's read.
    pub counter: u64,
    pub ns: u64,
    /// The bracket's width. Huge if the counter went back inside it.
    pub width_ticks: u64,
    /// What one counter read took.
    pub cost_ticks: u64,
}

impl Sample {
    /// The narrowest of a few brackets, or the first within `narrow_ticks`. `None` if the reference fails.
    #[inline(never)]
    pub fn take(
        counter: &impl Counter,
        fence: Fence,
        reference: &impl Reference,
        narrow_ticks: u64,
    ) -> Option<Self> {
        let mut best = Self::default();
        let mut cost_ticks = u64::MAX;
        for attempt in 0..MAX_ATTEMPTS {
            let first = counter.read_ordered(fence);
            let before = counter.read_ordered(fence);
            let ns = reference.try_now_ns()?;
            let width_ticks = counter.read_ordered(fence).wrapping_sub(before);
            cost_ticks = cost_ticks.min(before.wrapping_sub(first));
            if attempt == 0 || width_ticks <= best.width_ticks {
                let counter = before.wrapping_add(width_ticks / 2);
                best = Self {
                    counter,
                    ns,
                    width_ticks,
                    cost_ticks,
                };
            }
            if width_ticks.max(cost_ticks) <= narrow_ticks {
                break;
            }
        }
        Some(Self { cost_ticks, ..best })
    }
}

/// Returns the counter's increment in ticks.
///
/// Some counters jump by many ticks, plus or minus one, and add a single tick to distinguish two reads
/// in one step. So the step is the spacing of the clusters that deltas fall in, and not the
/// smallest delta.
pub fn measure_step_ticks(counter: &impl Counter, fence: Fence) -> u64 {
    /// Only a counter with a resolution of one tick produces this many consecutive deltas.
    const MIN_CONSECUTIVE_DELTAS: u64 = 6;
    /// The limit on reads while waiting for a slow counter's next increment.
    const MAX_POLL_COUNT: u32 = 300;
    // Under a page of stack in all, or Windows would need a helper from its C runtime.
    let mut deltas = [0; 200];
    for (delay_count, delta) in (0_u32..).zip(&mut deltas) {
        let before = counter.read_ordered(fence);
        (0..delay_count).for_each(|iteration| _ = black_box(iteration));
        // Every other delta is made to span a step, or else to show that the counter advances by single ticks.
        for _ in 0..if delay_count % 2 == 0 {
            1
        } else {
            MAX_POLL_COUNT
        } {
            *delta = counter.read_ordered(fence).wrapping_sub(before);
            if *delta > u64::from(delay_count / 2) % MIN_CONSECUTIVE_DELTAS {
                break;
            }
        }
    }
    // In ascending order, by searching: sorting would bring a panic path into the archive.
    let find_next_delta = |&earlier: &u64| {
        deltas
            .iter()
            .copied()
            .filter(|&delta| delta > earlier)
            .min()
    };
    let min_delta = deltas.iter().copied().min().unwrap_or(0);
    let (mut spacings, mut cluster, mut previous) = ([0; 200], min_delta, min_delta);
    for (delta, spacing) in
        core::iter::successors(find_next_delta(&min_delta), find_next_delta).zip(&mut spacings)
    {
        if delta - previous > 1 {
            *spacing = delta - core::mem::replace(&mut cluster, delta);
        } else if delta - cluster + 1 >= MIN_CONSECUTIVE_DELTAS {
            return 1;
        }
        previous = delta;
    }
    let count = |spacing: u64| spacings.iter().filter(|&&other| other == spacing).count();
    let most_frequent = spacings
        .iter()
        .copied()
        .filter(|&spacing| spacing != 0)
        .max_by_key(|&spacing| (count(spacing), u64::MAX - spacing));
    most_frequent.unwrap_or(1)
}
