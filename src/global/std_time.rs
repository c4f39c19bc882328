//! Conversions to and from the standard library's clocks.

use core::time::Duration;
use std::sync::OnceLock;
use std::time::SystemTime;

use super::bracket::measure_bracket;
use crate::instant::Instant;
use crate::platform::STD_SHARES_TIMELINE;

/// One moment on both monotonic clocks. Std's is opaque, so it is found by a bracket.
fn measure_anchor() -> (Instant, std::time::Instant) {
    static ANCHOR: OnceLock<(Instant, std::time::Instant)> = OnceLock::new();
    let measure = || {
        measure_bracket(0, || Some(std::time::Instant::now())).map_or_else(
            || (Instant::now(), std::time::Instant::now()),
            |bracket| {
                (
                    Instant::from_nanos(bracket.middle_ns as i64),
                    bracket.reading,
                )
            },
        )
    };
    if STD_SHARES_TIMELINE {
        *ANCHOR.get_or_init(measure)
    } else {
        measure()
    }
}

/// Returns `from` plus `ns`. If that overflows, `ns` is halved until it does not.
fn add_offset<T: Copy>(
    from: T,
    ns: i64,
    add: fn(&T, Duration) -> Option<T>,
    sub: fn(&T, Duration) -> Option<T>,
) -> T {
    let step = if ns < 0 { sub } else { add };
    (0..u64::BITS)
        .find_map(|halvings| step(&from, Duration::from_nanos(ns.unsigned_abs() >> halvings)))
        .unwrap_or(from)
}

/// A round trip is exact, except on macOS: std's clock stops there while the machine sleeps, so each
/// conversion keeps the moment's distance from now.
///
/// ```
/// let start = instrtime::Instant::now();
/// let std_start = std::time::Instant::from(start);
/// println!("{:?}, {:?}", std_start.elapsed(), instrtime::Instant::from(std_start).elapsed());
/// ```
impl From<Instant> for std::time::Instant {
    fn from(instant: Instant) -> Self {
        let (anchor, std_anchor) = measure_anchor();
        add_offset(
            std_anchor,
            instant.as_nanos().saturating_sub(anchor.as_nanos()),
            Self::checked_add,
            Self::checked_sub,
        )
    }
}

impl From<std::time::Instant> for Instant {
    fn from(instant: std::time::Instant) -> Self {
        let (anchor, std_anchor) = measure_anchor();
        anchor + instant.saturating_duration_since(std_anchor)
            - std_anchor.saturating_duration_since(instant)
    }
}

/// As [`Instant::as_unix_nanos`].
impl From<Instant> for SystemTime {
    fn from(instant: Instant) -> Self {
        add_offset(
            Self::UNIX_EPOCH,
            instant.as_unix_nanos(),
            Self::checked_add,
            Self::checked_sub,
        )
    }
}

/// The moment at which the wall clock, as it stands now, shows that time.
impl From<SystemTime> for Instant {
    fn from(time: SystemTime) -> Self {
        let epoch = Self::from_nanos(Self::ZERO.as_unix_nanos().saturating_neg());
        time.duration_since(SystemTime::UNIX_EPOCH)
            .map_or_else(|before| epoch - before.duration(), |after| epoch + after)
    }
}
