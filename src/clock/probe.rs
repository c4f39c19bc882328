//! Queries the properties of the counter, the kernel and the environment.

use super::reference::Reference;
use crate::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use crate::error::Error;
use crate::platform::{
    Advertiser, Clocksource, ClocksourceName, Counter, CounterFacts, Hypervisor,
};
use crate::source::{ClocksourceStatus, Hardware, Health, Settings, Source};

/// These also compute the time from the counter. A tickless kernel stops listing a counter that its
/// watchdog has marked unstable, but disables the watchdog for an invariant TSC with TSC_ADJUST. In
/// that case only this library's checks against the OS clock remain.
const PARAVIRTUAL_CLOCKS: [&str; 3] = ["kvm-clock", "hyperv_clocksource_tsc_page", "xen"];

fn classify_clocksource(
    current: ClocksourceName,
    counter_name: &str,
    reference: &impl Reference,
) -> ClocksourceStatus {
    let is_current = |name: &str| current == ClocksourceName::new(name.as_bytes());
    // The TSC has a second name until the kernel has refined its rate.
    let names = [
        counter_name,
        if counter_name == "tsc" {
            "tsc-early"
        } else {
            counter_name
        },
    ];
    if names.into_iter().any(is_current) {
        ClocksourceStatus::Trusted
    } else if PARAVIRTUAL_CLOCKS.into_iter().any(is_current)
        && names
            .into_iter()
            .any(|name| reference.offers_clocksource(name))
    {
        ClocksourceStatus::Offered
    } else {
        ClocksourceStatus::Mismatch
    }
}

/// The results of the latest probe, for display only. Relaxed: no field publishes other data.
pub struct ProbeResults {
    clocksource: [AtomicU64; 4],
    reference_step_ns: AtomicU64,
    advertised_hz: AtomicU64,
    /// A byte for each of the counter's other properties.
    counter: AtomicU64,
    environment_error: AtomicU32,
}

impl ProbeResults {
    pub const fn new() -> Self {
        Self {
            clocksource: [const { AtomicU64::new(0) }; 4],
            reference_step_ns: AtomicU64::new(0),
            advertised_hz: AtomicU64::new(0),
            counter: AtomicU64::new(0),
            environment_error: AtomicU32::new(0),
        }
    }

    /// Returns the settings that follow from those properties and the environment.
    pub fn probe<C: Counter>(&self, counter: &C, reference: &impl Reference) -> Settings {
        let facts = counter.probe();
        self.record_counter(facts);
        self.reference_step_ns
            .store(reference.resolution_ns(), Relaxed);
        let request = match reference.requested_source() {
            Ok(Source::Tsc) if facts.is_none() => Err(Error::NoCounterForEnvironment),
            request => request,
        };
        self.environment_error
            .store(request.err().map_or(0, |error| error as u32), Relaxed);
        Settings {
            requested: request.unwrap_or_default(),
            requested_by_call: false,
            hardware: Hardware::from_counter(facts),
            fence: facts.unwrap_or_default().fence(),
            clocksource_status: self.query_kernel(C::CLOCKSOURCE, reference),
            health: Health::Good,
        }
    }

    pub fn query_kernel(
        &self,
        counter_name: &str,
        reference: &impl Reference,
    ) -> ClocksourceStatus {
        let (clocksource_status, name) = match reference.clocksource() {
            Clocksource::Unknown => (ClocksourceStatus::None, ClocksourceName::default()),
            Clocksource::Unreadable => (ClocksourceStatus::Unreadable, ClocksourceName::default()),
            Clocksource::Named(name) => (classify_clocksource(name, counter_name, reference), name),
        };
        for (word, bytes) in self.clocksource.iter().zip(name.to_bytes().as_chunks().0) {
            word.store(u64::from_ne_bytes(*bytes), Relaxed);
        }
        clocksource_status
    }

    fn record_counter(&self, counter: Option<CounterFacts>) {
        let facts = counter.unwrap_or_default();
        let bytes = [
            counter.is_some().into(),
            facts.invariant.into(),
            facts.rdtscp.into(),
            facts.lfence_orders.into(),
            facts.tsc_adjust.into(),
            facts.hypervisor as u8,
            facts.advertised_by as u8,
            0,
        ];
        self.counter.store(u64::from_ne_bytes(bytes), Relaxed);
        self.advertised_hz.store(facts.advertised_hz, Relaxed);
    }

    pub fn load_counter(&self) -> Option<CounterFacts> {
        let [
            exists,
            invariant,
            rdtscp,
            lfence_orders,
            tsc_adjust,
            hypervisor,
            advertiser,
            _,
        ] = self.counter.load(Relaxed).to_ne_bytes().map(usize::from);
        (exists != 0).then(|| CounterFacts {
            invariant: invariant != 0,
            rdtscp: rdtscp != 0,
            lfence_orders: lfence_orders != 0,
            tsc_adjust: tsc_adjust != 0,
            hypervisor: *Hypervisor::ALL
                .get(hypervisor)
                .unwrap_or(&Hypervisor::Other),
            advertised_hz: self.advertised_hz.load(Relaxed),
            advertised_by: *Advertiser::ALL.get(advertiser).unwrap_or(&Advertiser::None),
        })
    }

    pub fn load_clocksource(&self) -> ClocksourceName {
        let words = self
            .clocksource
            .each_ref()
            .map(|word| word.load(Relaxed).to_ne_bytes());
        ClocksourceName::new(words.as_flattened())
    }

    pub fn load_reference_step_ns(&self) -> u64 {
        self.reference_step_ns.load(Relaxed)
    }

    pub fn load_environment_error(&self) -> Option<Error> {
        Error::from_code(self.environment_error.load(Relaxed) as i32)
    }
}
