//! Behaviour on a machine with no faults.

use instrtime::{CounterFacts, Source};

use crate::machine::{MS, Machine, Reader, S, US};

const HZ: u64 = 2_500_000_000;

#[test]
fn counters_of_every_rate_are_followed_from_the_first_read() {
    for hz in [
        1_000_000,
        19_200_000,
        1_000_000_000,
        2_445_406_123,
        10_000_000_000,
    ] {
        let machine = Machine::new(hz);
        let mut reader = Reader::new(&machine);
        let statistics = reader.run(2 * S, 1500);
        assert!(
            statistics.max_offset_ns <= 50 + 3 * S / hz && statistics.is_fast(),
            "{hz}: {statistics:?}"
        );
        let info = reader.clock.info();
        assert!(info.measured_hz.abs_diff(hz) <= hz / 50_000, "{info:?}");
        assert_eq!((reader.max_step_back_ns, info.discontinuities), (0, 0));
        assert!(
            (1800..2100).contains(&info.recalibrations),
            "expected one recalibration for each span: {info:?}"
        );
    }
}

#[test]
fn calibration_takes_two_short_intervals_and_then_spans_grow() {
    let machine = Machine::new(HZ);
    let mut reader = Reader::new(&machine);
    while reader.run(1, 10).reference_read_count > 0 {}
    assert!((200 * US..260 * US).contains(&reader.borrow_state().real_ns));
    assert!(
        reader.borrow_state().counter_read_count <= 22,
        "samples are not taken at every read"
    );
    assert_eq!(reader.run(380 * US, 100).reference_read_count, 0);
    assert_eq!(
        reader.run(160 * US, 100).reference_read_count,
        2,
        "expected one read of the reference, and one sample"
    );
    assert_eq!(reader.run(830 * US, 100).reference_read_count, 0);
    assert_eq!(reader.run(200 * US, 100).reference_read_count, 2);
}

#[test]
fn no_rate_of_reading_costs_much_more_than_the_reference() {
    for stride_ns in [
        1,
        1_000,
        2_500,
        5_000,
        10_000,
        20_000,
        50_000,
        200_000,
        499_990,
        999_995,
        1_000_000,
        7 * MS,
        S,
    ] {
        let machine = Machine::new(HZ);
        let mut reader = Reader::new(&machine);
        reader.clock.init().unwrap();
        let start_ns = reader.borrow_state().real_ns;
        let statistics = reader.run(20_000 * (stride_ns + 10), stride_ns);
        let cost_ns = (reader.borrow_state().real_ns - start_ns - statistics.read_count * stride_ns)
            as f64
            / statistics.read_count as f64;
        assert!(
            cost_ns <= 1.05 * reader.borrow_state().reference_cost as f64
                && statistics.max_offset_ns < 100,
            "{stride_ns}: {cost_ns}"
        );
        assert!(
            stride_ns > 2_500 || statistics.is_fast(),
            "{stride_ns}: {statistics:?}"
        );
        assert!(
            stride_ns < 20_000 || statistics.reference_read_count > statistics.read_count * 9 / 10,
            "{stride_ns}: {statistics:?}"
        );
        reader.run(2 * MS, US / 2);
        assert!(reader.run(20 * MS, US).is_fast());
    }
}

#[test]
fn bursts_return_to_the_counter_without_calibrating_again() {
    let machine = Machine::new(HZ);
    let mut reader = Reader::new(&machine);
    reader.run(MS, 100);
    for drift_ppm in [0, 20, 40] {
        reader.borrow_state().reference.per_second = S + drift_ppm * 1000;
        reader.borrow_state().advance(10 * S);
        let statistics = reader.run(200 * US, 50);
        assert!(
            statistics.max_offset_ns < 100 && reader.run(500 * US, 100).reference_read_count <= 2,
            "{statistics:?}"
        );
    }
}

#[test]
fn ntp_is_followed_and_is_no_discontinuity() {
    let machine = Machine::new(HZ);
    let mut reader = Reader::new(&machine);
    for ppm in [0_i64, 30, 130, -500, 500, 0] {
        let rate = S.wrapping_add_signed(ppm * 1000);
        reader.borrow_state().reference.per_second = rate;
        let statistics = reader.run(4 * S, 2 * US);
        assert!(
            statistics.max_offset_ns <= US + 50 && statistics.is_fast(),
            "{ppm}: {statistics:?}"
        );
        let (info, hz) = (reader.clock.info(), HZ * S / rate);
        assert!(
            info.measured_hz.abs_diff(hz) < HZ / 1_000_000 && info.discontinuities == 0,
            "{ppm}: {info:?}"
        );
    }
    assert_eq!(reader.max_step_back_ns, 0);
}

#[test]
fn stepped_or_slow_references_keep_the_fast_path() {
    for (step, cost, allowed) in [(100, 20, 300), (1, 2 * US, 100), (1, 30 * US, 100)] {
        let machine = Machine::new(HZ + 12_345);
        let mut reader = Reader::new(&machine);
        reader.borrow_state().reference_step = step;
        reader.borrow_state().reference_cost = cost;
        reader.run(5 * MS, 1013);
        let statistics = reader.run(100 * MS, 1013);
        assert!(
            statistics.max_offset_ns <= allowed && statistics.reference_read_count < 3000,
            "{cost}: {statistics:?}"
        );
        assert_eq!(reader.clock.info().discontinuities, 0);
    }
}

#[test]
fn reads_use_the_counter_after_init() {
    let machine = Machine::new(HZ);
    let mut reader = Reader::new(&machine);
    // Time spent preempted does not count toward the calibration's timeout.
    reader.borrow_state().preemptions = vec![50 * MS, 0, 0, 0];
    reader.clock.init().unwrap();
    assert!(reader.borrow_state().real_ns < 50 * MS + 250 * US);
    assert_eq!(reader.run(100 * US, US).reference_read_count, 0);
}

#[test]
fn resolution_is_the_step_and_not_the_smallest_delta() {
    for (hz, step, cost, resolution_ns) in [
        (HZ, 25, 13, 10),
        (HZ, 1, 13, 1),
        (25_000_000, 1, 13, 40),
        (HZ, 128, 13, 51),
        (HZ, 256, 13, 102),
        (HZ, 1000, 13, 400),
        (HZ, 250, 430, 100),
        (4_000_000, 1, 13, 250),
    ] {
        let machine = Machine::new(hz);
        let reader = Reader::new(&machine);
        reader.borrow_state().counter_step = step;
        reader.borrow_state().counter_cost = cost;
        assert_eq!(
            reader.clock.info().resolution_ns,
            resolution_ns,
            "{hz} {step}"
        );
        reader.borrow_state().reference_step = 100;
        reader.clock.init().unwrap();
        reader.clock.set_source(Source::System).unwrap();
        assert_eq!(reader.clock.info().resolution_ns, 100);
    }
}

#[test]
fn segment_that_ends_slightly_ahead_holds_time() {
    let machine = Machine::new(HZ);
    let mut reader = Reader::new(&machine);
    reader.run(3 * MS, 0);
    // Within the noise, so the rate is kept, but each span ends further ahead than a sample takes.
    reader.borrow_state().reference.per_second = S - 160_000;
    assert!(reader.run(5 * MS, 0).is_fast());
    assert_eq!(reader.max_step_back_ns, 0);
}

#[test]
fn each_read_of_the_counter_or_the_system_source_is_one_read() {
    for (rdtscp, lfence_orders) in [(false, true), (true, false), (false, false)] {
        let machine = Machine::new(HZ);
        let mut reader = Reader::new(&machine);
        reader.borrow_state().facts = Some(CounterFacts {
            invariant: true,
            rdtscp,
            lfence_orders,
            ..Default::default()
        });
        reader.clock.init().unwrap();
        reader.borrow_state().counter_read_count = 0;
        let statistics = reader.run(100 * US, US);
        assert_eq!(
            (
                reader.borrow_state().counter_read_count,
                statistics.reference_read_count
            ),
            (statistics.read_count, 0)
        );
        reader.borrow_state().reference_read_count = 0;
        reader.clock.set_source(Source::System).unwrap();
        assert!(
            reader.borrow_state().reference_read_count < 10,
            "the switch ends with the segment"
        );
        let statistics = reader.run(100 * US, US);
        assert_eq!(statistics.reference_read_count, statistics.read_count);
    }
}

#[test]
fn init_times_out_after_4_ms_if_calibration_fails() {
    let machine = Machine::new(0);
    let reader = Reader::new(&machine);
    reader.borrow_state().environment = Ok(Source::Tsc);
    reader.borrow_state().reference_cost = 34;
    reader.clock.init().unwrap();
    assert!((4 * MS..5 * MS).contains(&reader.borrow_state().real_ns));
}
