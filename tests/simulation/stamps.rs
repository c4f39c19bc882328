//! After any fault, a stamp converts correctly or is reported as lost.

use instrtime::{Source, Stamp};

use crate::machine::{MS, Machine, Reader, S, US};
use crate::random::Random;

const HZ: u64 = 2_500_000_000;

/// Also returns the reference's value at that time.
fn take_stamp(reader: &Reader) -> (Stamp, u64) {
    let ns = reader.borrow_state().reference.value;
    (reader.clock.stamp(), ns)
}

fn measure_error_ns(reader: &Reader, (stamp, real_ns): (Stamp, u64)) -> Option<u64> {
    let ns = reader.clock.convert(stamp)?.as_nanos() as u64;
    assert!(ns <= reader.borrow_state().reference.value, "in the future");
    Some(ns.abs_diff(real_ns))
}

fn take_stamps(reader: &Reader, count: u64, gap_ns: u64) -> Vec<(Stamp, u64)> {
    let advance = |_| reader.borrow_state().advance(gap_ns);
    (0..count)
        .map(|_| take_stamp(reader))
        .inspect(|&taken| advance(taken))
        .collect()
}

#[track_caller]
fn assert_conversions_are_correct(reader: &Reader, stamps: &[(Stamp, u64)]) {
    for (index, &stamp) in stamps.iter().enumerate() {
        let error_ns = measure_error_ns(reader, stamp);
        assert!(error_ns.is_some_and(|ns| ns < US), "{index}: {error_ns:?}");
    }
}

#[test]
fn rare_stamps_read_the_counter_alone_and_convert_within_a_microsecond() {
    for hz in [24_000_000, HZ, 5_000_000_000] {
        let machine = Machine::new(hz);
        let reader = Reader::new(&machine);
        let first = take_stamp(&reader);
        let reads = reader.borrow_state().reference_read_count;
        let stamps = take_stamps(&reader, 100, 36 * S);
        assert_eq!(reader.borrow_state().reference_read_count, reads);
        assert_conversions_are_correct(&reader, &stamps);
        assert_conversions_are_correct(&reader, &[first]);
    }
}

#[test]
fn second_old_stamps_follow_a_drifting_rate_for_a_year() {
    let machine = Machine::new(HZ);
    let (reader, mut random) = (Reader::new(&machine), Random(1));
    for round in 0..400 {
        // Long enough that a stamp's upper bits wrap.
        reader
            .borrow_state()
            .advance(86_400 * S * u64::from(round % 2 == 0) * 2);
        assert_conversions_are_correct(&reader, &take_stamps(&reader, 1, 0));
        reader.borrow_state().reference.per_second = S - 30_000 + random.generate_below(60_000);
        assert_conversions_are_correct(&reader, &take_stamps(&reader, 10, 100 * MS));
    }
}

#[test]
fn stamps_survive_changes_of_source() {
    let machine = Machine::new(HZ);
    let (reader, mut stamps) = (Reader::new(&machine), Vec::new());
    for source in [Source::System, Source::Tsc, Source::System, Source::Auto] {
        stamps.extend(take_stamps(&reader, 5, 200 * MS));
        reader.clock.set_source(source).unwrap();
        let reads = reader.borrow_state().counter_read_count;
        stamps.extend(take_stamps(&reader, 2, MS));
        assert_conversions_are_correct(&reader, &stamps);
        assert_eq!(
            reader.borrow_state().counter_read_count == reads,
            source == Source::System
        );
    }
}

#[test]
fn jump_is_reported_unless_it_is_within_the_stated_limit() {
    for seed in 0..3_000 {
        let machine = Machine::new(HZ);
        let (mut reader, mut random) = (Reader::new(&machine), Random(seed));
        let gap_ns = US << random.generate_below(20);
        let jump_ns =
            (random.generate_below(1 << 10) as i64 - (1 << 9)) << random.generate_below(42);
        let mut stamps = take_stamps(&reader, 4, gap_ns);
        assert_conversions_are_correct(&reader, &stamps);
        let checked_ns = reader.borrow_state().real_ns;
        stamps.extend(take_stamps(&reader, 3, gap_ns));
        reader.borrow_state().jump_counter(jump_ns);
        stamps.extend(take_stamps(&reader, 3, gap_ns));
        if seed % 3 == 0 {
            reader.run(2 * MS, US);
        }
        let limit_ns = MS + (reader.borrow_state().real_ns - checked_ns) / 400;
        for &stamp in &stamps {
            let error_ns = measure_error_ns(&reader, stamp);
            assert!(
                error_ns.is_none_or(|ns| ns <= limit_ns),
                "seed {seed}: {jump_ns} {gap_ns} {error_ns:?}"
            );
        }
        // Two rounds, since the first may be the one that detects the jump.
        reader.borrow_state().advance(2 * MS);
        measure_error_ns(&reader, take_stamps(&reader, 2, MS)[1]);
        assert_conversions_are_correct(&reader, &take_stamps(&reader, 3, gap_ns));
    }
}

#[test]
fn demotion_reports_old_stamps_and_selects_the_reference() {
    let machine = Machine::new(HZ);
    let mut reader = Reader::new(&machine);
    let old = take_stamps(&reader, 3, MS);
    while reader.clock.info().effective == Source::Tsc {
        reader.borrow_state().jump_counter(300_000);
        reader.run(3 * MS, US);
    }
    assert_eq!(measure_error_ns(&reader, old[2]), None);
    let reads = reader.borrow_state().counter_read_count;
    assert_conversions_are_correct(&reader, &take_stamps(&reader, 3, MS));
    assert_eq!(reader.borrow_state().counter_read_count, reads);
}

#[test]
fn stamps_recover_from_a_new_rate_and_from_reference_faults() {
    let faults: [fn(&Reader); 3] = [
        |reader| reader.borrow_state().counter.per_second = HZ * 3 / 4,
        |reader| reader.borrow_state().reference.value -= 60 * S,
        |reader| reader.borrow_state().reference_fails = true,
    ];
    for fault in faults {
        let machine = Machine::new(HZ);
        let reader = Reader::new(&machine);
        assert_conversions_are_correct(&reader, &take_stamps(&reader, 3, S));
        fault(&reader);
        assert_eq!(
            measure_error_ns(&reader, take_stamps(&reader, 3, S)[2]),
            None
        );
        reader.borrow_state().reference_fails = false;
        assert_conversions_are_correct(&reader, &take_stamps(&reader, 3, S));
    }
}

/// Returns the measured nanoseconds of an interval that lasts `duration_ns` and contains `fault`.
fn measure_interval_ns(reader: &Reader, duration_ns: u64, fault: impl FnOnce()) -> Option<u64> {
    let start = reader.clock.stamp();
    reader.borrow_state().advance(duration_ns);
    fault();
    let interval = reader.clock.measure_interval(start, reader.clock.stamp())?;
    Some(interval.as_nanos() as u64)
}

#[track_caller]
fn assert_interval_is_correct(reader: &Reader, duration_ns: u64) {
    let measured_ns = measure_interval_ns(reader, duration_ns, || ());
    assert!(
        measured_ns.is_some_and(|ns| ns.abs_diff(duration_ns) < US),
        "{measured_ns:?} for {duration_ns}"
    );
}

#[test]
fn short_intervals_sample_the_reference_twice_a_second() {
    for hz in [24_000_000, HZ, 5_000_000_000] {
        let machine = Machine::new(hz);
        let reader = Reader::new(&machine);
        (0..2).for_each(|_| _ = measure_interval_ns(&reader, US, || ()));
        let initial_read_count = reader.borrow_state().reference_read_count;
        for index in 0..1_000 {
            reader.borrow_state().advance(10 * MS);
            assert_interval_is_correct(&reader, index * 990);
        }
        let read_count = reader.borrow_state().reference_read_count - initial_read_count;
        assert!((15..=75).contains(&read_count), "{read_count}");
        for duration_ns in [MS, 5 * S, 3_600 * S] {
            assert_interval_is_correct(&reader, duration_ns);
        }
    }
}

#[test]
fn jump_inside_an_interval_is_reported_unless_the_readings_are_within_a_span() {
    for seed in 0..3_000 {
        let machine = Machine::new(HZ);
        let (reader, mut random) = (Reader::new(&machine), Random(seed));
        (0..2).for_each(|_| _ = measure_interval_ns(&reader, US, || ()));
        let duration_ns = 100 << random.generate_below(16);
        let jump_ns =
            (random.generate_below(1 << 10) as i64 - (1 << 9)) << random.generate_below(42);
        let measured_ns = measure_interval_ns(&reader, duration_ns, || {
            reader.borrow_state().jump_counter(jump_ns)
        });
        let is_large_jump = (duration_ns as i64 + jump_ns).unsigned_abs() > duration_ns + 2 * MS;
        assert!(
            !is_large_jump || measured_ns.is_none(),
            "seed {seed}: {measured_ns:?}"
        );
        assert!(
            measured_ns.is_none_or(|ns| ns < MS || ns.abs_diff(duration_ns) <= MS),
            "seed {seed}: {measured_ns:?} for {duration_ns}, with a jump of {jump_ns}"
        );
    }
}

#[test]
fn intervals_follow_a_change_of_rate_within_a_second() {
    let machine = Machine::new(HZ);
    let reader = Reader::new(&machine);
    (0..2).for_each(|_| _ = measure_interval_ns(&reader, US, || ()));
    reader.borrow_state().counter.per_second = HZ * 3 / 4;
    reader.borrow_state().advance(S);
    assert_eq!(measure_interval_ns(&reader, 500 * US, || ()), None);
    measure_interval_ns(&reader, US, || ());
    (0..3).for_each(|_| assert_interval_is_correct(&reader, 500 * US));
}

#[test]
fn interval_of_an_earlier_epoch_is_reported() {
    let machine = Machine::new(HZ);
    let reader = Reader::new(&machine);
    let stamps = take_stamps(&reader, 3, US);
    let measure_again = || reader.clock.measure_interval(stamps[1].0, stamps[2].0);
    assert!(measure_again().is_some());
    reader.borrow_state().jump_counter(S as i64);
    assert_eq!(measure_interval_ns(&reader, US, || ()), None);
    assert_eq!(measure_again(), None);
}
