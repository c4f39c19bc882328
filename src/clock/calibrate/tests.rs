//! Each threshold of the calibration, from both sides, on a 1 GHz counter.

use super::{Calibration, Health, Sample};

const US: u64 = 1_000;
const MS: u64 = 1_000_000;

/// Goes through the published form at each step, as the clock does.
#[derive(Clone, Copy)]
struct Fixture {
    words: [u64; Calibration::WORDS],
    sample: Sample,
    health: Health,
}

impl Fixture {
    fn new(width_ticks: u64) -> Self {
        let mut fixture = Self {
            sample: Sample {
                width_ticks,
                ..Sample::default()
            },
            words: [0; Calibration::WORDS],
            health: Health::Good,
        };
        assert!(!fixture.observe_after(MS));
        fixture
    }

    fn new_confirmed(width_ticks: u64) -> Self {
        let mut fixture = Self::new(width_ticks);
        assert!(!fixture.observe_after(4 * MS) && fixture.observe_after(4 * MS));
        fixture
    }

    /// Whether a sample that is `ns` later, with the counter `error_ns` ahead, gives a segment.
    fn observe_with_error(&mut self, ns: u64, error_ns: u64) -> bool {
        self.sample.ns += ns;
        self.sample.counter += ns + error_ns;
        let mut calibration = Calibration::from_words(self.words);
        let outcome = calibration.observe(self.sample);
        (self.words, self.health) = (calibration.to_words(), outcome.health);
        outcome.segment.is_some()
    }

    fn observe_after(&mut self, ns: u64) -> bool {
        self.observe_with_error(ns, 0)
    }

    /// Whether there is a segment, and how many discontinuities.
    fn classify(mut self, ns: u64, error_ns: u64) -> (bool, u64) {
        (
            self.observe_with_error(ns, error_ns),
            Calibration::from_words(self.words).discontinuities,
        )
    }
}

#[test]
fn both_intervals_must_last_100_us() {
    let mut fixture = Fixture::new(40);
    assert!(
        !fixture.observe_after(100 * US - 2) && !fixture.observe_after(1),
        "too short to propose"
    );
    assert!(!fixture.observe_after(1), "proposes");
    assert!(!fixture.observe_after(100 * US - 1), "too short to confirm");
    assert!(
        fixture.observe_after(1) && fixture.observe_after(1),
        "once confirmed, any interval is accepted"
    );
}

#[test]
fn both_intervals_must_far_exceed_their_brackets() {
    let mut fixture = Fixture::new(20 * US);
    assert!(
        !fixture.observe_after(160 * US) && !fixture.observe_after(8),
        "the second proposes"
    );
    assert!(!fixture.observe_after(160 * US) && fixture.observe_after(8));
}

#[test]
fn noise_keeps_the_rate_drift_restarts_it_and_more_is_a_discontinuity() {
    // The brackets, the rate's own uncertainty over 1 ms, the fixed allowance, and 61 ppm.
    let noise_ns = 201 + 47 + 100 + 61;
    let fixture = Fixture::new_confirmed(200);
    assert_eq!(fixture.classify(MS + 1, noise_ns), (true, 0));
    assert_eq!(fixture.classify(MS + 1, noise_ns + 1), (false, 0));
    assert_eq!(fixture.classify(MS + 1, noise_ns + 2000), (false, 0));
    assert_eq!(fixture.classify(MS + 1, noise_ns + 2001), (false, 1));
}

#[test]
fn wide_or_uneven_brackets_give_no_segment() {
    for (usual_ns, next_ns, accepted) in [
        (100, 750, true),
        (100, 751, false),
        (20_000, 50_000, true),
        (20_000, 50_001, false),
        (20_000, 60_000, false),
    ] {
        // A bracket counts as one tick wider than it reads.
        let mut fixture = Fixture::new_confirmed(usual_ns - 1);
        fixture.sample.width_ticks = next_ns - 1;
        assert_eq!(
            fixture.classify(MS, 0),
            (accepted, 0),
            "{usual_ns} {next_ns}"
        );
    }
}

#[test]
fn slow_reads_still_give_segments_until_the_eighth() {
    for (cost_ticks, health) in [(501, Health::Good), (502, Health::Slow)] {
        let mut fixture = Fixture::new_confirmed(40);
        fixture.sample.cost_ticks = cost_ticks;
        assert!((0..7).all(|_| fixture.observe_after(0) && fixture.health == Health::Good));
        assert!(fixture.observe_after(0) && fixture.health == health);
    }
}
