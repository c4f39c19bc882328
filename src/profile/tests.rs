//! Profiles on a simulated machine.

use super::accumulator::ZoneAccumulator;
use super::fast_path::FastPathState;
use super::statistics::ErrorModel;
use super::{Entries, Zone};
use crate::work_clock::simulation::{Machine, PERIOD_NS};
use crate::work_clock::{Random, TimeSource, Totals};

const US: u64 = 1_000;
const MS: u64 = 1_000_000;

/// A profile, and the time that each of its zones has really taken.
struct Run<'z> {
    machine: Machine,
    fast_path: FastPathState<'z>,
    accumulator: ZoneAccumulator<'z>,
    thread_key: usize,
    zones: &'z [Zone],
    expected_ns: Vec<u64>,
    random: Random,
}

impl<'z> Run<'z> {
    fn new(zones: &'z [Zone], seed: u64, has_timer: bool) -> Self {
        let mut run = Self {
            machine: Machine::new(seed, has_timer),
            fast_path: FastPathState::new(),
            accumulator: ZoneAccumulator::new(),
            thread_key: 4,
            zones,
            expected_ns: vec![0; zones.len()],
            random: Random::new(seed),
        };
        run.start();
        run
    }

    fn start(&mut self) {
        self.fast_path
            .start(&mut self.accumulator, &self.machine, self.thread_key);
    }

    fn stop(&mut self) {
        self.fast_path.stop(&mut self.accumulator, &self.machine);
    }

    fn call_zone(&mut self, index: usize, length_ns: u64) {
        let zone = Some(&self.zones[index]);
        if !self.fast_path.try_switch_fast(zone, true) {
            self.fast_path.switch_with_read(
                &mut self.accumulator,
                zone,
                true,
                &self.machine,
                || self.thread_key,
            );
        }
        self.expected_ns[index] += self.machine.advance(length_ns);
    }

    fn run_loop(&mut self, iteration_count: u64, lengths_ns: &[u64]) {
        for _ in 0..iteration_count {
            for (index, &length_ns) in lengths_ns.iter().enumerate() {
                self.call_zone(index, length_ns);
            }
        }
    }

    fn get_totals(&self) -> Totals {
        self.accumulator.clock.get_totals()
    }

    /// Returns whether the zone's bound contains `expected_ns`.
    fn is_within_bound(&self, index: usize, expected_ns: u64) -> bool {
        let totals = self.get_totals();
        let model = ErrorModel {
            random_totals: self.accumulator.get_random_totals(),
            min_sampling_error_ns: totals.compute_min_error_ns() + totals.residual_ns,
            read_cost: self.machine.get_read_costs().unfenced,
        };
        let estimate = model.estimate(&self.zones[index].get_statistics());
        estimate.ns.abs_diff(expected_ns) <= estimate.error_ns
    }

    fn sum_zones_ns(&self) -> u64 {
        self.zones
            .iter()
            .chain([&self.accumulator.unzoned])
            .map(Zone::get_ns)
            .sum()
    }

    fn check_sum(&self) {
        let totals = self.get_totals();
        assert_eq!(
            self.sum_zones_ns() + totals.overhead_ns + totals.residual_ns,
            totals.elapsed_ns
        );
    }
}

fn create_zones<const COUNT: usize>() -> [Zone; COUNT] {
    core::array::from_fn(|_| Zone::default())
}

/// Over many runs, each zone's mean is within 5% of its real time, and its bound holds in 95% of them.
fn check_unbiased<const COUNT: usize>(has_timer: bool, program: impl Fn(&mut Run<'_>)) {
    const RUN_COUNT: u64 = 300;
    let (mut sums_ns, mut covered_counts) = ([(0, 0); COUNT], [0; COUNT]);
    for seed in 0..RUN_COUNT {
        let zones = create_zones::<COUNT>();
        let mut run = Run::new(&zones, seed, has_timer);
        program(&mut run);
        run.stop();
        run.check_sum();
        assert_eq!(run.get_totals().sample_count > 0, has_timer);
        for index in 0..COUNT {
            sums_ns[index].0 += zones[index].get_ns();
            sums_ns[index].1 += run.expected_ns[index];
            covered_counts[index] += u64::from(run.is_within_bound(index, run.expected_ns[index]));
        }
    }
    assert!(
        sums_ns
            .iter()
            .all(|&(ns, expected_ns)| ns.abs_diff(expected_ns) < expected_ns / 20),
        "{sums_ns:?}"
    );
    assert!(
        covered_counts
            .iter()
            .all(|count| count * 100 >= 95 * RUN_COUNT),
        "{covered_counts:?}"
    );
}

#[test]
fn short_zones_are_estimated_from_few_ordered_reads() {
    let zones = create_zones::<2>();
    let mut run = Run::new(&zones, 0, false);
    run.run_loop(500_000, &[4, 36]);
    run.stop();
    run.check_sum();
    assert!(
        zones[0].get_ns().abs_diff(2 * MS) < MS / 2 && zones[1].get_ns().abs_diff(18 * MS) < MS / 2,
        "{zones:?}"
    );
    assert!(
        run.machine.ordered_read_count.get() < 20_000
            && zones[0].entries() == Entries::Counted(500_000)
    );
    assert!(
        zones[0]
            .get_statistics()
            .is_upper_bound(run.machine.get_read_costs().unfenced)
    );
}

#[test]
fn stall_goes_to_its_own_zone() {
    for has_timer in [false, true] {
        let zones = create_zones::<2>();
        let mut run = Run::new(&zones, 0, has_timer);
        run.run_loop(100_000, &[10, 10]);
        run.call_zone(0, 900 * MS);
        run.run_loop(100_000, &[10, 10]);
        run.stop();
        let tolerance_ns = if has_timer { 3 * PERIOD_NS } else { MS / 2 };
        assert!(
            zones[0].get_ns().abs_diff(902 * MS) < tolerance_ns
                && zones[1].get_ns() < 2 * MS + tolerance_ns
        );
    }
}

#[test]
fn dense_zones_are_unbiased() {
    check_unbiased::<2>(false, |run| run.run_loop(20_000, &[90, 30]));
    check_unbiased::<2>(true, |run| run.run_loop(100_000, &[270, 130]));
}

#[test]
fn zones_with_varying_lengths_are_unbiased() {
    for has_timer in [false, true] {
        check_unbiased::<2>(has_timer, |run| {
            for _ in 0..100_000 {
                let length_ns = if run.random.generate_below(20) == 0 {
                    2_000
                } else {
                    30
                };
                run.call_zone(0, length_ns);
                run.call_zone(1, 100);
            }
        });
    }
}

#[test]
fn phases_between_sleeps_are_unbiased() {
    for sleep_ns in [300 * US, 5 * MS] {
        check_unbiased::<3>(true, |run| {
            (0..300).for_each(|_| run.call_zone(2, 10));
            for _ in 0..40 {
                (0..2_000).for_each(|_| run.call_zone(0, 200));
                (0..2_000).for_each(|_| run.call_zone(1, 400));
                run.call_zone(2, sleep_ns);
            }
        });
    }
}

#[test]
fn short_runs_are_unbiased() {
    check_unbiased::<2>(true, |run| {
        for _ in 0..400 {
            run.run_loop(500, &[100, 200]);
            run.stop();
            run.machine.advance(200 * US);
            run.start();
        }
    });
}

#[test]
fn measured_calls_between_dense_ones_cause_no_bias() {
    const RUN_COUNT: u64 = 100;
    let mut first_ns = 0;
    for seed in 0..RUN_COUNT {
        let zones = [Zone::default(), Zone::default(), Zone::always_exact("")];
        let mut run = Run::new(&zones, seed, true);
        for _ in 0..100 {
            (0..2_000).for_each(|_| run.call_zone(0, 100));
            (0..2_000).for_each(|_| run.call_zone(1, 200));
            run.call_zone(2, 700 * US);
        }
        run.stop();
        assert!(
            run.get_totals().sample_count > 30 && zones[2].get_ns().abs_diff(70 * MS) < 10 * US
        );
        first_ns += zones[0].get_ns() / RUN_COUNT;
    }
    assert!(first_ns.abs_diff(20 * MS) < MS, "{first_ns}");
}

/// Each zone's expected time includes its share of the preemptions.
#[test]
fn bounds_hold_under_overload() {
    const ZONE_COUNT: usize = 64;
    for has_timer in [false, true] {
        let mut covered_count = 0;
        for seed in 0..20 {
            let zones = create_zones::<ZONE_COUNT>();
            let mut run = Run::new(&zones, seed, has_timer);
            run.run_loop(300, &[100; ZONE_COUNT]);
            for index in (0..ZONE_COUNT).cycle().take(600_000) {
                let preempted_ns = if run.random.generate_below(15_000) == 0 {
                    20 * MS
                } else {
                    0
                };
                run.call_zone(index, 100 + preempted_ns);
            }
            run.stop();
            let expected_ns = run.expected_ns.iter().sum::<u64>() / ZONE_COUNT as u64;
            covered_count += (0..ZONE_COUNT)
                .filter(|&index| run.is_within_bound(index, expected_ns))
                .count();
        }
        assert!(
            covered_count * 100 >= 95 * 20 * ZONE_COUNT,
            "{covered_count}"
        );
    }
}

#[test]
fn zones_never_exceed_the_elapsed_time() {
    let zones = create_zones::<2>();
    let mut run = Run::new(&zones, 0, true);
    let start_ns = run.machine.now_ns.get();
    for _ in 0..3_000 {
        run.run_loop(100, &[50, 50]);
        assert!(run.sum_zones_ns() <= run.machine.now_ns.get() - start_ns);
    }
    assert!(run.get_totals().sample_count > 20 && run.sum_zones_ns() > 27 * MS);
}

#[test]
fn sparse_zones_arm_no_timer() {
    for (call_count, length_ns, sleep_ns) in [(1, 3 * US, 0), (1, 200 * US, 0), (200, 25, 5 * MS)] {
        let zones = create_zones::<2>();
        let mut run = Run::new(&zones, 0, true);
        for _ in 0..50_000 / call_count {
            run.run_loop(call_count, &[length_ns]);
            if sleep_ns != 0 {
                run.call_zone(1, sleep_ns);
            }
        }
        assert_eq!(run.machine.timer_count.get(), 0);
    }
}

#[test]
fn sampling_stops_when_zones_become_sparse() {
    let zones = create_zones::<1>();
    let mut run = Run::new(&zones, 0, true);
    run.run_loop(200_000, &[50]);
    let timer_count = run.machine.timer_count.get();
    run.run_loop(10_000, &[100 * US]);
    assert!(timer_count > 5 && run.machine.timer_count.get() < timer_count + 20);
    assert_eq!(run.get_totals().residual_ns, 0);
}

#[test]
fn lost_timer_ends_sampling_and_widens_the_bound() {
    let zones = create_zones::<2>();
    let mut run = Run::new(&zones, 0, true);
    run.run_loop(100_000, &[50, 50]);
    run.machine.loses_timers.set(true);
    run.run_loop(60_000, &[50, 50]);
    run.machine.has_timer.set(false);
    run.run_loop(100_000, &[50, 50]);
    assert!(!run.accumulator.clock.is_sampling() && run.get_totals().missed_ns > 0);
    run.stop();
    run.check_sum();
    assert!(run.is_within_bound(0, run.expected_ns[0]));
}

#[test]
fn sample_from_another_cpu_is_discarded_unless_the_call_is_long() {
    let zones = create_zones::<1>();
    let mut run = Run::new(&zones, 0, true);
    run.run_loop(200_000, &[50]);
    for (call_count, length_ns, expected_count) in [(1, 10 * MS, 1), (u64::MAX, 50, 0)] {
        let (sample_count, timer_count) =
            (run.get_totals().sample_count, run.machine.timer_count.get());
        run.machine.cpu.update(|cpu| cpu + 1);
        for call_index in 0.. {
            run.call_zone(
                0,
                if call_index < call_count {
                    length_ns
                } else {
                    50
                },
            );
            if run.machine.timer_count.get() != timer_count {
                break;
            }
        }
        assert_eq!(run.get_totals().sample_count, sample_count + expected_count);
    }
}

#[test]
fn shared_zones_get_unbiased_times_and_counts() {
    let zones = create_zones::<2>();
    for thread_key in [4, 8, 12] {
        let mut run = Run::new(&zones, thread_key as u64, false);
        run.thread_key = thread_key;
        run.run_loop(500_000, &[20, 60]);
        run.stop();
    }
    assert!(
        zones[0].get_ns().abs_diff(30 * MS) < 3 * MS
            && zones[1].get_ns().abs_diff(90 * MS) < 3 * MS,
        "{zones:?}"
    );
    assert!(matches!(
        zones[0].entries(),
        Entries::Estimated(1_400_000..1_600_000)
    ));
}

#[test]
fn totals_do_not_wrap_after_years() {
    const YEAR_NS: u64 = 365 * 86_400_000 * MS;
    let zones = create_zones::<1>();
    let mut run = Run::new(&zones, 0, false);
    run.run_loop(5, &[3 * YEAR_NS]);
    run.stop();
    run.check_sum();
    assert!(
        zones[0].get_ns().abs_diff(15 * YEAR_NS) < US
            && run.get_totals().elapsed_ns.abs_diff(15 * YEAR_NS) < MS
    );
}
