//! What each call costs, beside the bare instruction and the peers.

use std::hint::black_box;
use std::time::{Duration, SystemTime};

use instrtime::{AnyClock, Instant, Source, Stopwatch};

use crate::c_library::{CLibraries, CLibrary};
use crate::harness::{Case, Schedule, run_benchmark};

pub const DENSE: Schedule = Schedule {
    rounds: 101,
    calls: 200_000,
    threads: 1,
    pause: Duration::ZERO,
};

pub type OptionalCase<'a> = Option<Case<'a>>;

pub fn create_case<'a>(
    name: &str,
    baseline: &'static str,
    body: impl Fn(u64) -> u64 + Sync + 'a,
) -> OptionalCase<'a> {
    Some(Case {
        name: name.into(),
        baseline,
        body: Box::new(body),
    })
}

pub fn create_rust_case<'a, T>(
    name: &str,
    baseline: &'static str,
    call: impl Fn() -> T + Sync + 'a,
) -> OptionalCase<'a> {
    create_case(name, baseline, move |count| {
        (0..count).for_each(|_| _ = black_box(call()));
        0
    })
}

/// Sums its readings, as the C loops do.
fn create_rust_read_case<'a>(
    name: &str,
    baseline: &'static str,
    read: impl Fn() -> Instant + Sync + 'a,
) -> OptionalCase<'a> {
    create_case(name, baseline, move |count| {
        (0..count).fold(0, |sum: u64, _| sum.wrapping_add(read().as_nanos() as u64))
    })
}

pub fn create_c_case<'a>(
    library: &CLibrary,
    function: &str,
    name: &str,
    baseline: &'static str,
) -> OptionalCase<'a> {
    let body = library.find(function)?;
    create_case(name, baseline, move |count| body(count))
}

pub fn create_baseline_case<'a>(libraries: &CLibraries, function: &str) -> OptionalCase<'a> {
    create_c_case(&libraries.archive, function, function, "")
}

pub fn create_static_and_shared_cases<'a>(
    libraries: &CLibraries,
    function: &str,
    baseline: &'static str,
) -> Vec<OptionalCase<'a>> {
    vec![
        create_c_case(
            &libraries.archive,
            function,
            &format!("{function}, C static"),
            baseline,
        ),
        create_c_case(
            &libraries.shared,
            function,
            &format!("{function}, C shared"),
            baseline,
        ),
    ]
}

fn create_read_cases<'a>(
    libraries: &CLibraries,
    fast: &'static str,
    ordered: &'static str,
) -> Vec<OptionalCase<'a>> {
    let mut entries = create_static_and_shared_cases(libraries, "fast", fast);
    entries.push(create_rust_read_case("fast, Rust", fast, Instant::now_fast));
    entries.extend(create_static_and_shared_cases(
        libraries, "ordered", ordered,
    ));
    entries.push(create_rust_read_case(
        "ordered, Rust",
        ordered,
        Instant::now,
    ));
    entries
}

pub fn run_cases<'a>(
    title: &str,
    schedule: Schedule,
    groups: impl IntoIterator<Item = Vec<OptionalCase<'a>>>,
) {
    run_benchmark(
        title,
        &groups.into_iter().flatten().flatten().collect::<Vec<_>>(),
        schedule,
    );
}

fn run_dense_reads(title: &str, libraries: &CLibraries, schedule: Schedule) {
    let quanta = quanta::Clock::new();
    let (start, any) = (Instant::now(), AnyClock::default());
    let anchor = fastant::Anchor::new();
    let bare = ["rdtsc", "rdtscp", "clock_gettime", "clock_gettime_coarse"]
        .map(|name| create_baseline_case(libraries, name));
    let peers = vec![
        create_rust_read_case("coarse, Rust", "clock_gettime_coarse", Instant::now_coarse),
        create_case("unix, Rust", "fast, Rust", |count| {
            (0..count).fold(0, |sum: u64, _| {
                sum.wrapping_add(instrtime::unix_nanos() as u64)
            })
        }),
        create_rust_case("fast and converted, Rust", "fast, Rust", || {
            Instant::now_fast().as_unix_nanos()
        }),
        create_rust_case("elapsed_fast, Rust", "rdtsc", || start.elapsed_fast()),
        create_rust_case("AnyClock::now, Rust", "rdtscp", || black_box(any).now()),
        create_c_case(&libraries.cpp, "steady_clock", "ordered, C++", "rdtscp"),
        create_c_case(&libraries.cpp, "fast_clock", "fast, C++", "rdtsc"),
        create_c_case(&libraries.cpp, "unix_clock", "unix, C++", "fast, C++"),
        create_rust_case("std SystemTime", "clock_gettime", SystemTime::now),
        create_rust_case("std Instant", "clock_gettime", std::time::Instant::now),
        create_rust_case("quanta Instant::now", "rdtsc", quanta::Instant::now),
        create_rust_case("quanta Clock::now", "rdtsc", || quanta.now()),
        create_rust_case("fastant, in ns", "rdtsc", || {
            fastant::Instant::now().as_unix_nanos(&anchor)
        }),
        create_rust_case("fastant, raw ticks", "rdtsc", fastant::Instant::now),
        create_rust_case(
            "coarsetime",
            "clock_gettime_coarse",
            coarsetime::Instant::now,
        ),
    ];
    let coarse = create_static_and_shared_cases(libraries, "coarse", "clock_gettime_coarse");
    run_cases(
        title,
        schedule,
        [
            bare.into(),
            create_read_cases(libraries, "rdtsc", "rdtscp"),
            coarse,
            create_static_and_shared_cases(libraries, "unix", "fast, C static"),
            create_static_and_shared_cases(libraries, "converted", "fast, C static"),
            peers,
        ],
    );
}

pub fn report_one_thread(libraries: &CLibraries) {
    run_dense_reads("Dense reads, one thread", libraries, DENSE);
}

pub fn report_all_cores(libraries: &CLibraries) {
    let threads = std::thread::available_parallelism().unwrap().get();
    run_dense_reads(
        &format!("Dense reads, {threads} threads"),
        libraries,
        Schedule { threads, ..DENSE },
    );
}

fn compare_with_os_clock(title: &str, libraries: &CLibraries, schedule: Schedule) {
    let baseline = vec![create_baseline_case(libraries, "clock_gettime")];
    run_cases(
        title,
        schedule,
        [
            baseline,
            create_read_cases(libraries, "clock_gettime", "clock_gettime"),
        ],
    );
}

fn run_on_source(libraries: &CLibraries, source: Source, body: impl FnOnce()) {
    let set = |source| {
        instrtime::set_source(source).unwrap();
        libraries.set("set_source", source as u64);
    };
    set(source);
    body();
    set(Source::Auto);
}

pub fn report_system_source(libraries: &CLibraries) {
    run_on_source(libraries, Source::System, || {
        for threads in [1, std::thread::available_parallelism().unwrap().get()] {
            let title = format!("Dense reads on the system source, threads: {threads}");
            compare_with_os_clock(&title, libraries, Schedule { threads, ..DENSE });
        }
    });
}

pub fn report_other_calls(libraries: &CLibraries) {
    let from_c = |functions: &[&str]| -> Vec<_> {
        functions
            .iter()
            .flat_map(|function| create_static_and_shared_cases(libraries, function, ""))
            .collect()
    };
    let stopwatch = Stopwatch::new();
    let (start, std_start, fake) = (
        Instant::now(),
        std::time::Instant::now(),
        instrtime::FakeClock::new(),
    );
    let query_cases = vec![
        create_rust_case("elapsed, Rust", "", || start.elapsed()),
        create_rust_case("to std Instant", "", || {
            std::time::Instant::from(black_box(start))
        }),
        create_rust_case("from std Instant", "", || {
            Instant::from(black_box(std_start))
        }),
        create_rust_case("to SystemTime", "", || SystemTime::from(black_box(start))),
        create_rust_case("from SystemTime", "", || {
            Instant::from(black_box(SystemTime::UNIX_EPOCH))
        }),
        create_rust_case("FakeClock::now", "", || fake.now()),
        create_rust_case("info, Rust", "", instrtime::info),
        create_rust_case("Stopwatch::error, Rust", "", || {
            black_box(&stopwatch).error()
        }),
    ];
    let functions = [
        "functions",
        "stopwatch_ns",
        "stopwatch_error_ns",
        "profile_error_ns",
        "profile_format",
        "get_info",
    ];
    run_cases(
        "Other calls",
        Schedule {
            rounds: 21,
            calls: 20_000,
            ..DENSE
        },
        [from_c(&functions), query_cases],
    );
    let control_cases = vec![create_rust_case("init, Rust", "", instrtime::init)];
    let functions = [
        "init",
        "refresh",
        "switch_source",
        "profile_start_stop",
        "ticker_start_stop",
    ];
    run_cases(
        "Control calls, repeated",
        Schedule {
            rounds: 21,
            calls: 10,
            ..DENSE
        },
        [from_c(&functions), control_cases],
    );
}
