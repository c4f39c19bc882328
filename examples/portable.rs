//! The same program runs wherever Rust does: on the CPU's counter if there is one, and otherwise on
//! the host's clock.
//!
//! `cargo build --example portable --target wasm32-wasip1`

use std::hint::black_box;
use std::time::Duration;

use instrtime::{Instant, Profile, Ticker, Zone};

fn main() -> Result<(), instrtime::Error> {
    instrtime::init()?;
    let _ticker = Ticker::start(Duration::from_millis(1))?;
    let (start, spin_zone) = (Instant::now(), Zone::new("spinning"));
    let profile = Profile::started();
    while start.elapsed() < Duration::from_millis(20) {
        profile.run(&spin_zone, || black_box(()));
    }
    profile.stop();
    assert_eq!(spin_zone.time() + profile.unzoned(), profile.elapsed());
    assert!(instrtime::unix_nanos() + 1_000 >= start.as_unix_nanos() + 19_000_000);
    println!(
        "on {}\n{}",
        instrtime::info().effective,
        profile.table([&spin_zone])
    );
    Ok(())
}
