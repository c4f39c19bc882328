//! Counters and operating systems, which report their properties. This is the only place that chooses one.
//!
//! A counter back end provides `Cpu`, a unit struct that implements [`Counter`], and
//! `fence_later_instructions`, a fence that touches no counter.
//!
//! An OS back end is five modules. None of them changes errno unless a clock fails, and none is a
//! cancellation point.
//! - `environment`: `with_variable`.
//! - `os`: `read_monotonic_ns` and `get_resolution_ns` for the monotonic clock, `read_coarse_ns` for a
//!   cheaper read that lags it, and `read_wall_ns`. Each is `None` if the OS fails. `get_thread_id` differs
//!   between live threads.
//! - `kernel`: `read_clocksource` and `is_clocksource_available`. They and the clocks are
//!   async-signal-safe.
//! - `timer`, for sampling. `prepare` must come first, and may call libc's allocator. `arm` returns a
//!   word and the token that it holds until the timer interrupts `cpu`, which comes from `get_cpu`.
//!   `expire_all` changes every such word early.
//! - `runtime`, for recordings: `allocate_zeroed` and `deallocate`, which must not call the program's
//!   allocator where there is an OS; `register_fork_handler`; `sleep_briefly`; and one thread-specific
//!   pointer with a destructor, through `create_thread_key`, `get_thread_value` and `set_thread_value`.

mod clocksource;
mod counter;

pub use clocksource::{Clocksource, ClocksourceName};
pub use counter::{Advertiser, Counter, CounterFacts, Fence, Hypervisor, NoCounter};

/// What the word of a timer holds in a forked child, if the parent armed it.
#[allow(dead_code, reason = "with no OS there is no timer")]
pub const ORPHANED_TIMER: u32 = u32::MAX;

// Linux reports its clocksource, and Windows and bare metal rely on CPUID. Other kernels cannot be
// queried from a signal handler, so they use the OS clock.
cfg_select! {
    miri => {
        pub use {NoCounter as Cpu, counter::no_fence as fence_later_instructions};
    }
    all(
        any(target_arch = "x86_64", all(target_arch = "x86", target_feature = "sse2")),
        any(target_os = "linux", windows, target_os = "none")
    ) => {
        mod x86;
        pub use x86::{Cpu, fence_later_instructions};
    }
    all(target_arch = "aarch64", any(target_os = "linux", target_os = "none")) => {
        mod aarch64;
        pub use aarch64::{Cpu, fence_later_instructions};
    }
    _ => {
        pub use {NoCounter as Cpu, counter::no_fence as fence_later_instructions};
    }
}

// On Unix, `CLOCK` is the one that PostgreSQL reads there, and `COARSE_CLOCK` shares its timeline.
cfg_select! {
    any(target_os = "none", not(any(unix, windows, target_family = "wasm"))) => {
        // No OS, so the program supplies its own reference.
    }
    any(miri, target_os = "unknown", target_os = "wasi") => {
        #[cfg(feature = "std")]
        #[path = "std_runtime.rs"]
        pub mod runtime;
        pub mod no_environment;
        pub mod no_timer;
        pub mod no_clocksource;
        pub use {no_environment as environment, no_timer as timer, no_clocksource as kernel};
        cfg_select! {
            any(miri, target_os = "wasi") => {
                pub mod hosted;
                pub use {hosted as os, std::time};
            }
            feature = "js" => {
                pub mod hosted;
                pub use {hosted as os, web_time as time};
            }
            _ => {
                pub mod clockless;
                pub use clockless as os;
            }
        }
    }
    target_os = "linux" => {
        pub mod environment;
        mod linux;
        pub mod unix;
        #[path = "unix_runtime.rs"]
        pub mod runtime;
        use libc::{CLOCK_MONOTONIC as CLOCK, CLOCK_MONOTONIC_COARSE as COARSE_CLOCK};
        use libc::__errno_location as errno_location;
        pub use {linux::kernel, linux::timer, unix as os};
        cfg_select! {
            // The call that takes an itimerspec, and the type of its fields.
            target_arch = "riscv32" => {
                use core::primitive::i64 as KernelLong;
                use libc::SYS_timerfd_settime64 as SYS_TIMERFD_SETTIME;
            }
            _ => {
                use libc::SYS_timerfd_settime as SYS_TIMERFD_SETTIME;
                // x32 has 64-bit fields.
                #[cfg(target_arch = "x86_64")]
                use core::primitive::i64 as KernelLong;
                #[cfg(not(target_arch = "x86_64"))]
                use core::ffi::c_long as KernelLong;
            }
        }
    }
    unix => {
        pub mod environment;
        pub mod no_timer;
        pub mod no_clocksource;
        pub mod unix;
        #[path = "unix_runtime.rs"]
        pub mod runtime;
        pub use {no_timer as timer, no_clocksource as kernel, unix as os};
        cfg_select! {
            target_vendor = "apple" => {
                use libc::{CLOCK_MONOTONIC_RAW as CLOCK, CLOCK_MONOTONIC_RAW_APPROX as COARSE_CLOCK};
            }
            target_os = "android" => {
                use libc::{CLOCK_MONOTONIC as CLOCK, CLOCK_MONOTONIC_COARSE as COARSE_CLOCK};
            }
            target_os = "freebsd" => {
                use libc::{CLOCK_MONOTONIC as CLOCK, CLOCK_MONOTONIC_FAST as COARSE_CLOCK};
            }
            _ => {
                use libc::{CLOCK_MONOTONIC as CLOCK, CLOCK_MONOTONIC as COARSE_CLOCK};
            }
        }
        cfg_select! {
            any(target_vendor = "apple", target_os = "freebsd") => {
                use libc::__error as errno_location;
            }
            any(target_os = "android", target_os = "netbsd", target_os = "openbsd", target_os = "cygwin", target_env = "newlib") => {
                use libc::__errno as errno_location;
            }
            any(target_os = "illumos", target_os = "solaris") => {
                use libc::___errno as errno_location;
            }
            target_os = "aix" => {
                use libc::_Errno as errno_location;
            }
            target_os = "haiku" => {
                use libc::_errnop as errno_location;
            }
            target_os = "nto" => {
                use libc::__get_errno_ptr as errno_location;
            }
            _ => {
                use libc::__errno_location as errno_location;
            }
        }
    }
    _ => {
        pub mod environment;
        pub mod no_timer;
        pub mod no_clocksource;
        pub mod windows;
        #[path = "windows_runtime.rs"]
        pub mod runtime;
        pub use {no_timer as timer, no_clocksource as kernel, windows as os};
    }
}

/// Whether std's `Instant` shares the timeline of the OS clock. Apple's stops during sleep.
#[cfg(feature = "std")]
pub const STD_SHARES_TIMELINE: bool = !cfg!(target_vendor = "apple");
