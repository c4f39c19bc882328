//! Places another clock's reading on our timeline, between two readings of the OS clock.

use crate::platform::os;

const MAX_ATTEMPTS: u32 = 3;

pub struct Bracket<T> {
    pub reading: T,
    pub middle_ns: u64,
    pub width_ns: u64,
}

/// The narrowest of a few, or the first that is no wider than `narrow_ns`.
pub fn measure_bracket<T>(narrow_ns: u64, read: impl Fn() -> Option<T>) -> Option<Bracket<T>> {
    let mut best: Option<Bracket<T>> = None;
    for _ in 0..MAX_ATTEMPTS {
        let (before_ns, reading, after_ns) =
            (os::read_monotonic_ns()?, read()?, os::read_monotonic_ns()?);
        let width_ns = after_ns.abs_diff(before_ns);
        if best.as_ref().is_none_or(|best| width_ns < best.width_ns) {
            best = Some(Bracket {
                reading,
                middle_ns: before_ns.midpoint(after_ns),
                width_ns,
            });
        }
        if width_ns <= narrow_ns {
            break;
        }
    }
    best
}
