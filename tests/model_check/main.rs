//! Loom runs the real lock-free code through every interleaving, up to a bound on
//! preemptions, and through the reorderings that its memory model allows.
#![allow(dead_code, unused_imports)]

// The library's own files, compiled over this crate's `atomic`.
#[path = "../../src"]
mod library {
    pub mod error;
    pub mod instant;
    pub mod source;

    pub mod platform {
        mod clocksource;
        mod counter;
        pub use {clocksource::*, counter::*};
    }

    pub mod clock {
        pub mod calibrate;
        pub mod pacing;
        pub mod probe;
        pub mod reader;
        pub mod reference;
        pub mod sample;
        pub mod stamp_conversion;
        pub mod stamps;
        pub mod timeline;
    }
}
use library::*;
use loom::thread::{Builder, JoinHandle};

mod atomic;
mod stamps;
mod timeline;

/// A clock does not fit in loom's default stack.
fn spawn<T: Send + 'static>(body: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    Builder::new().stack_size(1 << 14).spawn(body).unwrap()
}

fn explore(preemption_bound: usize, test: impl Fn() + Copy + Send + Sync + 'static) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(preemption_bound);
    model.max_branches = 100_000;
    model.check(move || {
        atomic::refill_pool();
        spawn(test).join().unwrap();
    });
}
