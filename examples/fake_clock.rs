//! Code that takes any clock can be tested on a fake one.

use std::time::Duration;

use instrtime::{ClockHandle, FakeClock, Instant};

fn has_timed_out(start: Instant<impl ClockHandle>) -> bool {
    start.elapsed() >= Duration::from_secs(60)
}

fn main() {
    assert!(!has_timed_out(Instant::now()));

    let clock = FakeClock::new();
    let start = clock.now();
    clock.advance(Duration::from_secs(60));
    assert!(has_timed_out(start));
    println!("a minute passed at once");
}
