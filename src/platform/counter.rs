//! The interface of a hardware counter, and its properties.

use core::ffi::CStr;

use crate::error::to_str;

/// A free-running counter that a [`Clock`](crate::Clock) can read in place of its reference.
///
/// Use [`Cpu`](crate::Cpu) for the real one, or [`NoCounter`] to read the reference alone.
pub trait Counter {
    /// Linux's name for this counter as a clocksource.
    const CLOCKSOURCE: &'static str = "tsc";

    /// Queries the counter's properties. `None` means that there is none to read.
    ///
    /// It also runs on [`Source::System`](crate::Source::System), so it must not touch the counter.
    fn probe(&self) -> Option<CounterFacts>;

    /// The advertised rate, where only the counter's own registers hold it. This is called only
    /// while the counter is in use.
    fn ask_rate(&self) -> Option<(u64, Advertiser)> {
        None
    }

    /// Reads the counter without waiting for earlier instructions.
    fn read(&self) -> u64;

    /// Reads the counter after all earlier instructions. `fence` comes from
    /// [`CounterFacts::fence`]; a counter with one way to order a read ignores it.
    fn read_ordered(&self, fence: Fence) -> u64;
}

/// The absence of a counter: every read goes to the reference clock.
#[derive(Clone, Copy, Debug, Default)]
pub struct NoCounter;

impl Counter for NoCounter {
    fn probe(&self) -> Option<CounterFacts> {
        None
    }

    fn read(&self) -> u64 {
        0
    }

    fn read_ordered(&self, _: Fence) -> u64 {
        0
    }
}

/// The properties that the hardware reports for its counter. None is measured.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CounterFacts {
    /// The rate is the same in every power state.
    pub invariant: bool,
    /// x86: the RDTSCP instruction exists.
    pub rdtscp: bool,
    /// A barrier that waits for earlier instructions exists: LFENCE on x86, ISB on arm64.
    pub lfence_orders: bool,
    /// x86: the TSC_ADJUST register exists, so an OS can synchronize the cores.
    pub tsc_adjust: bool,
    /// The hypervisor that CPUID reports.
    pub hypervisor: Hypervisor,
    /// The advertised rate, or 0. It is reported but never used to convert ticks.
    pub advertised_hz: u64,
    /// Where `advertised_hz` came from.
    pub advertised_by: Advertiser,
}

impl CounterFacts {
    /// The cheapest way to order a read on this CPU.
    #[must_use]
    pub const fn fence(&self) -> Fence {
        if self.lfence_orders {
            Fence::Lfence
        } else if self.rdtscp {
            Fence::Rdtscp
        } else {
            Fence::Mfence
        }
    }
}

/// How a counter read is made to wait for earlier instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fence {
    /// LFENCE, then RDTSC. On arm64: ISB, then the read.
    Lfence,
    /// RDTSCP.
    Rdtscp,
    /// MFENCE and LFENCE, then RDTSC: one of the two orders it on every vendor's CPU.
    Mfence,
}

/// The hypervisor that CPUID names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Hypervisor {
    /// CPUID reports none, which does not prove bare metal.
    #[default]
    None,
    /// Linux KVM.
    Kvm,
    /// VMware.
    Vmware,
    /// Microsoft Hyper-V.
    HyperV,
    /// Xen.
    Xen,
    /// Any other.
    Other,
}

impl Hypervisor {
    pub(crate) const ALL: [Self; 6] = [
        Self::None,
        Self::Kvm,
        Self::Vmware,
        Self::HyperV,
        Self::Xen,
        Self::Other,
    ];

    /// The name, for display.
    #[must_use]
    pub const fn name(self) -> &'static str {
        to_str(self.c_name())
    }

    pub(crate) const fn c_name(self) -> &'static CStr {
        match self {
            Self::None => c"none",
            Self::Kvm => c"KVM",
            Self::Vmware => c"VMware",
            Self::HyperV => c"Hyper-V",
            Self::Xen => c"Xen",
            Self::Other => c"other",
        }
    }
}

/// Where an advertised rate came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Advertiser {
    /// No plausible rate is advertised.
    #[default]
    None,
    /// CPUID leaf 0x15: the crystal's rate and its ratio to the TSC.
    Crystal,
    /// CPUID leaf 0x16: the nominal base frequency, up to 1.3% off.
    BaseFrequency,
    /// CPUID leaf 0x40000010, from KVM or VMware.
    Hypervisor,
    /// The arm64 register CNTFRQ_EL0, as firmware set it.
    Cntfrq,
}

impl Advertiser {
    pub(crate) const ALL: [Self; 5] = [
        Self::None,
        Self::Crystal,
        Self::BaseFrequency,
        Self::Hypervisor,
        Self::Cntfrq,
    ];

    /// The name, for display.
    #[must_use]
    pub const fn name(self) -> &'static str {
        to_str(self.c_name())
    }

    pub(crate) const fn c_name(self) -> &'static CStr {
        match self {
            Self::None => c"none",
            Self::Crystal => c"CPUID 0x15",
            Self::BaseFrequency => c"CPUID 0x16",
            Self::Hypervisor => c"CPUID 0x40000010",
            Self::Cntfrq => c"CNTFRQ_EL0",
        }
    }
}

#[allow(dead_code, reason = "for CPUs that have no back end")]
pub fn no_fence() {}
