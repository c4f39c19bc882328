//! The scheduling conditions under which a benchmark runs.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use instrtime::Ticker;

pub const PERIOD: Duration = Duration::from_millis(1);

#[derive(Clone, Copy, PartialEq)]
pub enum Scheduling {
    NoTicker,
    Unloaded,
    Overloaded,
    RealTime,
}

impl Scheduling {
    pub fn run_each(title: &str, excluded: Option<Self>, work: fn()) {
        for (scheduling, name) in [
            (Self::NoTicker, "no ticker"),
            (Self::Unloaded, "a ticker"),
            (Self::Overloaded, "a ticker, 25 busy threads for each CPU"),
            (Self::RealTime, "a ticker, real-time priority"),
        ] {
            if Some(scheduling) == excluded {
                continue;
            }
            println!("\n{title}, {name}");
            std::thread::spawn(move || scheduling.run(work))
                .join()
                .unwrap();
        }
    }

    fn run(self, work: fn()) {
        let priority = libc::sched_param { sched_priority: 1 };
        // SAFETY: `priority` outlives the call.
        let raise = || unsafe { libc::sched_setscheduler(0, libc::SCHED_FIFO, &priority) };
        if self == Self::RealTime && raise() != 0 {
            return println!("skipped: needs the right to real-time priorities");
        }
        let is_finished = AtomicBool::new(false);
        std::thread::scope(|scope| {
            if self == Self::Overloaded {
                for _ in 0..25 * std::thread::available_parallelism().unwrap().get() {
                    scope.spawn(|| while !std::hint::black_box(is_finished.load(Relaxed)) {});
                }
            }
            let _ticker = (self != Self::NoTicker).then(|| Ticker::start(PERIOD).unwrap());
            work();
            is_finished.store(true, Relaxed);
        });
    }
}
