//! A simulated counter and reference, on which the real clock runs.

use std::cell::RefCell;

use instrtime::{
    Clock, Clocksource, ClocksourceName, Counter, CounterFacts, Error, Fence, Reference, Source,
};

pub const US: u64 = 1_000;
pub const MS: u64 = 1_000_000;
pub const S: u64 = 1_000_000_000;
pub const SPAN: u64 = MS;

/// A quantity that grows by `per_second` in each real second.
#[derive(Clone, Copy, Debug)]
pub struct SimulatedClock {
    pub value: u64,
    pub per_second: u64,
    billionths: u64,
}

impl SimulatedClock {
    fn advance(&mut self, ns: u64) {
        let billionths = ns % S * self.per_second + self.billionths;
        self.value = self
            .value
            .wrapping_add((ns / S).wrapping_mul(self.per_second))
            .wrapping_add(billionths / S);
        self.billionths = billionths % S;
    }
}

#[derive(Debug)]
pub struct State {
    pub real_ns: u64,
    pub counter: SimulatedClock,
    pub reference: SimulatedClock,
    pub counter_step: u64,
    pub reference_step: u64,
    pub counter_cost: u64,
    pub reference_cost: u64,
    /// How long each of the coming reference reads is preempted for, last first.
    pub preemptions: Vec<u64>,
    pub counter_read_count: u64,
    pub reference_read_count: u64,
    pub facts: Option<CounterFacts>,
    pub clocksource: Clocksource,
    pub offered: &'static str,
    /// The number of readings until an outlier, and its error in nanoseconds.
    pub outlier: Option<(u64, u64)>,
    pub reference_fails: bool,
    pub rate_query_count: u64,
    pub environment: Result<Source, Error>,
    pub last_fence: Option<Fence>,
}

impl State {
    pub fn advance(&mut self, ns: u64) {
        self.real_ns += ns;
        self.counter.advance(ns);
        self.reference.advance(ns);
    }

    pub fn jump_counter(&mut self, ns: i64) {
        let ticks = i128::from(ns) * i128::from(self.counter.per_second) / i128::from(S);
        self.counter.value = self.counter.value.wrapping_add(ticks as u64);
    }
}

pub struct Machine(pub RefCell<State>);

pub fn create_clocksource(name: &str) -> Clocksource {
    Clocksource::Named(ClocksourceName::new(name.as_bytes()))
}

impl Machine {
    pub fn new(hz: u64) -> Self {
        Self(RefCell::new(State {
            real_ns: 0,
            counter: SimulatedClock {
                value: 77 << 32,
                per_second: hz,
                billionths: 0,
            },
            reference: SimulatedClock {
                value: 1000 * S,
                per_second: S,
                billionths: 0,
            },
            counter_step: 1,
            reference_step: 1,
            counter_cost: 10,
            reference_cost: 20,
            preemptions: Vec::new(),
            counter_read_count: 0,
            reference_read_count: 0,
            facts: Some(CounterFacts {
                invariant: true,
                lfence_orders: true,
                ..Default::default()
            }),
            clocksource: create_clocksource("tsc\n"),
            offered: "",
            outlier: None,
            reference_fails: false,
            rate_query_count: 0,
            environment: Ok(Source::Auto),
            last_fence: None,
        }))
    }
}

impl Counter for &Machine {
    fn probe(&self) -> Option<CounterFacts> {
        self.0.borrow().facts
    }

    fn ask_rate(&self) -> Option<(u64, instrtime::Advertiser)> {
        self.0.borrow_mut().rate_query_count += 1;
        None
    }

    fn read(&self) -> u64 {
        let state = &mut *self.0.borrow_mut();
        state.counter_read_count += 1;
        state.advance(state.counter_cost);
        state.counter.value / state.counter_step * state.counter_step
    }

    fn read_ordered(&self, fence: Fence) -> u64 {
        self.0.borrow_mut().last_fence = Some(fence);
        self.read()
    }
}

impl Reference for &Machine {
    fn now_ns(&self) -> u64 {
        let state = &mut *self.0.borrow_mut();
        state.reference_read_count += 1;
        state.advance(state.reference_cost / 2);
        let ns = state.reference.value / state.reference_step * state.reference_step;
        let preempted_ns = state.preemptions.pop().unwrap_or(0);
        state.advance(state.reference_cost / 2 + preempted_ns);
        match state.outlier.take() {
            Some((0, ahead_ns)) => return ns + ahead_ns,
            outlier => state.outlier = outlier.map(|(readings, ahead_ns)| (readings - 1, ahead_ns)),
        }
        ns
    }

    fn try_now_ns(&self) -> Option<u64> {
        let ns = self.now_ns();
        (!self.0.borrow().reference_fails).then_some(ns)
    }

    fn offers_clocksource(&self, name: &str) -> bool {
        self.0
            .borrow()
            .offered
            .split(' ')
            .any(|offered| offered == name)
    }

    fn resolution_ns(&self) -> u64 {
        self.0.borrow().reference_step
    }

    fn clocksource(&self) -> Clocksource {
        self.0.borrow().clocksource
    }

    fn requested_source(&self) -> Result<Source, Error> {
        self.0.borrow().environment
    }
}

/// A program that reads a clock and records its errors.
pub struct Reader<'a> {
    machine: &'a Machine,
    pub clock: Clock<&'a Machine, &'a Machine>,
    latest_ns: u64,
    pub max_step_back_ns: u64,
}

#[derive(Debug, Default)]
pub struct RunStatistics {
    /// How far a read lay outside the reference's values before and after it.
    pub max_offset_ns: u64,
    pub read_count: u64,
    pub reference_read_count: u64,
}

impl RunStatistics {
    pub fn is_fast(&self) -> bool {
        self.reference_read_count * 4 < self.read_count
    }
}

impl<'a> Reader<'a> {
    pub fn new(machine: &'a Machine) -> Self {
        Self {
            machine,
            clock: Clock::new(machine, machine),
            latest_ns: 0,
            max_step_back_ns: 0,
        }
    }

    pub fn borrow_state(&self) -> std::cell::RefMut<'a, State> {
        self.machine.0.borrow_mut()
    }

    /// Exempts the next read from the order check, after a fault that may cause a step back.
    pub fn reset_order_check(&mut self) {
        self.latest_ns = 0;
    }

    /// Reads every `stride_ns`, alternating ordered and fast reads.
    pub fn run(&mut self, duration_ns: u64, stride_ns: u64) -> RunStatistics {
        let mut statistics = RunStatistics::default();
        let end_ns = self.borrow_state().real_ns + duration_ns;
        let reference_read_count = self.borrow_state().reference_read_count;
        while self.borrow_state().real_ns < end_ns {
            let before = self.borrow_state().reference.value;
            let now = if statistics.read_count % 2 == 0 {
                self.clock.now()
            } else {
                self.clock.now_fast()
            };
            let ns = now.as_nanos() as u64;
            let offset = ns.abs_diff(ns.clamp(before, self.borrow_state().reference.value));
            statistics.max_offset_ns = statistics.max_offset_ns.max(offset);
            statistics.read_count += 1;
            self.max_step_back_ns = self.max_step_back_ns.max(self.latest_ns.saturating_sub(ns));
            self.latest_ns = ns;
            self.borrow_state().advance(stride_ns);
        }
        statistics.reference_read_count =
            self.borrow_state().reference_read_count - reference_read_count;
        statistics
    }
}
