//! Runs benchmark cases interleaved, so that noise affects them all equally.

use std::hint::black_box;
use std::sync::Barrier;
use std::time::Duration;

use instrtime::{Counter, Cpu, Fence};

/// Makes the given number of calls.
pub type Body<'a> = Box<dyn Fn(u64) -> u64 + Sync + 'a>;

pub struct Case<'a> {
    pub name: String,
    /// The case that this one is compared with.
    pub baseline: &'static str,
    pub body: Body<'a>,
}

#[derive(Clone, Copy)]
pub struct Schedule {
    pub rounds: usize,
    pub calls: u64,
    pub threads: usize,
    /// Idle time before each case runs.
    pub pause: Duration,
}

pub fn compute_quantile(values: &[f64], fraction: f64) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[((sorted.len() - 1) as f64 * fraction).round() as usize]
}

fn read_after_fence(read: impl Fn() -> u64) -> u64 {
    Cpu.read_ordered(Fence::Mfence);
    read()
}

fn time_rounds(cases: &[Case], schedule: Schedule, barrier: &Barrier) -> Vec<Vec<f64>> {
    // The bare counter: timing with the OS clock would warm the caches for one case.
    let timer = quanta::Clock::new();
    let mut ns_per_call = vec![Vec::new(); cases.len()];
    for round in 0..schedule.rounds {
        for offset in 0..cases.len() {
            let index = (round + offset) % cases.len();
            barrier.wait();
            std::thread::sleep(schedule.pause);
            let body = black_box(&*cases[index].body);
            let start = read_after_fence(|| timer.raw());
            black_box(body(schedule.calls));
            let end = read_after_fence(|| timer.raw());
            ns_per_call[index]
                .push(timer.delta_as_nanos(start, end) as f64 / schedule.calls as f64);
        }
    }
    ns_per_call
}

pub fn run_benchmark(title: &str, cases: &[Case], schedule: Schedule) {
    let barrier = Barrier::new(schedule.threads);
    let times = std::thread::scope(|scope| {
        for _ in 1..schedule.threads {
            scope.spawn(|| time_rounds(cases, schedule, &barrier));
        }
        time_rounds(cases, schedule, &barrier)
    });
    println!(
        "\n{title}\n{:<34}{:>12}{:>8}  quartiles     against",
        "", "median ns", "ratio"
    );
    for (case, own) in cases.iter().zip(&times) {
        print!("{:<34}{:>12.2}", case.name, compute_quantile(own, 0.5));
        if let Some(baseline) = cases.iter().position(|other| other.name == case.baseline) {
            let ratios: Vec<f64> = own
                .iter()
                .zip(&times[baseline])
                .map(|(a, b)| a / b)
                .collect();
            let [low, median, high] =
                [0.25, 0.5, 0.75].map(|fraction| compute_quantile(&ratios, fraction));
            print!("{median:>8.3}  {low:.3}..{high:.3}  {}", case.baseline);
        }
        println!();
    }
}
