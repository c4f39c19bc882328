//! The description of a clock's source and calibration.

use core::ffi::CStr;

use super::calibrate::Calibration;
use super::probe::ProbeResults;
use crate::error::{Error, to_str};
use crate::platform::{ClocksourceName, CounterFacts};
use crate::source::{Reason, Settings, Source};

/// The clock's source, the reason for it, and calibration statistics.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Info {
    /// The source that the program or the environment asked for.
    pub requested: Source,
    /// The source in use: never [`Source::Auto`].
    pub effective: Source,
    /// The reason for the effective source.
    pub reason: Reason,
    /// What [`Source::Auto`] would pick, and why.
    pub auto_reason: Reason,
    /// Why INSTR_TIME_SOURCE was ignored, if it was.
    pub environment_error: Option<Error>,
    /// What the CPU says of its counter, if it has one.
    pub counter: Option<CounterFacts>,
    /// What the kernel keeps time with.
    pub kernel_clocksource: ClocksourceName,
    /// The counter's rate against the reference, or 0 if it has never been calibrated.
    pub measured_hz: u64,
    /// The step that readings move in, rounded, and at least 1.
    pub resolution_ns: u64,
    /// How many samples have confirmed or refined the rate.
    pub recalibrations: u64,
    /// How often the counter disagreed with the reference, as in a suspend or a migration, or the
    /// reference stepped back.
    pub discontinuities: u64,
}

impl Info {
    pub(super) fn new(
        settings: Settings,
        probe_results: &ProbeResults,
        calibration: &Calibration,
        counter_step_ticks: impl FnOnce() -> u64,
    ) -> Self {
        let (reason, measured_hz) = (settings.select_reason(), calibration.compute_measured_hz());
        let resolution_ns = if reason.source() == Source::Tsc && measured_hz != 0 {
            counter_step_ticks()
                .saturating_mul(1_000_000_000)
                .saturating_add(measured_hz / 2)
                / measured_hz
        } else {
            probe_results.load_reference_step_ns()
        };
        let on_auto = Settings {
            requested: Source::Auto,
            ..settings
        };
        Self {
            requested: settings.requested,
            effective: reason.source(),
            reason,
            auto_reason: on_auto.select_reason(),
            environment_error: probe_results.load_environment_error(),
            counter: probe_results.load_counter(),
            kernel_clocksource: probe_results.load_clocksource(),
            measured_hz,
            resolution_ns: resolution_ns.max(1),
            recalibrations: calibration.recalibrations,
            discontinuities: calibration.discontinuities,
        }
    }

    /// Where the rate that converts ticks came from. An advertised rate is never used.
    #[must_use]
    pub const fn frequency_origin(&self) -> &'static str {
        to_str(self.c_frequency_origin())
    }

    pub(crate) const fn c_frequency_origin(&self) -> &'static CStr {
        match self.measured_hz {
            0 => c"none",
            _ => c"measured against the OS clock",
        }
    }
}
