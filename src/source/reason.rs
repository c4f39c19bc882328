//! The reasons for a choice of source.

use core::ffi::CStr;
use core::fmt;

use super::name::Source;
use crate::error::to_str;

/// The reason for the effective source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[repr(C)]
pub enum Reason {
    /// `tsc`: the counter is invariant and is the kernel's clocksource.
    KernelTrustsCounter = 0,
    /// `tsc`: the kernel reports no clocksource, and the CPU has an invariant TSC and TSC_ADJUST.
    CpuVouchesForCounter = 1,
    /// `tsc`: it was requested.
    TscRequested = 2,
    /// `system`: it was requested.
    SystemRequested = 3,
    /// `system`: there is no counter.
    NoCounter = 4,
    /// `system`: the kernel's clocksource is not the counter.
    KernelVeto = 5,
    /// `system`: the kernel's clocksource could not be read.
    VerdictUnreadable = 6,
    /// `system`: the counter's rate may follow the CPU's.
    NotInvariant = 7,
    /// `system`: there is neither a known kernel clocksource nor TSC_ADJUST.
    NobodyVouches = 8,
    /// `system`: the counter kept disagreeing with the OS clock.
    CounterErratic = 9,
    /// `system`: reading the counter is slow.
    CounterSlow = 10,
    /// `tsc`: the counter is invariant, and a kernel on a paravirtual clock still offers it.
    KernelOffersCounter = 11,
}

impl Reason {
    /// The source that this reason leads to: never [`Source::Auto`].
    #[must_use]
    pub const fn source(self) -> Source {
        match self {
            Self::KernelTrustsCounter
            | Self::KernelOffersCounter
            | Self::CpuVouchesForCounter
            | Self::TscRequested => Source::Tsc,
            _ => Source::System,
        }
    }

    /// The reason as a message.
    #[must_use]
    pub const fn message(self) -> &'static str {
        to_str(self.c_message())
    }

    pub(crate) const fn c_message(self) -> &'static CStr {
        match self {
            Self::KernelTrustsCounter => {
                c"the CPU's counter is invariant and the kernel keeps time with it"
            }
            Self::CpuVouchesForCounter => {
                c"the kernel reports no clocksource, and the CPU has an invariant TSC and TSC_ADJUST"
            }
            Self::KernelOffersCounter => c"the CPU's counter is invariant, and the kernel still offers it beside its paravirtual clock",
            Self::TscRequested => c"tsc was requested",
            Self::SystemRequested => c"system was requested",
            Self::NoCounter => c"this platform has no usable CPU counter",
            Self::KernelVeto => c"the kernel's clocksource is not the CPU's counter",
            Self::VerdictUnreadable => {
                c"the kernel's clocksource could not be read for lack of file descriptors or memory"
            }
            Self::NotInvariant => c"the CPU does not report an invariant TSC",
            Self::NobodyVouches => c"the kernel reports no clocksource, and the CPU has no TSC_ADJUST",
            Self::CounterErratic => {
                c"demoted: the CPU's counter kept disagreeing with the OS clock"
            }
            Self::CounterSlow => c"demoted: the CPU's counter is slow to read, probably trapped",
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.message())
    }
}
