//! Choosing and inspecting the source from C.

use core::ffi::{CStr, c_char, c_int};

use super::to_status;
use crate::{Error, Info, Reason, Source};

/// Probes and calibrates now, so that no later read has to. Optional.
///
/// Each call probes again, and re-enables a demoted counter. Returns 0 or an error. If
/// that is about INSTR_TIME_SOURCE, the clock works without it.
#[unsafe(no_mangle)]
pub extern "C" fn instr_time_init() -> c_int {
    to_status(crate::init())
}

/// Reads the kernel's clocksource again, which takes microseconds. A server that forks calls it in each
/// child, since the parent's result may be months old.
#[unsafe(no_mangle)]
pub extern "C" fn instr_time_refresh() {
    crate::refresh();
}

/// Switches to an `instr_time_source`, which overrides INSTR_TIME_SOURCE and takes up to a
/// millisecond. Earlier values stay valid, and other threads may be reading. Returns 0 or an error.
#[unsafe(no_mangle)]
pub extern "C" fn instr_time_set_source(source: c_int) -> c_int {
    let source = Source::ALL
        .into_iter()
        .find(|&known| known as c_int == source);
    to_status(
        source
            .ok_or(Error::UnknownSource)
            .and_then(crate::set_source),
    )
}

/// The same for "auto", "system" or "tsc", ignoring letter case and surrounding spaces.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn instr_time_set_source_by_name(name: *const c_char) -> c_int {
    if name.is_null() {
        return to_status(Err(Error::NullPointer));
    }
    // SAFETY: a pointer that is not null is a C string.
    let name = unsafe { CStr::from_ptr(name) };
    to_status(Source::from_name(name.to_bytes()).and_then(crate::set_source))
}

/// The clock's source, the reason for it, and calibration statistics. Its strings are static and never
/// null.
#[repr(C)]
pub struct InstrTimeInfo {
    /// The source that the program or the environment requested.
    requested: Source,
    /// The source in use: never auto.
    effective: Source,
    /// The reason for the effective source.
    reason: Reason,
    /// 0, or the error for which INSTR_TIME_SOURCE was ignored.
    environment_error: c_int,
    /// `requested` as a string.
    requested_name: *const c_char,
    /// `effective` as a string.
    effective_name: *const c_char,
    /// `reason` as a string.
    reason_text: *const c_char,
    /// "none", "KVM", "VMware", "Hyper-V", "Xen" or "other".
    hypervisor: *const c_char,
    /// Where `advertised_hz` came from, such as "CPUID 0x15", or "none".
    advertised_by: *const c_char,
    /// Where the rate that converts ticks came from, or "none".
    frequency_origin: *const c_char,
    /// The rate that the hardware advertises, or 0. It is never used to convert ticks.
    advertised_hz: u64,
    /// The counter's rate against the OS clock, or 0 if it has never been calibrated.
    measured_hz: u64,
    /// The step that readings move in, rounded, and at least 1.
    resolution_ns: u64,
    /// How many samples have confirmed or refined the rate.
    recalibrations: u64,
    /// How often the counter disagreed with the OS clock: a suspend, a migration, a large slew.
    discontinuities: u64,
    /// There is a counter, so tsc can be requested.
    has_counter: bool,
    /// Its rate is the same in every power state.
    invariant_tsc: bool,
    /// x86: the RDTSCP instruction exists.
    rdtscp: bool,
    /// LFENCE (ISB on arm64) waits for earlier instructions.
    lfence_orders: bool,
    /// x86: the TSC_ADJUST register exists.
    tsc_adjust: bool,
    /// The kernel's clocksource, or "" if it reports none.
    kernel_clocksource: [c_char; 32],
}

impl From<Info> for InstrTimeInfo {
    fn from(info: Info) -> Self {
        let counter = info.counter.unwrap_or_default();
        Self {
            requested: info.requested,
            effective: info.effective,
            reason: info.reason,
            environment_error: info.environment_error.map_or(0, |error| error as c_int),
            requested_name: info.requested.c_name().as_ptr(),
            effective_name: info.effective.c_name().as_ptr(),
            reason_text: info.reason.c_message().as_ptr(),
            hypervisor: counter.hypervisor.c_name().as_ptr(),
            advertised_by: counter.advertised_by.c_name().as_ptr(),
            frequency_origin: info.c_frequency_origin().as_ptr(),
            advertised_hz: counter.advertised_hz,
            measured_hz: info.measured_hz,
            resolution_ns: info.resolution_ns,
            recalibrations: info.recalibrations,
            discontinuities: info.discontinuities,
            has_counter: info.counter.is_some(),
            invariant_tsc: counter.invariant,
            rdtscp: counter.rdtscp,
            lfence_orders: counter.lfence_orders,
            tsc_adjust: counter.tsc_adjust,
            kernel_clocksource: info
                .kernel_clocksource
                .to_bytes()
                .map(|byte| byte as c_char),
        }
    }
}

/// Describes the clock, after probing and calibrating if necessary. Returns 0, or an
/// error if `info` is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn instr_time_get_info(info: *mut InstrTimeInfo) -> c_int {
    if info.is_null() {
        return to_status(Err(Error::NullPointer));
    }
    // SAFETY: a pointer that is not null is writable. What it holds may be uninitialised.
    unsafe { info.write(crate::info().into()) };
    0
}
