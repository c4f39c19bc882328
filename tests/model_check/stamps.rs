//! Taking stamps while another thread changes the source or the epoch.

use std::sync::Arc;

use loom::sync::atomic::AtomicU64;

use crate::atomic::Ordering::{AcqRel, Acquire};
use crate::clock::reader::Reader;
use crate::clock::stamps::Stamp;
use crate::source::Source;
use crate::timeline::{SharedTime, calibrate, request_source};
use crate::{explore, spawn};

type Clock = Reader<SharedTime, SharedTime>;

fn create_clock() -> (Arc<Clock>, SharedTime) {
    let time = SharedTime(Arc::new(AtomicU64::new(1_000_000)));
    let clock = Arc::new(Clock::new(time.clone(), time.clone(), true));
    calibrate(&clock, &time);
    clock.now();
    clock.take_stamp_slow();
    (clock, time)
}

fn take_stamp(clock: &Clock) -> Stamp {
    let raw_stamp = clock.stamps().fast_path().try_read(clock.counter());
    raw_stamp.unwrap_or_else(|| clock.take_stamp_slow())
}

#[test]
fn stamp_taken_during_a_change_of_source_converts() {
    explore(1, || {
        let (clock, time) = create_clock();
        let changer = spawn({
            let clock = clock.clone();
            move || {
                clock.add_final_checkpoint();
                request_source(&clock, Source::System);
            }
        });
        let before_ns = time.0.load(Acquire);
        let stamp = take_stamp(&clock);
        let after_ns = time.0.fetch_add(0, AcqRel);
        changer.join().unwrap();
        let ns = clock.convert(stamp).expect("the stamp was lost");
        assert!((before_ns - 100..after_ns + 100).contains(&ns));
    });
}

#[test]
fn interval_never_uses_the_rate_of_another_epoch() {
    explore(2, || {
        let (clock, time) = create_clock();
        let old_stamp = take_stamp(&clock);
        clock.stamps().disable_fast_path(true);
        clock.take_stamp_slow();
        let start = take_stamp(&clock);
        time.0.fetch_add(999, AcqRel);
        let end = take_stamp(&clock);
        let late_writer = spawn({
            let clock = clock.clone();
            move || (clock.stamps().fast_path()).set_verified_rate(old_stamp, 2 << 32)
        });
        let fast_path = clock.stamps().fast_path();
        fast_path.set_verified_rate(end, 1 << 32);
        let interval_ns = fast_path.try_measure_interval(start, end);
        assert!(matches!(interval_ns, None | Some(1000)), "{interval_ns:?}");
        late_writer.join().unwrap();
    });
}
