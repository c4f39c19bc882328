//! Publishing and reading segments.

use std::sync::Arc;

use loom::sync::atomic::AtomicU64;

use crate::atomic::Ordering::{AcqRel, Acquire, Release};
use crate::clock::reader::Reader as Clock;
use crate::clock::reference::Reference;
use crate::clock::timeline::{Mode, Next, Segment, Timeline};
use crate::platform::{Counter, CounterFacts, Fence};
use crate::source::{Settings, Source};
use crate::{explore, spawn};

const COUNTING: Mode = Mode::Counting(Fence::Lfence);

/// Every field depends on `id`, so that a mix of two segments shows in any reading.
fn publish(timeline: &Timeline<2>, id: u64) -> Option<u64> {
    let segment = Segment {
        base: 0,
        span: 10 * id,
        ns: 1000 * id,
        scale: id << 32,
    };
    timeline.publish(
        timeline.load_head(),
        Next::Segment(segment, Fence::Lfence),
        &[id, id],
    )
}

#[test]
fn reader_never_sees_a_torn_slot() {
    explore(2, || {
        let timeline = Arc::new(Timeline::<2>::new());
        publish(&timeline, 1);
        let writer = spawn({
            let timeline = timeline.clone();
            // The second of these reuses the slot that the reader may be in.
            move || (publish(&timeline, 2), publish(&timeline, 3))
        });
        let head = timeline.load_head();
        assert!(matches!(
            timeline.map_counter(head, 1),
            None | Some(1001 | 2002 | 3003)
        ));
        assert!(matches!(
            timeline.load_ceiling(head),
            None | Some(1010 | 2040 | 3090)
        ));
        assert!(
            timeline
                .load_payload(head)
                .is_none_or(|[first, second]| first == second && first != 0)
        );
        assert_eq!(writer.join().unwrap(), (Some(2000), Some(3000)));
    });
}

#[test]
fn racing_writers_never_share_a_slot() {
    explore(2, || {
        let timeline = Arc::new(Timeline::<2>::new());
        let other_writer = spawn({
            let timeline = timeline.clone();
            move || publish(&timeline, 2)
        });
        let results = [
            publish(&timeline, 1),
            publish(&timeline, 3),
            other_writer.join().unwrap(),
        ];
        let head = timeline.load_head();
        let id = timeline.load_payload(head).unwrap()[0];
        assert!(
            results.contains(&Some(1000 * id)) && timeline.map_counter(head, 1) == Some(1001 * id)
        );
    });
}

#[test]
fn writer_cannot_publish_below_a_read_of_the_reference() {
    explore(4, || {
        let timeline = Arc::new(Timeline::<2>::new());
        let head = timeline.load_head();
        let reader = spawn({
            let timeline = timeline.clone();
            move || timeline.commit_reading(head, 5000, Mode::Sparse)
        });
        let ns = timeline.load_ceiling(head).unwrap().max(1000);
        let segment = Segment {
            base: 0,
            span: 10,
            ns,
            scale: 1 << 32,
        };
        timeline.publish(head, Next::Segment(segment, Fence::Lfence), &[0, 0]);
        let returned_ns = reader.join().unwrap().unwrap_or(0);
        assert!(!timeline.load_head().is(COUNTING) || ns >= returned_ns);
    });
}

/// One real time, in nanoseconds, which each read advances. Hardware orders such reads.
#[derive(Clone)]
pub struct SharedTime(pub Arc<AtomicU64>);

impl Counter for SharedTime {
    fn probe(&self) -> Option<CounterFacts> {
        Some(CounterFacts {
            invariant: true,
            lfence_orders: true,
            tsc_adjust: true,
            ..Default::default()
        })
    }

    fn read(&self) -> u64 {
        self.0.fetch_add(1, AcqRel)
    }

    fn read_ordered(&self, _: Fence) -> u64 {
        self.read()
    }
}

impl Reference for SharedTime {
    /// Ahead of the counter at some moments and not at others, as sampling noise would put it.
    fn now_ns(&self) -> u64 {
        self.read() / 8 * 8
    }
}

/// Two threads read from a clock that `prepare` has brought to just before a change of mode. No read may
/// be less than one that the other thread has finished.
fn explore_concurrent_reads(
    prepare: fn(&Clock<SharedTime, SharedTime>, &SharedTime),
    interfere: fn(&Clock<SharedTime, SharedTime>),
) {
    explore(2, move || {
        let time = SharedTime(Arc::new(AtomicU64::new(1_000_000)));
        let clock = Arc::new(Box::new(Clock::new(time.clone(), time.clone(), true)));
        prepare(&clock, &time);
        let finished = Arc::new([AtomicU64::new(0), AtomicU64::new(0)]);
        let read = move |clock: &Clock<SharedTime, SharedTime>, thread_index: usize| {
            let min_ns = finished[0].load(Acquire).max(finished[1].load(Acquire));
            let now = clock.now().as_nanos() as u64;
            assert!(now >= min_ns, "{now} after {min_ns}");
            finished[thread_index].store(now, Release);
        };
        let other = spawn({
            let (clock, read) = (clock.clone(), read.clone());
            move || {
                interfere(&clock);
                read(&clock, 1);
            }
        });
        read(&clock, 0);
        read(&clock, 0);
        other.join().unwrap();
        read(&clock, 0);
    });
}

/// Up to the read that will confirm the rate.
pub fn calibrate(clock: &Clock<SharedTime, SharedTime>, time: &SharedTime) {
    for _ in 0..2 {
        clock.now();
        time.0.fetch_add(150_000, AcqRel);
        clock.timeline().request_reload();
    }
}

/// Up to the last few ticks of the first segment.
fn advance_to_segment_end(clock: &Clock<SharedTime, SharedTime>, time: &SharedTime) {
    calibrate(clock, time);
    clock.now();
    let head = clock.timeline().load_head();
    assert!(head.is_counting());
    time.0
        .store(clock.timeline().load_ceiling(head).unwrap() - 2, Release);
}

pub fn request_source(clock: &Clock<SharedTime, SharedTime>, requested: Source) {
    clock.change_settings(|settings| Settings {
        requested,
        ..settings
    });
}

#[test]
fn reads_stay_ordered_through_the_first_probe() {
    explore_concurrent_reads(|_, _| {}, |_| {});
}

#[test]
fn reads_stay_ordered_as_the_counter_is_enabled() {
    explore_concurrent_reads(calibrate, |_| {});
}

#[test]
fn reads_stay_ordered_as_a_segment_ends() {
    explore_concurrent_reads(advance_to_segment_end, |_| {});
}

#[test]
fn reads_stay_ordered_as_the_source_changes() {
    explore_concurrent_reads(advance_to_segment_end, |clock| {
        request_source(clock, Source::System)
    });
    let on_system = |clock: &Clock<SharedTime, SharedTime>, time: &SharedTime| {
        calibrate(clock, time);
        request_source(clock, Source::System);
        clock.now();
    };
    explore_concurrent_reads(on_system, |clock| request_source(clock, Source::Tsc));
}

#[test]
fn reads_continue_when_every_slot_is_leaked() {
    explore(0, || {
        let timeline = Timeline::<2>::new();
        assert_eq!(
            std::iter::from_fn(|| timeline.reserve_slot())
                .take(99)
                .count(),
            31
        );
        assert_eq!(publish(&timeline, 1), Some(1000));
        let head = timeline.load_head();
        assert_eq!(
            (head.get_mode(), timeline.load_ceiling(head)),
            (Mode::Sparse, Some(1000))
        );
    });
}

#[test]
fn slots_are_released() {
    explore(0, || {
        let timeline = Timeline::<2>::new();
        let stale = timeline.load_head();
        for id in 1..100 {
            assert_eq!(
                timeline.commit_reading(timeline.load_head(), 0, Mode::Sparse),
                Some(0)
            );
            assert_eq!(publish(&timeline, id), Some(1000 * id));
            assert_eq!(timeline.commit_reading(stale, 0, Mode::Sparse), None);
            assert_eq!(
                (
                    timeline.load_head().get_mode(),
                    timeline.map_counter(timeline.load_head(), 1)
                ),
                (COUNTING, Some(1001 * id))
            );
        }
        assert_eq!(
            std::iter::from_fn(|| timeline.reserve_slot())
                .take(99)
                .count(),
            30
        );
    });
}

#[test]
fn head_keeps_each_mode() {
    explore(0, || {
        let timeline = Timeline::<2>::new();
        timeline.commit_reading(timeline.load_head(), 7, Mode::System);
        let head = timeline.load_head();
        assert!(head.get_mode() == Mode::System && head.is(Mode::System) && head.is_pass_through());
        assert!(timeline.can_pass_through(head, 7) && !timeline.can_pass_through(head, 6));
        for fence in [Fence::Lfence, Fence::Rdtscp, Fence::Mfence] {
            timeline.publish(
                timeline.load_head(),
                Next::Segment(Segment::default(), fence),
                &[0, 0],
            );
            assert!(
                timeline.load_head().is_counting()
                    && timeline.load_head().get_mode() == Mode::Counting(fence)
            );
        }
    });
}

#[test]
fn reads_stay_ordered_as_sparse_reads_become_dense() {
    let on_sparse = |clock: &Clock<SharedTime, SharedTime>, time: &SharedTime| {
        calibrate(clock, time);
        clock
            .timeline()
            .commit_reading(clock.timeline().load_head(), 0, Mode::Sparse);
    };
    explore_concurrent_reads(on_sparse, |clock| clock.timeline().request_reload());
}
