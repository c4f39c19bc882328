//! `zone!`, `zoned!` and their reports. A recording is the process's, so the tests hold a lock.

use std::alloc::{GlobalAlloc, Layout, System};
use std::future::poll_fn;
use std::hint::black_box;
use std::pin::pin;
use std::sync::{Mutex, MutexGuard, mpsc};
use std::task::{Context, Poll, Waker};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use instrtime::{Recording, Report, ReportedZone, record, report, take_report, zone, zoned};

const MS: Duration = Duration::from_millis(1);
const SLEEP: Duration = Duration::from_millis(20);

/// It has a zone, as a program's own allocator may.
struct ZonedAllocator;
thread_local!(static IS_ALLOCATOR_LOCKED: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });
thread_local!(static ZONED_ALLOCATOR: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });

#[allow(unsafe_code)]
// SAFETY: it forwards every call to `System`.
unsafe impl GlobalAlloc for ZonedAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if IS_ALLOCATOR_LOCKED.get() {
            std::process::abort();
        }
        if ZONED_ALLOCATOR.get() {
            zone!("alloc");
        }
        // SAFETY: the caller meets the same requirements as `System` has.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller meets the same requirements as `System` has.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: ZonedAllocator = ZonedAllocator;

fn lock_recording() -> MutexGuard<'static, ()> {
    static LOCK: Mutex<()> = Mutex::new(());
    let guard = LOCK.lock().unwrap_or_else(|error| error.into_inner());
    // The previous test's thread may still exist, and its last sample covers up to two more periods.
    sleep(SLEEP);
    take_report();
    guard
}

fn start_recording() -> (Recording, MutexGuard<'static, ()>) {
    let guard = lock_recording();
    (record(), guard)
}

fn find_zone<'a>(report: &'a Report, path: &str) -> &'a ReportedZone {
    let child = |zones: &'a [ReportedZone], name| zones.iter().find(|zone| zone.name() == name);
    let (first, rest) = path.split_once(';').unwrap_or((path, ""));
    let found = rest
        .split_terminator(';')
        .fold(child(report.zones(), first), |zone, name| {
            child(zone?.children(), name)
        });
    found.unwrap_or_else(|| panic!("no {path} in\n{report}"))
}

fn is_between(time: Duration, minimum: Duration, start: Instant) -> bool {
    (minimum.mul_f64(0.99)..=start.elapsed()).contains(&time)
}

fn run_leaf() {
    zone!("leaf");
    sleep(SLEEP);
}

fn run_branch() {
    zone!("branch");
    run_leaf();
    run_leaf();
    sleep(SLEEP);
}

async fn yield_now() {
    let mut has_yielded = false;
    poll_fn(|_| {
        if std::mem::replace(&mut has_yielded, true) {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    })
    .await;
}

fn poll(future: std::pin::Pin<&mut impl Future>) -> bool {
    future
        .poll(&mut Context::from_waker(Waker::noop()))
        .is_ready()
}

#[test]
fn tree_sums_threads_that_have_ended_and_prints_each_path() {
    let (_recording, start) = (start_recording(), Instant::now());
    thread::spawn(run_branch).join().unwrap();
    run_branch();
    run_leaf();
    let report = report();
    let (branch, inner) = (
        find_zone(&report, "branch"),
        find_zone(&report, "branch;leaf"),
    );
    assert_eq!(
        (
            branch.calls(),
            inner.calls(),
            find_zone(&report, "leaf").calls()
        ),
        (2, 4, 1)
    );
    assert!(
        is_between(branch.own(), 2 * SLEEP, start) && is_between(inner.total(), 4 * SLEEP, start)
    );
    assert!(branch.total() == branch.own() + inner.total() && branch.error() < SLEEP / 10);
    let lines = [
        ("branch", branch),
        ("branch;leaf", inner),
        ("leaf", find_zone(&report, "leaf")),
    ];
    let mut folded: Vec<_> = report.folded().lines().map(String::from).collect();
    folded.sort();
    assert_eq!(
        folded,
        lines.map(|(path, zone)| format!("{path} {}", zone.own().as_nanos()))
    );
    let table = report.to_string();
    let heading =
        "zone             calls     total       +/-       own       +/- total %  per call\n";
    assert!(
        table.starts_with(heading) && table.contains("\n  leaf               4 "),
        "{table}"
    );
    assert!(table.lines().last().unwrap().starts_with("(overhead) "));

    let flat = report.flat();
    let leaf = find_zone(&flat, "leaf");
    assert!(
        flat.zones().len() == 2
            && flat.zones()[0].own() >= flat.zones()[1].own()
            && leaf.calls() == 5
    );
    assert_eq!(leaf.own(), inner.own() + find_zone(&report, "leaf").own());
    assert_eq!(find_zone(&flat, "branch").total(), branch.total());
    assert!(flat.to_string().contains(" own % "));
}

#[test]
fn only_what_is_recorded_counts_and_a_report_can_be_taken() {
    let _lock = lock_recording();
    run_leaf();
    assert!(report().zones().is_empty());
    for _ in 0..2 {
        let (first, _second) = (record(), record());
        drop(first);
        run_leaf();
    }
    run_leaf();
    assert_eq!(find_zone(&take_report(), "leaf").calls(), 2);
    assert!(report().zones().is_empty());
}

#[test]
fn open_call_is_reported_up_to_now_and_only_once() {
    let (recording, _lock) = start_recording();
    let ((entered, has_entered), (release, wait_for_release)) =
        (mpsc::channel(), mpsc::channel::<()>());
    let blocked_thread = thread::spawn(move || {
        zone!("blocked");
        entered.send(()).unwrap();
        wait_for_release.recv().unwrap_err();
    });
    has_entered.recv().unwrap();
    sleep(5 * SLEEP);
    let start = Instant::now();
    assert!(find_zone(&take_report(), "blocked").own() >= 5 * SLEEP.mul_f64(0.99));
    sleep(SLEEP);
    drop(recording);
    let time = find_zone(&report(), "blocked").own();
    assert!(is_between(time, SLEEP, start));
    drop(release);
    blocked_thread.join().unwrap();
    assert_eq!(find_zone(&report(), "blocked").own(), time);
}

#[test]
fn future_counts_its_polls_on_any_thread_and_not_its_waits() {
    let _recording = start_recording();
    let mut task = pin!(zoned!("task", async {
        run_leaf();
        yield_now().await;
        run_leaf();
    }));
    let start = Instant::now();
    assert!(!poll(task.as_mut()));
    let waited = Instant::now();
    sleep(5 * SLEEP);
    let waited = waited.elapsed();
    assert!(thread::scope(|scope| scope
        .spawn(|| poll(task))
        .join()
        .unwrap()));
    let report = report();
    assert_eq!(
        (
            find_zone(&report, "task").calls(),
            find_zone(&report, "task;leaf").calls()
        ),
        (2, 2)
    );
    assert!(is_between(
        find_zone(&report, "task").total(),
        2 * SLEEP,
        start + waited
    ));
}

async fn await_inside_zone() {
    zone!("held");
    yield_now().await;
    sleep(SLEEP);
    yield_now().await;
}

#[test]
fn zone_across_an_await_pauses_with_its_future() {
    let _recording = start_recording();
    let (start, mut waited) = (Instant::now(), Duration::ZERO);
    {
        let (mut first, mut second) = (
            pin!(zoned!("first", await_inside_zone())),
            pin!(zoned!("second", await_inside_zone())),
        );
        for _ in 0..2 {
            poll(first.as_mut());
            poll(second.as_mut());
            let wait = Instant::now();
            run_leaf();
            waited += wait.elapsed();
        }
        // The second is dropped with its zone open.
        assert!(poll(first));
    }
    let report = report();
    let held = ["first;held", "second;held"].map(|path| find_zone(&report, path).total());
    assert!(
        held.iter().all(|&time| time > SLEEP / 2)
            && is_between(held[0] + held[1], 2 * SLEEP, start + waited)
    );
    run_leaf();
    assert_eq!(find_zone(&instrtime::report(), "leaf").calls(), 3);
}

#[test]
fn guards_that_end_out_of_order_leave_the_thread_in_no_zone() {
    let _recording = start_recording();
    let (mut first, mut second) = (
        pin!(await_inside_zone()),
        pin!(async {
            zone!("other");
            await_inside_zone().await;
        }),
    );
    while !(poll(first.as_mut()) & poll(second.as_mut())) {}
    take_report();
    run_leaf();
    let report = report();
    assert_eq!(report.folded().lines().count(), 1, "{report}");
    assert_eq!(find_zone(&report, "leaf").calls(), 1);
}

#[test]
fn deep_recursion_adds_no_paths() {
    fn call_even(depth: u32) {
        zone!("even");
        if depth > 0 {
            call_odd(black_box(depth - 1));
        }
    }
    fn call_odd(depth: u32) {
        zone!("odd");
        call_even(depth);
    }
    let _recording = start_recording();
    let run = |depth| {
        thread::Builder::new()
            .stack_size(64 << 20)
            .spawn(move || call_even(depth))
            .unwrap()
            .join()
            .unwrap()
    };
    run(2);
    run(100_000);
    (0..2_000).for_each(|_| run(1));
    let report = report();
    assert_eq!(
        (
            find_zone(&report, "even").calls(),
            find_zone(&report, "even;odd").calls()
        ),
        (104_004, 102_002)
    );
    assert!(find_zone(&report, "even;odd").children().is_empty());
}

#[test]
fn allocator_and_destructors_can_have_zones() {
    struct Last;
    impl Drop for Last {
        fn drop(&mut self) {
            zone!("last");
        }
    }
    thread_local!(static LAST: Last = const { Last });
    let _recording = start_recording();
    let allocate = || {
        LAST.with(|_| ());
        ZONED_ALLOCATOR.set(true);
        zone!("outer");
        black_box((Box::new(1), report()));
    };
    thread::spawn(allocate).join().unwrap();
    let report = report();
    assert!(
        find_zone(&report, "outer;alloc").calls() >= 1 && find_zone(&report, "last").calls() == 1
    );
}

/// Runs dense zones, and returns their number.
fn run_dense_zones(duration: Duration) -> u64 {
    let (start, mut call_count) = (Instant::now(), 0);
    while start.elapsed() < duration {
        for _ in 0..1_000 {
            zone!("item");
            (0..200).for_each(|index| _ = black_box(index));
            call_count += 1;
        }
    }
    call_count
}

#[test]
fn dense_zones_are_counted_exactly_and_add_up_to_the_elapsed_time() {
    let _recording = start_recording();
    let mut ratios = [(); 15].map(|()| {
        let start = Instant::now();
        take_report();
        let call_count = {
            zone!("root");
            run_dense_zones(50 * MS)
        };
        let (report, elapsed) = (take_report(), start.elapsed());
        assert_eq!(find_zone(&report, "root;item").calls(), call_count);
        assert!(find_zone(&report, "root").total() <= elapsed, "{report}");
        (find_zone(&report, "root").total() + report.overhead()).div_duration_f64(elapsed)
    });
    ratios.sort_by(f64::total_cmp);
    assert!((0.95..=1.01).contains(&ratios[7]), "{ratios:?}");
}

#[test]
fn unsampled_dense_zone_is_marked_as_an_upper_bound() {
    let _recording = start_recording();
    instrtime::set_sampling(false);
    for _ in 0..100_000 {
        zone!("empty");
    }
    instrtime::set_sampling(true);
    run_leaf();
    let report = report();
    assert!(!find_zone(&report, "leaf").is_upper_bound());
    // A preemption can make the zone's time far longer than its reads.
    let empty = find_zone(&report, "empty");
    assert!(
        empty.is_upper_bound() && report.to_string().contains("< marks") || empty.own() > 8 * MS,
        "{report}"
    );
}

#[test]
fn concurrent_reports_move_no_time_between_zones() {
    let _recording = start_recording();
    let worker = thread::spawn(|| {
        let mut brief_time = Duration::ZERO;
        for _ in 0..100 {
            run_dense_zones(2 * MS);
            {
                zone!("long");
                sleep(3 * MS);
            }
            let start = Instant::now();
            {
                zone!("brief");
            }
            brief_time += start.elapsed();
        }
        brief_time
    });
    let (mut brief_time, mut long_time) = (Duration::ZERO, Duration::ZERO);
    let mut add_report = || {
        for zone in take_report().zones() {
            match zone.name() {
                "brief" => brief_time += zone.own(),
                "long" => long_time += zone.own(),
                _ => {}
            }
        }
    };
    while !worker.is_finished() {
        add_report();
    }
    let max_brief_time = worker.join().unwrap();
    add_report();
    assert!(
        brief_time <= max_brief_time + MS / 10 && long_time >= 299 * MS,
        "{brief_time:?}, {long_time:?}"
    );
}

#[test]
fn taken_recording_leaves_nothing_for_a_later_one() {
    let _lock = lock_recording();
    for _ in 0..10 {
        let recording = record();
        // Each report covers less time than one sample's weight.
        let worker = thread::spawn(|| run_dense_zones(2 * SLEEP));
        while !worker.is_finished() {
            take_report();
        }
        worker.join().unwrap();
        drop(recording);
        take_report();

        let _recording = record();
        sleep(MS);
        let report = take_report();
        assert!(report.zones().is_empty(), "{report}");
    }
}

#[test]
fn total_under_indirect_recursion_is_the_time_that_a_call_was_open() {
    fn run_outer(depth: u32, duration: Duration) {
        zone!("outer");
        if depth == 0 {
            sleep(duration);
        } else {
            zone!("middle");
            run_outer(depth - 1, duration);
        }
    }
    let _recording = start_recording();
    // First measured, and then sampled.
    for warm_up_count in [0, 300_000] {
        (0..warm_up_count).for_each(|_| run_outer(2, Duration::ZERO));
        let start = Instant::now();
        take_report();
        run_outer(3, 5 * SLEEP);
        let middle_limit = start.elapsed() + SLEEP / 2;
        run_outer(0, 5 * SLEEP);
        let report = take_report();
        for middle in [
            find_zone(&report, "outer;middle"),
            find_zone(&report.flat(), "middle"),
        ] {
            assert!(
                (4 * SLEEP..middle_limit).contains(&middle.total()),
                "{report}"
            );
        }
        assert!(is_between(
            find_zone(&report.flat(), "outer").total(),
            9 * SLEEP,
            start
        ));
    }
}

#[test]
fn mutual_recursion_does_not_exhaust_the_paths() {
    macro_rules! call_one_of {
        ($state:expr, $depth:expr; $($index:literal)*) => {$(if $state >> 60 == $index {
            zone!(concat!("rule", $index));
            parse($state, $depth - 1);
        })*};
    }
    fn parse(state: u64, depth: u32) {
        let state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        if depth != 0 {
            call_one_of!(state, depth; 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
        }
    }
    let _recording = start_recording();
    (0..20_000).for_each(|seed| parse(seed << 20, 30));
    let flat = report().flat();
    assert_eq!(flat.zones().len(), 16);
    assert_eq!(
        flat.zones().iter().map(ReportedZone::calls).sum::<u64>(),
        600_000
    );
    let zoned_time: Duration = flat.zones().iter().map(ReportedZone::own).sum();
    assert!(
        flat.zones()
            .iter()
            .all(|zone| (zone.own()..=zoned_time).contains(&zone.total())),
        "{flat}"
    );
}

#[test]
fn zones_work_while_the_allocator_is_locked() {
    let _recording = start_recording();
    let enter_zones = || {
        IS_ALLOCATOR_LOCKED.set(true);
        run_dense_zones(SLEEP);
        IS_ALLOCATOR_LOCKED.set(false);
    };
    thread::spawn(enter_zones).join().unwrap();
    assert!(find_zone(&report(), "item").calls() > 0);
}

#[test]
fn recording_can_begin_inside_a_poll() {
    let _lock = lock_recording();
    let run = || {
        let mut task = pin!(zoned!("task", async {
            let _recording = record();
            await_inside_zone().await;
        }));
        while !poll(task.as_mut()) {
            run_leaf();
        }
    };
    thread::spawn(run).join().unwrap();
    assert_eq!(find_zone(&report(), "leaf").calls(), 2);
}
