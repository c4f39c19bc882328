//! Single faults, and the exact limits that the docs state.

use instrtime::{Error, Reason, Source};

use crate::machine::{MS, Machine, Reader, S, SPAN, US};
use crate::random::Random;

const HZ: u64 = 2_500_000_000;

fn with_warm_reader(test: impl FnOnce(&mut Reader)) {
    let machine = Machine::new(HZ);
    let mut reader = Reader::new(&machine);
    reader.run(10 * MS, US);
    test(&mut reader);
}

fn assert_recovers(reader: &mut Reader, within_ns: u64) {
    reader.run(within_ns, US / 4);
    let statistics = reader.run(5 * MS, US / 4);
    assert!(
        statistics.max_offset_ns < 100 && statistics.is_fast(),
        "{statistics:?}"
    );
}

#[test]
fn jump_puts_time_ahead_by_at_most_a_span() {
    for phase_ns in (0..SPAN).step_by(70_000) {
        for jump_ns in [5_000, 300_000, 1 << 50, -5_000_000] {
            with_warm_reader(|reader| {
                reader.run(phase_ns, US);
                reader.borrow_state().jump_counter(jump_ns);
                assert!(reader.run(SPAN + 10 * US, US).max_offset_ns <= SPAN + 100);
                assert_recovers(reader, 0);
                assert_eq!(
                    (reader.max_step_back_ns, reader.clock.info().discontinuities),
                    (0, 1)
                );
            });
        }
    }
}

#[test]
fn jump_during_calibration_is_never_mistaken_for_a_rate() {
    for jump_time_ns in (0..205 * US).step_by(7_000) {
        for jump_ns in [20_000, 400_000, 1 << 50, -20_000, -400_000] {
            let machine = Machine::new(HZ);
            let mut reader = Reader::new(&machine);
            reader.run(jump_time_ns, 500);
            reader.borrow_state().jump_counter(jump_ns);
            let statistics = reader.run(3 * MS, 500);
            assert!(
                statistics.max_offset_ns < 100,
                "{jump_time_ns} {jump_ns}: {statistics:?}"
            );
            assert_recovers(&mut reader, 0);
        }
    }
}

#[test]
fn slew_costs_its_size_times_one_span() {
    for percent in [-10_i64, -3, 3, 10] {
        with_warm_reader(|reader| {
            reader.borrow_state().reference.per_second =
                S.wrapping_add_signed(percent * 10_000_000);
            let offset = reader.run(3 * SPAN, US).max_offset_ns;
            assert!(
                offset <= SPAN * percent.unsigned_abs() / 100 + 100,
                "{offset}"
            );
            assert_recovers(reader, 0);
            assert_eq!(reader.max_step_back_ns, 0);
        });
    }
}

#[test]
fn slower_counter_lengthens_one_span_in_proportion() {
    with_warm_reader(|reader| {
        reader.borrow_state().counter.per_second /= 19;
        assert_recovers(reader, 20 * MS);
    });
}

#[test]
fn stopped_counter_stops_time_until_it_advances() {
    with_warm_reader(|reader| {
        reader.borrow_state().counter.per_second = 0;
        let stopped = reader.clock.now().detach();
        reader.run(50 * MS, 10 * US);
        assert_eq!(reader.clock.now().detach(), stopped);
        reader.borrow_state().counter.per_second = HZ;
        assert_recovers(reader, 2 * SPAN);
    });
}

#[test]
fn counter_with_an_implausible_rate_is_never_used() {
    for hz in [0, 400_000, 25 * S / 2 + 5 * S] {
        let machine = Machine::new(hz);
        let mut reader = Reader::new(&machine);
        // The simulation cannot count above 18 GHz, so the reference runs slow instead.
        reader.borrow_state().reference.per_second = S * 17 / 20;
        assert_eq!(reader.run(10 * MS, US / 4).max_offset_ns, 0);
        assert_eq!(reader.clock.info().reason, Reason::CounterErratic, "{hz}");
    }
}

#[test]
fn preempted_samples_are_not_used() {
    for (preempted_reads, pause_ns) in (1..12)
        .map(|reads| (reads, 200 * US))
        .chain([(3, 5 * US), (4, 20 * US)])
    {
        for earlier_ns in [0, 3 * US, 90 * US, 190 * US, 10 * MS] {
            let machine = Machine::new(HZ);
            let mut reader = Reader::new(&machine);
            reader.run(earlier_ns, 100);
            reader.borrow_state().preemptions = vec![pause_ns; preempted_reads];
            let statistics = reader.run(8 * MS, 100);
            assert!(
                statistics.max_offset_ns < 100,
                "{preempted_reads} {earlier_ns}: {statistics:?}"
            );
            assert_recovers(&mut reader, 0);
        }
    }
}

#[test]
fn stopped_or_slow_reference_causes_no_hang() {
    for rate in [0, 1_000] {
        let machine = Machine::new(HZ);
        let mut reader = Reader::new(&machine);
        reader.borrow_state().reference.per_second = rate * 1000;
        reader.clock.init().unwrap();
        assert!(
            reader.borrow_state().reference_read_count < if rate == 0 { 3_000 } else { 600_000 }
        );
        assert_eq!(reader.run(MS, US).max_offset_ns, 0);
    }
}

fn jump_repeatedly(reader: &mut Reader, jump_count: u32, interval_ns: u64) -> Reason {
    for _ in 0..jump_count {
        reader.borrow_state().jump_counter(50 * MS as i64);
        reader.run(MS, US / 4);
        reader.borrow_state().advance(interval_ns - 5 * MS);
        reader.run(4 * MS, US / 4);
    }
    reader.clock.info().reason
}

#[test]
fn eight_faults_in_quick_succession_demote() {
    with_warm_reader(|reader| {
        assert_eq!(
            jump_repeatedly(reader, 7, 5 * MS),
            Reason::KernelTrustsCounter
        );
        assert_eq!(jump_repeatedly(reader, 1, 5 * MS), Reason::CounterErratic);
        reader.clock.init().unwrap();
        assert_eq!(
            jump_repeatedly(reader, 7, 5 * MS),
            Reason::KernelTrustsCounter
        );
        assert_eq!(jump_repeatedly(reader, 1, 5 * MS), Reason::CounterErratic);
        reader.clock.set_source(Source::Auto).unwrap();
        assert_eq!(reader.clock.info().reason, Reason::KernelTrustsCounter);
        assert_eq!(reader.max_step_back_ns, 0);
    });
}

#[test]
fn one_fault_a_second_does_not_demote() {
    with_warm_reader(|reader| {
        assert_eq!(jump_repeatedly(reader, 20, S), Reason::KernelTrustsCounter)
    });
    with_warm_reader(|reader| {
        assert_eq!(jump_repeatedly(reader, 20, S / 2), Reason::CounterErratic)
    });
}

#[test]
fn slow_counter_demotes_auto_but_not_tsc() {
    for (cost_ns, source, reason) in [
        (450, Source::Auto, Reason::KernelTrustsCounter),
        (550, Source::Auto, Reason::CounterSlow),
        (550, Source::Tsc, Reason::TscRequested),
    ] {
        with_warm_reader(|reader| {
            reader.clock.set_source(source).unwrap();
            reader.borrow_state().counter_cost = cost_ns;
            reader.run(20 * MS, US);
            let info = reader.clock.info();
            assert_eq!(
                (info.reason, info.auto_reason == Reason::CounterSlow),
                (reason, reason == Reason::CounterSlow)
            );
        });
    }
}

#[test]
fn large_reference_step_back_is_followed_and_a_small_one_holds_time() {
    for (source, stride_ns) in [
        (Source::Auto, US),
        (Source::Auto, 50 * US),
        (Source::System, US),
    ] {
        for (back_ns, is_followed) in [(19 * MS, false), (23 * MS, true), (900 * S, true)] {
            with_warm_reader(|reader| {
                reader.clock.set_source(source).unwrap();
                reader.borrow_state().reference.value -= back_ns;
                reader.run(SPAN + stride_ns, stride_ns);
                assert_eq!(
                    reader.run(10 * MS, stride_ns).max_offset_ns < 100,
                    is_followed,
                    "{source} {back_ns}"
                );
                assert_eq!(reader.max_step_back_ns > 0, is_followed);
                assert!(!is_followed || reader.clock.info().discontinuities == 1);
                reader.run(10 * MS, stride_ns);
                reader.clock.set_source(Source::Auto).unwrap();
                assert_recovers(reader, 0);
            });
        }
    }
}

#[test]
fn one_reading_far_ahead_does_not_affect_the_next() {
    for reading in 0..6 {
        with_warm_reader(|reader| {
            reader.borrow_state().outlier = Some((reading, 3600 * S));
            while reader.borrow_state().outlier.is_some() {
                reader.clock.now();
            }
            let statistics = reader.run(5 * MS, US / 4);
            assert!(
                statistics.max_offset_ns < 100 && statistics.is_fast(),
                "{reading}: {statistics:?}"
            );
            assert!(reader.clock.info().discontinuities >= 1);
        });
    }
}

#[test]
fn time_is_frozen_while_the_reference_fails() {
    with_warm_reader(|reader| {
        reader.borrow_state().reference_fails = true;
        reader.run(2 * SPAN, US);
        let stopped = reader.clock.now().detach();
        assert_eq!(reader.clock.init(), Err(Error::NoOsClock));
        reader.run(50 * MS, 10 * US);
        assert_eq!(reader.clock.now().detach(), stopped);
        reader.borrow_state().reference_fails = false;
        assert_eq!(reader.run(US, US).max_offset_ns, 0);
        assert_recovers(reader, MS);
        assert_eq!((reader.max_step_back_ns, reader.clock.init()), (0, Ok(())));
    });
}

#[test]
fn skew_between_cores_costs_about_the_skew_and_demotes() {
    for skew_ns in [50, 100, 400, 800, 5_000] {
        with_warm_reader(|reader| {
            let (mut random, mut core, mut max_offset_ns) = (Random(skew_ns), 0, 0);
            for _ in 0..1_000_000 {
                let next = random.generate_below(2) as i64;
                reader
                    .borrow_state()
                    .jump_counter((core - next) * skew_ns as i64);
                core = next;
                max_offset_ns =
                    max_offset_ns.max(reader.run(1, random.generate_below(200)).max_offset_ns);
            }
            assert!(
                max_offset_ns <= 2 * skew_ns + 50,
                "{skew_ns}: {max_offset_ns}"
            );
            assert!(reader.max_step_back_ns <= skew_ns);
            // Skew below the duration of a sample is undetectable.
            let reason = reader.clock.info().reason;
            assert!(
                skew_ns < 100 || reason == Reason::CounterErratic,
                "{skew_ns}"
            );
        });
    }
}
