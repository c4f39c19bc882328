#![doc = include_str!("../docs/rust.md")]
#![cfg_attr(not(test), no_std)]
#![cfg_attr(
    not(test),
    deny(
        clippy::float_arithmetic,
        clippy::panic,
        clippy::unwrap_used,
        clippy::expect_used
    )
)]

#[cfg(any(
    feature = "std",
    miri,
    target_os = "wasi",
    all(feature = "js", target_os = "unknown")
))]
extern crate std;

// Each module imports only from those above it.
mod atomic;
mod error;
mod instant;

mod platform;

mod source;

mod clock;

cfg_select! {
    any(unix, windows, all(target_family = "wasm", not(target_os = "none"))) => {
        mod global;

        mod work_clock;

        mod profile;

        #[cfg(any(feature = "std", feature = "staticlib"))]
        mod recording;

        #[cfg(feature = "std")]
        pub use recording::{Recording, Report, ReportedZone, Zoned, record, report, take_report};
        /// For the macros alone.
        #[cfg(feature = "std")]
        #[doc(hidden)]
        pub mod __private {
            pub use crate::recording::{Callsite, ZoneGuard};
        }
        #[cfg(feature = "std")]
        pub use global::{AnyClock, FakeClock};
        pub use global::{OsClock, info, init, refresh, set_source, unix_nanos};
        pub use profile::{Entries, Lap, Outer, Profile, Stay, Stopwatch, Zone};
        pub use work_clock::ticker::{self, Ticker, set_sampling};
    }
    _ => {}
}

#[cfg(feature = "staticlib")]
mod ffi;

pub use clock::{Clock, Info, Reference, Stamp};
pub use error::Error;
pub use instant::{ClockHandle, Instant, ProcessClock};
pub use platform::{
    Advertiser, Clocksource, ClocksourceName, Counter, CounterFacts, Cpu, Fence, Hypervisor,
    NoCounter,
};
pub use source::{Reason, Source};

/// The version of this library.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

#[cfg(all(doctest, feature = "std"))]
#[doc = include_str!("../README.md")]
struct ReadmeExamples;

#[cfg(all(doctest, feature = "std"))]
#[doc = include_str!("../docs/profiles.md")]
struct ProfilingPage;
