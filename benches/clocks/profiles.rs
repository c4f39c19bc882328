//! What timing a hot loop costs, beside the peers.

use std::hint::black_box;

use instrtime::{Profile, Stopwatch, Ticker, Zone};

use crate::accuracy::multiply_chain;
use crate::c_library::{CLibraries, CLibrary};
use crate::harness::{Body, Case, Schedule};
use crate::reads::{
    DENSE, OptionalCase, create_baseline_case, create_c_case, create_case, create_rust_case,
    create_static_and_shared_cases, run_cases,
};
use crate::scheduling::PERIOD;

/// Rounds that are long enough for a profile's measured start to weigh as little as in a real run.
const LONG: Schedule = Schedule {
    rounds: 21,
    calls: 2_000_000,
    ..DENSE
};

fn create_profile_case<'a>(
    name: &str,
    baseline: &'static str,
    iteration: impl for<'z> Fn(&Profile<'z>, &'z [Zone; 3], u64) -> u64 + Sync + 'a,
) -> OptionalCase<'a> {
    create_case(name, baseline, move |count| {
        let zones = Default::default();
        let profile = Profile::started();
        (0..count).fold(0, |value, _| iteration(&profile, &zones, value))
    })
}

/// Puffin keeps each scope until its frame ends, which is part of its cost.
fn create_puffin_case<'a>(
    baseline: &'static str,
    iteration: impl Fn(u64) -> u64 + Sync + 'a,
) -> OptionalCase<'a> {
    puffin::set_scopes_on(true);
    create_case("puffin", baseline, move |count| {
        (0..count / 10_000).fold(0, |value, _| {
            puffin::GlobalProfiler::lock().new_frame();
            puffin::profile_scope!("frame");
            (0..10_000).fold(value, |value, _| iteration(value))
        })
    })
}

/// Runs the ticker during each round.
fn with_sampling<'a>(library: Option<&CLibrary>, entry: OptionalCase<'a>) -> OptionalCase<'a> {
    let set_ticker = library.map(|library| library.find("set_ticker").unwrap());
    let Case {
        name,
        baseline,
        body,
    } = entry?;
    let body: Body = Box::new(move |count| {
        let _ticker = set_ticker.is_none().then(|| Ticker::start(PERIOD).unwrap());
        let set = |period_ns| assert_eq!(set_ticker.map_or(0, |set| set(period_ns)), 0);
        set(PERIOD.as_nanos() as u64);
        let result = body(count);
        set(0);
        result
    });
    Some(Case {
        name,
        baseline,
        body,
    })
}

/// `zone!`, which takes no profile, and is timed only if `records`.
fn create_recording_case<'a>(
    name: &str,
    baseline: &'static str,
    records: bool,
) -> OptionalCase<'a> {
    create_case(name, baseline, move |count| {
        let _recording = records.then(instrtime::record);
        for _ in 0..count {
            instrtime::zone!("zone");
        }
        0
    })
}

fn create_sampled_c_cases<'a>(
    libraries: &CLibraries,
    function: &str,
    baseline: &'static str,
) -> Vec<OptionalCase<'a>> {
    let entries = create_static_and_shared_cases(libraries, function, baseline).into_iter();
    let copies = [&libraries.archive, &libraries.shared];
    entries
        .zip(copies)
        .map(|(entry, copy)| with_sampling(Some(copy), entry))
        .collect()
}

pub fn report_zones(libraries: &CLibraries) {
    const BASELINE: &str = "two_rdtscs";
    let quanta = quanta::Clock::new();
    let in_rust = || {
        create_profile_case("zone, Rust", BASELINE, |profile, zones, value| {
            profile.run(&zones[0], || value)
        })
    };
    let in_cpp = || create_c_case(&libraries.cpp, "zone_guard", "zone, C++", BASELINE);
    let others = vec![
        create_c_case(&libraries.cpp, "lap_guard", "stopwatch, C++", BASELINE),
        create_case("stopwatch, Rust", BASELINE, |count| {
            let mut stopwatch = Stopwatch::new();
            (0..count).for_each(|_| drop(stopwatch.lap()));
            stopwatch.total().as_nanos() as u64
        }),
        create_rust_case("quanta", BASELINE, || {
            quanta.delta_as_nanos(quanta.raw(), quanta.raw())
        }),
        create_rust_case("fastant", BASELINE, || fastant::Instant::now().elapsed()),
        create_rust_case("coarsetime", BASELINE, || {
            coarsetime::Instant::now().elapsed()
        }),
        create_puffin_case(BASELINE, |value| {
            puffin::profile_scope!("zone");
            value
        }),
    ];
    let stopwatches = create_static_and_shared_cases(libraries, "stopwatch", BASELINE);
    run_cases(
        "Enter/exit pairs, not sampled",
        DENSE,
        [
            vec![
                create_baseline_case(libraries, BASELINE),
                in_rust(),
                in_cpp(),
            ],
            create_static_and_shared_cases(libraries, "zone", BASELINE),
            stopwatches,
            others,
        ],
    );
    let rust_switches = create_profile_case("switches, Rust", BASELINE, |profile, zones, value| {
        profile.switch(profile.switch(Some(&zones[0])));
        value
    });
    let stopped_in_rust = create_case("stopped, Rust", BASELINE, |count| {
        let zone = Zone::default();
        let profile = Profile::new();
        let profile = black_box(&profile);
        (0..count).for_each(|_| profile.run(&zone, || ()));
        0
    });
    run_cases(
        "Enter/exit pairs, sampled and stopped",
        Schedule {
            calls: 10 * LONG.calls,
            rounds: 9,
            ..LONG
        },
        [
            vec![
                create_baseline_case(libraries, BASELINE),
                with_sampling(None, in_rust()),
                with_sampling(None, rust_switches),
                with_sampling(Some(&libraries.shared), in_cpp()),
                create_recording_case("zone!", BASELINE, true),
                stopped_in_rust,
                create_recording_case("stopped, zone!", BASELINE, false),
            ],
            create_sampled_c_cases(libraries, "zone", BASELINE),
            create_static_and_shared_cases(libraries, "scope", BASELINE),
            create_static_and_shared_cases(libraries, "idle_scope", BASELINE),
            create_static_and_shared_cases(libraries, "stopped_zone", BASELINE),
        ],
    );
}

pub fn report_pipeline(libraries: &CLibraries) {
    const STAGES: [fn(u64) -> u64; 3] = [
        multiply_chain::<8>,
        multiply_chain::<20>,
        multiply_chain::<12>,
    ];
    const BASELINE: &str = "untimed, Rust";
    fn run_item(value: u64, mut time: impl FnMut(usize, &dyn Fn() -> u64) -> u64) -> u64 {
        let value = time(0, &|| STAGES[0](value));
        let value = time(1, &|| STAGES[1](value));
        time(2, &|| STAGES[2](value))
    }
    let quanta = quanta::Clock::new();
    let zones = |name| {
        create_profile_case(name, BASELINE, |profile, zones, value| {
            run_item(value, |index, stage| profile.run(&zones[index], stage))
        })
    };
    let in_rust = vec![
        create_case(BASELINE, "", |count| {
            (0..count).fold(0, |value, _| run_item(value, |_, stage| stage()))
        }),
        zones("no ticker, Rust"),
        with_sampling(None, zones("zones, Rust")),
        create_case("quanta", BASELINE, |count| {
            let mut sums = [0; 3];
            let mut iteration = |index: usize, stage: &dyn Fn() -> u64| {
                let (start, value) = (quanta.raw(), stage());
                sums[index] += quanta.delta_as_nanos(start, quanta.raw());
                value
            };
            (0..count).fold(0, |value, _| run_item(value, &mut iteration)) + black_box(sums)[0]
        }),
        create_puffin_case(BASELINE, |value| {
            run_item(value, |_, stage| {
                puffin::profile_scope!("stage");
                stage()
            })
        }),
    ];
    let in_c = [
        vec![create_baseline_case(libraries, "untimed_pipeline")],
        create_sampled_c_cases(libraries, "pipeline", "untimed_pipeline"),
    ];
    run_cases(
        "A pipeline of three stages",
        LONG,
        [in_rust].into_iter().chain(in_c),
    );
}
