//! Stopwatches and profiles from Rust, on the real machine.

use std::hint::black_box;
use std::thread::sleep;
use std::time::{Duration, Instant};

use instrtime::{Entries, Error, Profile, Stopwatch, Ticker, Zone};

const MS: Duration = Duration::from_millis(1);

fn switch_until_sampled<'z>(profile: &Profile<'z>, zone: &'z Zone) {
    let (start, initial_sample_count) = (Instant::now(), profile.samples());
    while profile.samples() == initial_sample_count && cfg!(target_os = "linux") {
        assert!(start.elapsed() < Duration::from_secs(120));
        (0..1000).for_each(|_| profile.run(zone, || ()));
    }
}

#[test]
fn stopwatch_counts_only_matched_laps() {
    let (mut stopwatch, start) = (const { Stopwatch::new() }, Instant::now());
    stopwatch.stop();
    assert_eq!(
        (stopwatch.laps(), stopwatch.total(), stopwatch.error()),
        (0, Duration::ZERO, Duration::ZERO)
    );
    {
        let _lap = stopwatch.lap();
        sleep(2 * MS);
    }
    let max_total = start.elapsed();
    sleep(5 * MS);
    stopwatch.stop();
    assert!(stopwatch.laps() == 1 && (MS..max_total + MS / 100).contains(&stopwatch.total()));
    assert!(!stopwatch.error().is_zero());
}

#[test]
fn guards_nest_and_unwind() {
    let (outer, inner) = (Zone::new("outer"), Zone::new("inner"));
    let profile = Profile::started();
    profile.run(&outer, || {
        let work = std::panic::AssertUnwindSafe(|| {
            let _call = profile.enter(&inner);
            sleep(3 * MS);
            std::panic::resume_unwind(Box::new(()))
        });
        assert!(std::panic::catch_unwind(work).is_err());
        sleep(2 * MS);
    });
    assert!(profile.switch(None).is_none());
    profile.stop();
    assert!(inner.time() > 3 * MS - MS / 100 && outer.time() > 2 * MS - MS / 100);
    assert_eq!(
        outer.time() + inner.time() + profile.unzoned(),
        profile.elapsed()
    );
    let table = profile.table([&outer, &inner]).to_string();
    let names: Vec<_> = table
        .lines()
        .map(|line| line.split(' ').next().unwrap())
        .collect();
    let (first, second) = if inner.time() > outer.time() {
        ("inner", "outer")
    } else {
        ("outer", "inner")
    };
    assert_eq!(outer.entries(), Entries::Counted(1));
    assert_eq!(
        names,
        ["zone", first, second, "(other)", "(overhead)", "(total)"]
    );
}

#[test]
fn sampled_profile_can_be_moved_or_forgotten() {
    assert_eq!(Ticker::start(Duration::ZERO).err(), Some(Error::BadPeriod));
    let _ticker = Ticker::start(MS).unwrap();
    let zone = Zone::new("moved");
    let profile = Profile::started();
    switch_until_sampled(&profile, &zone);
    let profile = std::thread::scope(|scope| {
        let (profile, zone) = (Box::new(profile), &zone);
        scope
            .spawn(move || (switch_until_sampled(&profile, zone), profile).1)
            .join()
            .unwrap()
    });
    profile.stop();
    assert_eq!(zone.time() + profile.unzoned(), profile.elapsed());

    // A stop with no start of its own does not stop the handle's ticker.
    instrtime::ticker::stop();

    profile.start();
    switch_until_sampled(&profile, &zone);
    (0..1000).for_each(|_| profile.run(&zone, || ()));
    profile.switch(Some(&zone));
    std::mem::forget(*profile);
    let time = zone.time();
    sleep(30 * MS);
    assert_eq!(
        black_box(&zone).time(),
        time,
        "the ticker never writes to a zone"
    );
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
#[test]
fn forked_child_keeps_its_own_ticker_when_it_drops_its_parents() {
    let period = Duration::from_millis(1);
    let parent_ticker = Ticker::start(period).unwrap();
    // SAFETY: the child only profiles, which takes no lock that a fork could orphan, and then exits.
    unsafe {
        let (child, mut status) = (libc::fork(), 1);
        if child == 0 {
            libc::alarm(200);
            let _child_ticker = Ticker::start(period);
            drop(parent_ticker);
            instrtime::ticker::stop();
            let zone = Zone::new("child");
            switch_until_sampled(&Profile::started(), &zone);
            libc::_exit(0);
        }
        assert_eq!(
            (libc::waitpid(child, &raw mut status, 0), status),
            (child, 0)
        );
    }
}
