//! Random machines under random faults. SCHEDULES sets how many; a failure names its seed.

use instrtime::Source;

use crate::machine::{MS, Machine, Reader, S, SPAN, US};
use crate::random::Random;

impl Random {
    /// Returns a value from `low` to `high` whose logarithm is uniformly distributed.
    fn generate_log_uniform(&mut self, low: u64, high: u64) -> u64 {
        let fraction = self.generate_below(1 << 30) as f64 / f64::from(1 << 30);
        (low as f64 * (high as f64 / low as f64).powf(fraction)) as u64
    }
}

/// Applies a fault, and returns whether it may cause a step back.
fn inject_fault(reader: &mut Reader, random: &mut Random, hz: u64) -> bool {
    match random.generate_below(16) {
        0 => reader.borrow_state().counter.value = random.generate_u64(),
        1 => reader
            .borrow_state()
            .jump_counter(random.generate_log_uniform(10, 1000 * S) as i64),
        2 => {
            let back_ns = random.generate_log_uniform(10, 1000 * S);
            reader.borrow_state().jump_counter(-(back_ns as i64));
            return true;
        }
        3 => {
            reader.borrow_state().counter.per_second =
                (hz / 2 + random.generate_below(2 * hz)).clamp(1_000_000, 10 * S)
        }
        4 => reader.borrow_state().reference.per_second = S - S / 10 + random.generate_below(S / 5),
        5 => reader.borrow_state().reference.value += random.generate_log_uniform(10, 100_000 * S),
        6 => {
            let rate = std::mem::take(&mut reader.borrow_state().reference.per_second);
            reader.run(random.generate_log_uniform(US, 10 * MS), 50 * US);
            reader.borrow_state().reference.per_second = rate;
        }
        7 => {
            reader.borrow_state().reference_step = random.generate_log_uniform(100, 10 * MS);
            // Or the coarse clock itself would step back.
            let step = reader.borrow_state().reference_step;
            reader.borrow_state().reference.value += step;
            reader.run(random.generate_log_uniform(US, 10 * MS), 50 * US);
            reader.borrow_state().reference_step = 1;
        }
        8 => {
            let preemptions = (0..random.generate_below(8))
                .map(|_| random.generate_below(2) * random.generate_log_uniform(US, 2 * MS));
            reader.borrow_state().preemptions = preemptions.collect();
        }
        9 => reader
            .borrow_state()
            .advance(random.generate_log_uniform(MS, 100_000 * S)),
        10 => {
            reader.clock.set_source(Source::System).unwrap();
            reader.run(random.generate_log_uniform(1, 2 * MS), 20 * US);
            reader.clock.set_source(Source::Tsc).unwrap();
        }
        11 => {
            let back_ns = random
                .generate_log_uniform(US, 1000 * S)
                .min(reader.borrow_state().reference.value);
            reader.borrow_state().reference.value -= back_ns;
            reader.run(22 * MS, 100 * US);
            reader.max_step_back_ns = 0;
        }
        12 => {
            reader.borrow_state().outlier = Some((
                random.generate_below(3),
                random.generate_log_uniform(US, 100_000 * S),
            ));
            while reader.borrow_state().outlier.is_some() {
                reader.run(100 * US, 50 * US);
            }
            reader.run(22 * MS, 100 * US);
            reader.max_step_back_ns = 0;
        }
        13 => {
            reader.borrow_state().reference_fails = true;
            reader.reset_order_check();
            reader.run(random.generate_log_uniform(US, 10 * MS), 50 * US);
            reader.borrow_state().reference_fails = false;
        }
        14 => {
            let skew_ns = random.generate_log_uniform(10, 2 * US) as i64;
            for iteration in 0..2 * random.generate_below(400) {
                reader.borrow_state().jump_counter(if iteration % 2 == 0 {
                    -skew_ns
                } else {
                    skew_ns
                });
                reader.run(1, random.generate_below(2 * US));
            }
            return true;
        }
        _ => {
            let skew_ns = random.generate_log_uniform(10, S) as i64;
            for iteration in 0..random.generate_below(12) {
                reader.borrow_state().jump_counter(if iteration % 2 == 0 {
                    skew_ns
                } else {
                    -skew_ns
                });
                reader.run(random.generate_log_uniform(US, MS), 5 * US);
            }
            return true;
        }
    }
    false
}

fn run_schedule(seed: u64) {
    let random = &mut Random(seed);
    let hz = random.generate_log_uniform(1_000_000, 10 * S);
    let machine = Machine::new(hz);
    let mut reader = Reader::new(&machine);
    let near_wrap = random.generate_below(hz / 50).wrapping_neg();
    reader.borrow_state().counter.value = if random.generate_below(4) == 0 {
        near_wrap
    } else {
        random.generate_u64()
    };
    reader.borrow_state().reference.value = random.generate_log_uniform(1, 200 * 365 * 86_400 * S);
    // Slow reads, so that waiting for calibration takes few iterations.
    reader.borrow_state().counter_cost = 100 + random.generate_below(100);
    reader.borrow_state().reference_cost = random.generate_log_uniform(20, 2 * US);

    let mut may_step_back = false;
    let faults = random.generate_below(5);
    for _ in 0..faults {
        reader.run(
            random.generate_log_uniform(10 * US, 5 * MS),
            random.generate_log_uniform(2 * US, 100 * US),
        );
        may_step_back |= inject_fault(&mut reader, random, hz);
    }
    reader.run(20 * MS, 2 * US);
    reader.borrow_state().preemptions.clear();
    let statistics = reader.run(2 * MS, 10 * US);
    let uses_counter = (0..60).any(|_| reader.run(MS, US).is_fast());

    let context = || format!("seed {seed}: {statistics:?} {:?}", machine.0.borrow());
    let allowed_step = if may_step_back { SPAN } else { 0 };
    assert!(
        reader.max_step_back_ns <= allowed_step,
        "back {}, {}",
        reader.max_step_back_ns,
        context()
    );
    // A calibration is no finer than the counter's tick, or than a read of the reference.
    let tick_ns = S / reader.borrow_state().counter.per_second;
    let allowed_offset = US + 4 * tick_ns + 2 * reader.borrow_state().reference_cost;
    assert!(statistics.max_offset_ns <= allowed_offset, "{}", context());
    let info = reader.clock.info();
    assert!(
        uses_counter || info.effective == Source::System,
        "{}",
        context()
    );
    assert!(
        info.effective == Source::Tsc || faults > 0,
        "{info:?} {}",
        context()
    );
    assert!(faults > 0 || info.discontinuities == 0, "{}", context());
}

#[test]
fn random_schedules_meet_every_guarantee() {
    let schedules =
        std::env::var("SCHEDULES").map_or(10_000, |count| count.trim().parse().unwrap());
    (0..schedules).for_each(run_schedule);
}
