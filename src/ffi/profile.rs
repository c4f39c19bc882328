//! Profiles, zones and the ticker from C.

use core::ffi::{c_char, c_int};
use core::ptr;
use core::time::Duration;

use super::buffer::format_to_buffer;
use super::{to_signed_ns, to_status};
use crate::profile::{FastPathState, GuardStack};
use crate::{Entries, Error, Profile, Zone, ticker};

/// A part of a program whose time a profile sums. All zero is valid, and INSTR_ZONE("name") gives it
/// a name. One that several threads enter holds their sum.
#[repr(C, align(8))]
pub struct InstrZone {
    /// For instr_profile_format. It may be null.
    name: *const c_char,
    /// Set this before its first use to have every call measured by two reads.
    always_exact: bool,
    private_call_count: u64,
    private_key: usize,
    private_batch_call_count: usize,
    private_sampling_threshold: u32,
    private_rest: [u64; 11],
}

/// Divides one thread's time among zones. All zero is one that has not started. The zones that it
/// enters must last until it stops, and it must not be copied while it runs.
#[repr(C, align(8))]
pub struct InstrProfile {
    private_fast_path: InstrPrivateProfileFastPath,
    private_guards: InstrPrivateGuardStack,
    private_rest: [u64; 88],
}

#[repr(C)]
pub struct InstrPrivateProfileFastPath {
    timer_word: *const u32,
    timer_token: u32,
    sampling_phase: u32,
    hot_key: usize,
    zone: *mut InstrZone,
}

#[repr(C, align(8))]
pub struct InstrPrivateGuardStack {
    serial: u64,
    depth: u32,
    tokens: [u64; 32],
}

/// From instr_profile_enter, for instr_profile_leave.
#[repr(C)]
pub struct InstrStay {
    private_outer: *mut InstrZone,
    private_token: u64,
}

assert_layout!(InstrZone, Zone;
    name = name, always_exact = always_exact, private_sampling_threshold = sampling_threshold,
    private_key = key, private_batch_call_count = batch_call_count,
    private_call_count = call_count);
assert_layout!(InstrProfile, Profile<'static>; private_fast_path = fast_path, private_guards = guards);
assert_layout!(InstrPrivateProfileFastPath, FastPathState<'static>;
    timer_word = timer_word, timer_token = timer_token, sampling_phase = sampling_phase,
    hot_key = hot_key, zone = zone);
assert_layout!(InstrPrivateGuardStack, GuardStack; depth = depth, serial = serial, tokens = tokens);

fn to_c(zone: Option<&Zone>) -> *mut InstrZone {
    zone.map_or(ptr::null(), ptr::from_ref).cast_mut().cast()
}

unsafe fn as_profile<'a>(profile: *const InstrProfile) -> Option<&'a Profile<'a>> {
    // SAFETY: it is null or a profile, and all zero is a valid one.
    unsafe { profile.cast::<Profile<'_>>().as_ref() }
}

unsafe fn as_zone<'a>(zone: *const InstrZone) -> Option<&'a Zone> {
    // SAFETY: it is null or a zone, and all zero is a valid one.
    unsafe { zone.cast::<Zone>().as_ref() }
}

/// Starts counting time, or resumes. Returns 0, or an error if `profile` is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn instr_profile_start(profile: *mut InstrProfile) -> c_int {
    // SAFETY: each profile is null or valid, and no other thread is using it.
    to_status(
        unsafe { as_profile(profile) }
            .map(Profile::start)
            .ok_or(Error::NullPointer),
    )
}

/// Stops counting time, and completes the zones' results. Returns 0, or an error if `profile` is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn instr_profile_stop(profile: *mut InstrProfile) -> c_int {
    // SAFETY: each profile is null or valid, and no other thread is using it.
    to_status(
        unsafe { as_profile(profile) }
            .map(Profile::stop)
            .ok_or(Error::NullPointer),
    )
}

/// Keeps the profile running until the matching release. Holds can nest, and end in any order. Returns
/// 0, or an error if `profile` is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn instr_profile_hold(profile: *mut InstrProfile) -> c_int {
    // SAFETY: each profile is null or valid, and no other thread is using it.
    to_status(
        unsafe { as_profile(profile) }
            .map(Profile::hold)
            .ok_or(Error::NullPointer),
    )
}

/// Ends a hold. The last stops the profile, if a hold started it. Returns 0, or an error if `profile` is
/// null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn instr_profile_release(profile: *mut InstrProfile) -> c_int {
    // SAFETY: each profile is null or valid, and no other thread is using it.
    to_status(
        unsafe { as_profile(profile) }
            .map(Profile::release)
            .ok_or(Error::NullPointer),
    )
}

/// Moves to `zone`, where null is no zone, and returns the zone that was left. That counts as an entry.
/// While the profile is sampled or stopped, the macro of this name does it inline. It is not for signal
/// handlers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn instr_profile_switch(
    profile: *mut InstrProfile,
    zone: *mut InstrZone,
) -> *mut InstrZone {
    // SAFETY: each pointer is null or valid, and no other thread is using the profile.
    let (profile, zone) = unsafe { (as_profile(profile), as_zone(zone)) };
    to_c(profile.and_then(|profile| profile.replace_zone(zone, true)))
}

/// Moves to `zone` until the result is passed to instr_profile_leave. Such calls form a stack.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn instr_profile_enter(
    profile: *mut InstrProfile,
    zone: *mut InstrZone,
) -> InstrStay {
    // SAFETY: each pointer is null or valid, and no other thread is using the profile.
    let (profile, zone) = unsafe { (as_profile(profile), as_zone(zone)) };
    let (outer, token) = profile.map_or((None, 0), |profile| profile.open_guard(zone));
    InstrStay {
        private_outer: to_c(outer),
        private_token: token,
    }
}

/// Closes that call and any that were entered after it, as after longjmp. The return to the zone before
/// counts as no entry. If the call is already closed, nothing changes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn instr_profile_leave(profile: *mut InstrProfile, stay: InstrStay) {
    // SAFETY: each pointer is null or valid, and no other thread is using the profile.
    if let (Some(profile), outer) = unsafe { (as_profile(profile), as_zone(stay.private_outer)) } {
        profile.close_guard(outer, stay.private_token);
    }
}

/// For the macros alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn instr_private_switch_with_read(
    profile: *mut InstrProfile,
    zone: *mut InstrZone,
    is_call: bool,
) {
    // SAFETY: the macros pass a running profile, and a zone that is null or outlasts its run.
    unsafe { (*profile.cast::<Profile<'_>>()).switch_with_read(as_zone(zone), is_call) }
}

/// The nanoseconds spent in `zone` itself, without the zones entered from it, or -1 if it is null.
/// Until the profile stops, this lacks the open call and the last few milliseconds of sampled time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn instr_zone_ns(zone: *const InstrZone) -> i64 {
    // SAFETY: each zone is null or valid.
    unsafe { as_zone(zone) }.map_or(-1, |zone| zone.get_ns() as i64)
}

/// Whether the time of `zone` is an upper bound, as it is after many short calls that were not sampled.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn instr_zone_is_upper_bound(zone: *const InstrZone) -> bool {
    // SAFETY: each zone is null or valid.
    unsafe { as_zone(zone) }.is_some_and(Zone::is_upper_bound)
}

/// How often a running profile has entered `zone`, or -1 if it is null. Unless `is_estimate` is null, it
/// is set to whether that is only an estimate, as it is in a hot zone that threads share.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn instr_zone_entries(zone: *const InstrZone, is_estimate: *mut bool) -> i64 {
    // SAFETY: each zone is null or valid.
    let Some(entries) = unsafe { as_zone(zone) }.map(Zone::entries) else {
        return -1;
    };
    if !is_estimate.is_null() {
        // SAFETY: a pointer that is not null is writable.
        unsafe { is_estimate.write(matches!(entries, Entries::Estimated(_))) };
    }
    entries.count() as i64
}

/// Makes `zone` a new one of the same name and kind. Stop the profiles that use it first. Returns 0, or
/// an error if it is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn instr_zone_reset(zone: *mut InstrZone) -> c_int {
    // SAFETY: each zone is null or valid.
    to_status(
        unsafe { as_zone(zone) }
            .map(Zone::reset)
            .ok_or(Error::NullPointer),
    )
}

/// A 95% bound on how far `zone`, or the time in no zone, is off. -1 if `profile` is null. For a zone
/// that holds several threads' time, ask a profile to which theirs were added.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn instr_profile_error_ns(
    profile: *const InstrProfile,
    zone: *const InstrZone,
) -> i64 {
    // SAFETY: each pointer is null or valid, and no other thread is using the profile.
    let (profile, zone) = unsafe { (as_profile(profile), as_zone(zone)) };
    profile.map_or(-1, |profile| {
        to_signed_ns(Duration::from_nanos(profile.estimate(zone).error_ns))
    })
}

/// The nanoseconds for which the profile has run, or -1 if it is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn instr_profile_ns(profile: *const InstrProfile) -> i64 {
    // SAFETY: each profile is null or valid, and no other thread is using it.
    unsafe { as_profile(profile) }.map_or(-1, |profile| to_signed_ns(profile.elapsed()))
}

/// What the zones leave of them, which is work in no zone and the overhead, or -1 if `profile` is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn instr_profile_unzoned_ns(profile: *const InstrProfile) -> i64 {
    // SAFETY: each profile is null or valid, and no other thread is using it.
    unsafe { as_profile(profile) }.map_or(-1, |profile| to_signed_ns(profile.unzoned()))
}

/// Timing's own share of the unzoned time, or -1 if `profile` is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn instr_profile_overhead_ns(profile: *const InstrProfile) -> i64 {
    // SAFETY: each profile is null or valid, and no other thread is using it.
    unsafe { as_profile(profile) }.map_or(-1, |profile| to_signed_ns(profile.overhead()))
}

/// Whether the profile's switches are being sampled just now, and so read no clock.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn instr_profile_is_sampled(profile: *const InstrProfile) -> bool {
    // SAFETY: each profile is null or valid, and no other thread is using it.
    unsafe { as_profile(profile) }.is_some_and(Profile::is_sampled)
}

/// The number of samples that the profile has taken, or -1 if it is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn instr_profile_samples(profile: *const InstrProfile) -> i64 {
    // SAFETY: each profile is null or valid, and no other thread is using it.
    unsafe { as_profile(profile) }.map_or(-1, |profile| profile.samples() as i64)
}

/// Adds the results of a stopped profile, such as another thread's, to `sum`. Returns 0, or an error
/// if either is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn instr_profile_add(
    sum: *mut InstrProfile,
    profile: *const InstrProfile,
) -> c_int {
    // SAFETY: each profile is null or valid, and no other thread is using it.
    let both = unsafe { as_profile(sum).zip(as_profile(profile)) };
    to_status(
        both.map(|(sum, profile)| sum.add(profile))
            .ok_or(Error::NullPointer),
    )
}

/// The same for a zone: to sum over threads, or a zone and those inside it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn instr_zone_add(sum: *mut InstrZone, zone: *const InstrZone) -> c_int {
    // SAFETY: each zone is null or valid.
    let both = unsafe { as_zone(sum).zip(as_zone(zone)) };
    to_status(
        both.map(|(sum, zone)| sum.add(zone))
            .ok_or(Error::NullPointer),
    )
}

/// Writes a table of the used ones among `count` zones, longest first, as snprintf would: at most `size`
/// bytes, of which the last is zero. Returns the whole table's length, or -1 if a pointer that is needed is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn instr_profile_format(
    buffer: *mut c_char,
    size: usize,
    profile: *const InstrProfile,
    zones: *const InstrZone,
    count: usize,
) -> c_int {
    // SAFETY: each profile is null or valid, and no other thread is using it.
    let Some(profile) = (unsafe { as_profile(profile) }) else {
        return -1;
    };
    if zones.is_null() && count != 0 {
        return -1;
    }
    // SAFETY: `zones` is an array of `count` zones, and only indexes below that are used.
    let get_zone = |index: usize| (index < count).then(|| unsafe { as_zone(zones.add(index)) })?;
    // SAFETY: `buffer` is null, or has `size` writable bytes.
    unsafe {
        format_to_buffer(buffer, size, &mut |output| {
            profile.with_table(|table| table.write_array(count, &get_zone, output))
        })
    }
}

/// Permits profiles with dense switches to sample, on Linux, with no signal and no thread. Samples are on
/// average at least `period_ns` apart (10 us to 1 s). Starts are counted, and the shortest period holds.
/// Returns 0, or an error for a bad period.
#[unsafe(no_mangle)]
pub extern "C" fn instr_ticker_start(period_ns: i64) -> c_int {
    let period = u64::try_from(period_ns).map(Duration::from_nanos);
    to_status(period.or(Err(Error::BadPeriod)).and_then(ticker::start))
}

/// Undoes one start. After the last, profiles read the clock again. It never blocks.
#[unsafe(no_mangle)]
pub extern "C" fn instr_ticker_stop() {
    ticker::stop();
}

/// Permits or forbids sampling in the whole process. While it is forbidden, no ticker or recording creates a
/// timer. Forbid it under a seccomp filter that kills the caller of io_setup, io_submit, timerfd_create or
/// timerfd_settime, or to avoid the tens of milliseconds by which a timer delays exit and exec.
#[unsafe(no_mangle)]
pub extern "C" fn instr_profile_set_sampling(is_enabled: bool) {
    crate::set_sampling(is_enabled);
}
