//! Whether profiles attribute time correctly, on this machine's scheduler. The reference is each stage
//! timed alone, or for long stages the OS clock; never our own reads.

use std::hint::black_box;
use std::sync::LazyLock;
use std::thread::sleep;
use std::time::{Duration, Instant};

use instrtime::{Profile, Zone};

use crate::c_library::CLibraries;
use crate::harness::compute_quantile;
use crate::scheduling::Scheduling;

/// Each takes the result of the stage before, so that they cannot overlap.
type Stage = (&'static str, fn(u64) -> u64);

#[inline(never)]
pub fn multiply_chain<const STEPS: u32>(value: u64) -> u64 {
    (0..black_box(STEPS)).fold(value | 1, |x, _| {
        (x ^ x >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9)
    })
}

#[inline(never)]
fn divide_repeatedly(value: u64) -> u64 {
    (0..black_box(8)).fold(value, |x, _| ((x | 1 << 63) / (x % 1024 + 3)) ^ value)
}

#[inline(never)]
fn load_from_table(value: u64) -> u64 {
    static TABLE: LazyLock<Vec<u64>> =
        LazyLock::new(|| (0..32 << 20).map(multiply_chain::<2>).collect());
    let table = TABLE.as_slice();
    (0..4).fold(value, |x, _| x.rotate_left(7) ^ table[(x >> 39) as usize])
}

#[inline(never)]
fn call_getppid(value: u64) -> u64 {
    // SAFETY: getppid has no preconditions, and ignores the argument.
    value ^ unsafe { libc::syscall(libc::SYS_getppid, value) } as u64
}

const NEIGHBOUR: Stage = ("", multiply_chain::<16>);
const SHORT_STAGES: [Stage; 5] = [
    ("16 multiplications", multiply_chain::<16>),
    ("128 multiplications", multiply_chain::<128>),
    ("8 divisions", divide_repeatedly),
    ("4 cache misses", load_from_table),
    ("a system call", call_getppid),
];

fn read_cpu_time_ns() -> f64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: `time` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &raw mut time) };
    time.tv_sec as f64 * 1e9 + time.tv_nsec as f64
}

/// Returns an iteration's mean CPU time, which leaves out how much of a busy CPU the thread happened to get.
fn repeat_for(time: Duration, mut iteration: impl FnMut(u64) -> u64) -> f64 {
    let (start, start_cpu_ns, mut iteration_count) = (Instant::now(), read_cpu_time_ns(), 0.0);
    let mut value = instrtime::Instant::now().as_nanos() as u64;
    while start.elapsed() < time {
        value = (0..4096).fold(value, |value, count| iteration(value.wrapping_add(count)));
        iteration_count += 4096.0;
    }
    (read_cpu_time_ns() - start_cpu_ns) / iteration_count
}

fn measure_short_stages() {
    const ROUNDS: usize = 7;
    const TIME: Duration = Duration::from_millis(100);
    println!(
        "{:<28}{:>10}{:>10}{:>10}{:>12}{:>10}",
        "ns an iteration", "alone", "profile", "bound", "neighbour", "in bound"
    );
    for (name, stage) in SHORT_STAGES {
        let rounds = [(); ROUNDS].map(|()| {
            let (isolated_ns, neighbour_isolated_ns) =
                (repeat_for(TIME, stage), repeat_for(TIME, NEIGHBOUR.1));
            let zones = [Zone::default(), Zone::default()];
            let profile = Profile::started();
            let both = repeat_for(4 * TIME, |value| {
                let value = profile.run(&zones[0], || stage(value));
                profile.run(&zones[1], || NEIGHBOUR.1(value))
            });
            profile.stop();
            let per_iteration = |time: Duration| both * time.div_duration_f64(profile.elapsed());
            let isolated_ns = f64::midpoint(isolated_ns, repeat_for(TIME, stage));
            let [own, neighbour] = zones.each_ref().map(|zone| per_iteration(zone.time()));
            [
                isolated_ns,
                own,
                per_iteration(profile.error(&zones[0])),
                neighbour - neighbour_isolated_ns,
            ]
        });
        let covered_count = rounds
            .iter()
            .filter(|[isolated_ns, own, bound, _]| (own - isolated_ns).abs() <= *bound)
            .count();
        let [isolated_ns, own, bound, neighbour] =
            [0, 1, 2, 3].map(|column| compute_quantile(&rounds.map(|round| round[column]), 0.5));
        println!(
            "{name:<28}{isolated_ns:>10.1}{own:>10.1}{bound:>10.1}{neighbour:>+12.1}{covered_count:>8}/{ROUNDS}"
        );
    }
}

fn fill_pages() {
    let (size, access) = (4 << 20, libc::PROT_READ | libc::PROT_WRITE);
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_POPULATE;
    // SAFETY: the mapping is new, and nothing else uses it.
    unsafe {
        libc::munmap(
            libc::mmap(std::ptr::null_mut(), size, access, flags, -1, 0),
            size,
        )
    };
}

fn spin_to_the_next_millisecond() {
    let millisecond = || instrtime::Instant::now().as_nanos() / 1_000_000;
    let first = millisecond();
    while millisecond() == first {}
}

/// A long call, and how many dense calls come between two of them.
const LONG_STAGES: [(&str, fn(), u32); 6] = [
    (
        "5 us of arithmetic",
        || _ = black_box(multiply_chain::<4096>(1)),
        400,
    ),
    (
        "blocking for 50 us",
        || sleep(Duration::from_micros(50)),
        4_000,
    ),
    (
        "blocking for 300 us",
        || sleep(Duration::from_micros(300)),
        20_000,
    ),
    (
        "rare 20 ms stalls",
        || sleep(Duration::from_millis(20)),
        2_000_000,
    ),
    ("a long system call", fill_pages, 20_000),
    (
        "periodic work, every 1 ms",
        spin_to_the_next_millisecond,
        25_000,
    ),
];

fn measure_long_stages() {
    const RUNS: u32 = 60;
    const TIME: Duration = Duration::from_millis(400);
    println!(
        "{:<28}{:>10}{:>10}{:>10}{:>12}{:>10}",
        "% of the run", "OS clock", "bias", "bound", "samples", "in bound"
    );
    for (name, long_call, iteration_count) in LONG_STAGES {
        let (mut share, mut bias, mut bound, mut samples, mut covered_count) =
            (0.0, 0.0, 0.0, 0, 0);
        for _ in 0..RUNS {
            let (long, hot) = (Zone::default(), Zone::default());
            let (profile, start, mut expected) =
                (Profile::started(), Instant::now(), Duration::ZERO);
            // Or the long zone, being rare, would simply be exact.
            (0..1000).for_each(|_| profile.run(&long, || ()));
            while start.elapsed() < TIME {
                black_box((0..iteration_count).fold(1, |value, _| {
                    profile.run(&hot, || multiply_chain::<16>(value))
                }));
                let _call = profile.enter(&long);
                let before = Instant::now();
                long_call();
                expected += before.elapsed();
            }
            profile.stop();
            let percent =
                |time: Duration| 100.0 * time.div_duration_f64(profile.elapsed()) / f64::from(RUNS);
            share += percent(expected);
            bias += percent(long.time()) - percent(expected);
            bound += percent(profile.error(&long));
            samples += profile.samples();
            covered_count += u32::from(long.time().abs_diff(expected) <= profile.error(&long));
        }
        let samples = samples / u64::from(RUNS);
        println!(
            "{name:<28}{share:>10.1}{bias:>+10.2}{bound:>10.2}{samples:>12}{covered_count:>7}/{RUNS}"
        );
    }
}

pub fn report_short(_: &CLibraries) {
    load_from_table(0);
    // Under overload these runs are a few waits for the CPU, which a stage timed alone does not have.
    Scheduling::run_each(
        "Short stages",
        Some(Scheduling::Overloaded),
        measure_short_stages,
    );
}

pub fn report_long(_: &CLibraries) {
    Scheduling::run_each("Long stages", None, measure_long_stages);
}
