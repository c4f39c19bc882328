//! The Rust API on the real machine.

use std::cell::Cell;
use std::time::{Duration, SystemTime};

use instrtime::{Clock, Instant, NoCounter, Reference};

#[test]
fn arithmetic_matches_std_and_saturates() {
    let (early, late) = (Instant::from_nanos(-5), Instant::from_nanos(1_000_000_000));
    let interval = Duration::new(1, 5);
    assert_eq!((late - early, early - late), (interval, Duration::ZERO));
    assert_eq!(
        (
            late.checked_duration_since(early),
            early.checked_duration_since(late)
        ),
        (Some(interval), None)
    );
    assert_eq!((early + interval, late - interval), (late, early));
    let mut instant = early;
    instant += 2 * interval;
    instant -= interval;
    assert_eq!(instant, late);

    let (first, last) = (Instant::from_nanos(i64::MIN), Instant::from_nanos(i64::MAX));
    assert_eq!(last - first, Duration::from_nanos(u64::MAX));
    assert_eq!(
        (last.checked_add(interval), first.checked_sub(interval)),
        (None, None)
    );
    assert_eq!((late + Duration::MAX, late - Duration::MAX), (last, first));
}

#[test]
fn elapsed_agrees_with_std() {
    let (outer, start, tolerance) = (
        std::time::Instant::now(),
        Instant::now(),
        Duration::from_micros(2),
    );
    std::thread::sleep(Duration::from_millis(20));
    let elapsed = start.elapsed();
    assert!(
        elapsed + tolerance >= Duration::from_millis(20) && elapsed <= outer.elapsed() + tolerance
    );
    assert!(Instant::now_coarse() <= Instant::now() + tolerance && Instant::now_fast() > start);
}

#[test]
fn instant_of_another_clock_reads_that_clock() {
    struct Fake(Cell<u64>);
    impl Reference for Fake {
        fn now_ns(&self) -> u64 {
            self.0.get()
        }
    }
    let clock = Clock::new(NoCounter, Fake(Cell::new(0)));
    let start = clock.now();
    clock.reference().0.set(5_000);
    let later = start + Duration::from_micros(1);
    assert_eq!(
        [
            start.elapsed(),
            later.elapsed_fast(),
            clock.now() - Instant::ZERO
        ],
        [5, 4, 5].map(Duration::from_micros)
    );
    assert_eq!(
        (size_of::<Instant>(), later.detach()),
        (8, Instant::from_nanos(1_000))
    );
}

#[test]
fn unix_time_agrees_with_std_at_any_rate() {
    let wall_ns = || SystemTime::UNIX_EPOCH.elapsed().unwrap().as_nanos() as i64;
    for iteration in 0..200_000 {
        let (before, direct, instant, after) = (
            wall_ns(),
            instrtime::unix_nanos(),
            Instant::now(),
            wall_ns(),
        );
        for ns in [direct, instant.as_unix_nanos()] {
            assert!(
                (before - 1000..after + 1000).contains(&ns),
                "{before} {ns} {after}"
            );
        }
        if iteration % 20_000 < 3 {
            std::thread::sleep(Duration::from_millis(2));
        }
    }
    assert_eq!(Instant::from_nanos(i64::MAX).as_unix_nanos(), i64::MAX);
}

#[test]
#[cfg(feature = "std")]
fn std_times_convert_both_ways() {
    let (tolerance, hour) = (Duration::from_micros(2), Duration::from_secs(3600));
    let (before, wall_before) = (std::time::Instant::now(), SystemTime::now());
    let now = Instant::now();
    let (after, wall_after) = (std::time::Instant::now(), SystemTime::now());
    assert!((before - tolerance..after + tolerance).contains(&now.into()));
    assert!((wall_before - tolerance..wall_after + tolerance).contains(&now.into()));
    for instant in [now, now + hour, now - Duration::from_millis(5)] {
        let expected_range = instant - tolerance..instant + tolerance;
        assert!(expected_range.contains(&Instant::from(std::time::Instant::from(instant))));
        assert!(expected_range.contains(&Instant::from(SystemTime::from(instant))));
    }
    let before_1970 = Instant::from(SystemTime::UNIX_EPOCH - hour);
    assert!(before_1970.as_unix_nanos().abs_diff(-3_600_000_000_000) < 2_000);
    assert!(std::time::Instant::from(Instant::from_nanos(i64::MIN)) <= before);
}

#[test]
#[cfg(feature = "std")]
fn fake_clocks_copies_share_a_time_and_others_do_not() {
    use instrtime::{AnyClock, FakeClock};
    let (fake, other, second) = (FakeClock::new(), FakeClock::new(), Duration::from_secs(1));
    let (start, any_start, other_start) =
        (fake.now(), AnyClock::from(fake).now_fast(), other.now());
    std::thread::spawn(move || fake.advance(3 * second))
        .join()
        .unwrap();
    fake.rewind(second);
    assert_eq!(
        [
            start.elapsed(),
            any_start.elapsed_fast(),
            other_start.elapsed()
        ],
        [2 * second, 2 * second, Duration::ZERO]
    );
    let real = Instant::now();
    assert!(AnyClock::default().now().detach() >= real);
}
