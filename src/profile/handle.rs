//! The public profile type, and its guards.

use core::cell::UnsafeCell;
use core::fmt;
use core::marker::PhantomData;
use core::ops::Deref;
use core::ptr;
use core::sync::atomic::{Ordering::SeqCst, compiler_fence};
use core::time::Duration;

use super::accumulator::ZoneAccumulator;
use super::fast_path::FastPathState;
use super::guard_stack::GuardStack;
use super::statistics::{ErrorModel, Estimate, RandomTotals};
use super::table::Table;
use super::text::write_to_formatter;
use super::zone::Zone;
use crate::platform::os;
use crate::work_clock::{Mode, Process, SamplingTimer, TimeSource, Totals};

/// Divides one thread's time among [`Zone`]s.
///
/// The thread is in one zone at a time, or in none. The profile's own cost is kept apart as
/// [`overhead`](Self::overhead). While switches are sparse, each call is measured. Dense switches are
/// sampled while a [`Ticker`](crate::Ticker) or a recording is active, and then read no clock. Otherwise
/// they cost one unordered read each, and give [upper bounds](Zone::is_upper_bound). A zone's first 256
/// calls are always measured, and so are long calls.
///
/// ```
/// use core::{hint::black_box, time::Duration};
/// use instrtime::{Profile, Ticker, Zone};
///
/// let _ticker = Ticker::start(Duration::from_millis(1))?;
/// let (hash, store) = (Zone::new("hash"), Zone::new("store"));
/// let mut counts = [0_u32; 256];
///
/// let profile = Profile::started();
/// for key in 0..1_000_000_u64 {
///     let slot = profile.run(&hash, || black_box(key.wrapping_mul(0x9E37_79B9) % 251));
///     let _guard = profile.enter(&store);
///     counts[slot as usize] += 1;
/// }
/// profile.stop();
///
/// assert_eq!(hash.time() + store.time() + profile.unzoned(), profile.elapsed());
/// println!("{}", profile.table([&hash, &store]));
/// # Ok::<(), instrtime::Error>(())
/// ```
///
/// The compiler may move arithmetic that touches no memory across a switch. Pass its result through
/// [`black_box`](core::hint::black_box), as above, to keep it in its zone.
///
/// Zones must outlive the profile:
///
/// ```compile_fail,E0597
/// let profile = instrtime::Profile::started();
/// let zone = instrtime::Zone::new("too short-lived");
/// profile.switch(Some(&zone));
/// ```
#[repr(C)]
pub struct Profile<'z> {
    pub(crate) fast_path: FastPathState<'z>,
    pub(crate) guards: GuardStack,
    state: UnsafeCell<State<'z>>,
    /// The number of open holds, and whether the first of them started the profile.
    #[cfg(feature = "staticlib")]
    holds: core::cell::Cell<(u32, bool)>,
}

struct State<'z> {
    accumulator: ZoneAccumulator<'z>,
    /// The results of the profiles that were added to this one.
    added_totals: Totals,
    added_random_totals: RandomTotals,
}

/// The low bits are left free for a zone's flags.
#[inline(always)]
fn get_thread_key() -> usize {
    os::get_thread_id().wrapping_mul(4)
}

impl<'z> Profile<'z> {
    /// A profile that has not started.
    #[must_use]
    pub const fn new() -> Self {
        Self {
            fast_path: FastPathState::new(),
            guards: GuardStack::new(),
            state: UnsafeCell::new(State {
                accumulator: ZoneAccumulator::new(),
                added_totals: Totals::ZERO,
                added_random_totals: RandomTotals::ZERO,
            }),
            #[cfg(feature = "staticlib")]
            holds: core::cell::Cell::new((0, false)),
        }
    }

    /// A profile that starts now, in no zone.
    #[must_use]
    pub fn started() -> Self {
        let profile = Self::new();
        profile.start();
        profile
    }

    /// Starts counting time, or resumes. If it is running, nothing changes.
    pub fn start(&self) {
        if !self.fast_path.is_running() {
            self.with_state(|state| {
                self.fast_path
                    .start(&mut state.accumulator, &Process, get_thread_key())
            });
        }
    }

    /// Keeps the profile running until the matching [`release`](Self::release).
    #[cfg(feature = "staticlib")]
    pub(crate) fn hold(&self) {
        let is_stopped = !self.fast_path.is_running();
        self.holds.update(|(hold_count, has_started)| {
            (hold_count.saturating_add(1), has_started || is_stopped)
        });
        self.start();
    }

    #[cfg(feature = "staticlib")]
    pub(crate) fn release(&self) {
        match self.holds.take() {
            (1, true) => self.stop(),
            (hold_count, has_started) => {
                self.holds.set((hold_count.saturating_sub(1), has_started))
            }
        }
    }

    /// Stops counting time, and completes the zones' results. Dropping the profile does so too.
    /// A stopped profile's switches cost next to nothing, so they can stay in a shipped build.
    pub fn stop(&self) {
        if self.fast_path.is_running() {
            self.with_state(|state| self.fast_path.stop(&mut state.accumulator, &Process));
        }
    }

    /// Moves to a zone, or to `None`, and returns where the thread was. Switching to that goes back.
    #[inline(always)]
    pub fn switch(&self, to: impl Into<Outer<'z>>) -> Outer<'z> {
        let to = to.into();
        Outer {
            zone: self.replace_zone(to.zone, to.is_call),
            is_call: false,
            thread: PhantomData,
        }
    }

    /// Returns the zone that was left.
    #[inline(always)]
    pub(crate) fn replace_zone(&self, zone: Option<&'z Zone>, is_call: bool) -> Option<&'z Zone> {
        let outer = self.fast_path.zone.get();
        // The fences keep the compiler from moving loads and stores into another zone.
        compiler_fence(SeqCst);
        if !self.fast_path.try_switch_fast(zone, is_call) {
            core::hint::cold_path();
            self.switch_with_read(zone, is_call);
        }
        compiler_fence(SeqCst);
        outer
    }

    #[inline(never)]
    pub(crate) fn switch_with_read(&self, zone: Option<&'z Zone>, is_call: bool) {
        self.with_state(|state| {
            self.fast_path.switch_with_read(
                &mut state.accumulator,
                zone,
                is_call,
                &Process,
                get_thread_key,
            )
        });
    }

    /// Moves to `zone` until the guard is dropped. Guards form a stack: dropping one also closes those
    /// that were opened after it, and dropping a closed one does nothing.
    ///
    /// A zone holds the thread's time, so across an `await` it would also hold other tasks' work and
    /// the executor's waits. Use `zoned!` for a future.
    #[inline(always)]
    pub fn enter(&self, zone: &'z Zone) -> Stay<'_, 'z> {
        let (outer, token) = self.open_guard(Some(zone));
        Stay {
            profile: self,
            outer,
            token,
        }
    }

    #[inline(always)]
    pub(crate) fn open_guard(&self, zone: Option<&'z Zone>) -> (Option<&'z Zone>, u64) {
        let token = self.guards.open();
        (self.replace_zone(zone, true), token)
    }

    #[inline(always)]
    pub(crate) fn close_guard(&self, outer: Option<&'z Zone>, token: u64) {
        if self.guards.close(token) {
            self.replace_zone(outer, false);
        }
    }

    /// Runs `work` in `zone`.
    ///
    /// It must not return a future, whose work would come later and outside the zone:
    ///
    /// ```compile_fail,E0283
    /// let zone = instrtime::Zone::new("handler");
    /// instrtime::Profile::started().run(&zone, || async {});
    /// ```
    #[inline(always)]
    pub fn run<T: UseZonedForAFuture<Proof>, Proof: ?Sized>(
        &self,
        zone: &'z Zone,
        work: impl FnOnce() -> T,
    ) -> T {
        let _guard = self.enter(zone);
        work()
    }

    /// The time for which the profile has run.
    #[must_use]
    pub fn elapsed(&self) -> Duration {
        Duration::from_nanos(
            self.get_totals()
                .elapsed_ns
                .wrapping_add(self.measure_open_ns()),
        )
    }

    /// What the zones leave of the elapsed time: work in no zone, and the overhead.
    #[must_use]
    pub fn unzoned(&self) -> Duration {
        let (totals, work_ns) = (
            self.get_totals(),
            self.with_state(|state| state.accumulator.unzoned.get_ns()),
        );
        Duration::from_nanos(
            work_ns
                .wrapping_add(totals.overhead_ns)
                .wrapping_add(totals.residual_ns),
        )
    }

    /// The profile's own share of the unzoned time.
    #[must_use]
    pub fn overhead(&self) -> Duration {
        Duration::from_nanos(self.get_totals().overhead_ns)
    }

    /// The number of samples that this profile has taken.
    #[must_use]
    pub fn samples(&self) -> u64 {
        self.get_totals().sample_count
    }

    /// Whether its switches are being sampled just now, and so read no clock. That takes dense switches,
    /// Linux, and a [`Ticker`](crate::Ticker) or a recording.
    #[must_use]
    pub fn is_sampled(&self) -> bool {
        self.fast_path.is_running()
            && self.with_state(|state| state.accumulator.clock.is_sampling())
            && Process.get_min_period_ns().is_some()
    }

    /// A 95% bound on how far [`Zone::time`] is from what the zone's work takes.
    ///
    /// It covers the sampling error, the error in means, preemption, and the effect of the profile's own
    /// reads on the code around them. For a zone that holds several threads' time, ask a profile to which
    /// theirs were [added](Self::add).
    #[must_use]
    pub fn error(&self, zone: &Zone) -> Duration {
        Duration::from_nanos(self.estimate(Some(zone)).error_ns)
    }

    /// Adds the results of a stopped profile, such as another thread's, to this one's.
    ///
    /// ```
    /// use instrtime::{Profile, Zone};
    ///
    /// static WORK: Zone = Zone::new("work");
    ///
    /// let threads = [(); 2].map(|()| std::thread::spawn(|| {
    ///     let profile = Profile::started();
    ///     profile.run(&WORK, std::thread::yield_now);
    ///     profile.stop();
    ///     profile
    /// }));
    /// let total = Profile::new();
    /// for thread in threads {
    ///     total.add(&thread.join().unwrap());
    /// }
    /// assert_eq!(WORK.time() + total.unzoned(), total.elapsed());
    /// ```
    pub fn add(&self, other: &Profile<'_>) {
        // Copies, since `other` may be this profile.
        let (unzoned, totals, random_totals) = (
            Zone::default(),
            other.get_totals(),
            other.get_random_totals(),
        );
        other.with_state(|state| unzoned.add(&state.accumulator.unzoned));
        self.with_state(|state| {
            state.accumulator.unzoned.add(&unzoned);
            state.added_totals.add(&totals);
            state.added_random_totals = state
                .added_random_totals
                .combine(&random_totals, u64::wrapping_add);
        });
    }

    /// A table of those of `zones` that were used, longest first, with each one's entries, time, share
    /// and bound.
    pub fn table<'a>(
        &'a self,
        zones: impl IntoIterator<Item = &'a Zone, IntoIter: Clone + 'a>,
    ) -> impl fmt::Display + 'a {
        let zones = zones.into_iter();
        fmt::from_fn(move |formatter| {
            write_to_formatter(formatter, |output| {
                self.with_table(|table| table.write(zones.clone(), output))
            })
        })
    }

    pub(crate) fn with_table(&self, write: impl FnOnce(&Table<'_>)) {
        write(&Table {
            elapsed_ns: self.elapsed().as_nanos() as u64,
            overhead_ns: self.get_totals().overhead_ns,
            estimate: &|zone| self.estimate(Some(zone)),
        });
    }

    #[inline(never)]
    fn get_totals(&self) -> Totals {
        let (mut totals, added_totals) =
            self.with_state(|state| (state.accumulator.clock.get_totals(), state.added_totals));
        totals.add(&added_totals);
        totals
    }

    fn get_random_totals(&self) -> RandomTotals {
        self.with_state(|state| {
            state
                .accumulator
                .get_random_totals()
                .combine(&state.added_random_totals, u64::wrapping_add)
        })
    }

    /// Returns the time since the last read of the clock, which no zone has yet.
    #[inline(never)]
    fn measure_open_ns(&self) -> u64 {
        match self.fast_path.is_running() {
            true => Process
                .read_ordered_ns()
                .saturating_sub(self.with_state(|state| state.accumulator.clock.last_read_ns)),
            false => 0,
        }
    }

    /// `None` stands for the work in no zone.
    #[inline(never)]
    pub(crate) fn estimate(&self, zone: Option<&Zone>) -> Estimate {
        let totals = self.get_totals();
        let model = ErrorModel {
            random_totals: self.get_random_totals(),
            min_sampling_error_ns: totals
                .compute_min_error_ns()
                .saturating_add(totals.residual_ns),
            read_cost: Process.get_read_costs().unfenced,
        };
        let (statistics, mode) = self.with_state(|state| {
            (
                zone.unwrap_or(&state.accumulator.unzoned).get_statistics(),
                state.accumulator.clock.get_mode(),
            )
        });
        let mut estimate = model.estimate(&statistics);
        let is_current = zone.map(ptr::from_ref) == self.fast_path.zone.get().map(ptr::from_ref);
        if is_current || (mode == Mode::Sampled && statistics.is_estimated) {
            estimate.error_ns = estimate.error_ns.saturating_add(self.measure_open_ns());
        }
        estimate
    }

    #[allow(unsafe_code)]
    #[inline(always)]
    fn with_state<T>(&self, action: impl FnOnce(&mut State<'z>) -> T) -> T {
        // SAFETY: a profile is not `Sync`, and no action calls the program's code or `with_state`.
        action(unsafe { &mut *self.state.get() })
    }
}

impl Default for Profile<'_> {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Profile<'_> {
    fn drop(&mut self) {
        self.stop();
    }
}

impl fmt::Debug for Profile<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Profile")
            .field("elapsed", &self.elapsed())
            .field("samples", &self.samples())
            .finish()
    }
}

/// A call of a zone, from [`Profile::enter`]. Dropping it goes back to the zone before.
#[derive(Debug)]
#[must_use = "the zone is left when this is dropped"]
pub struct Stay<'p, 'z> {
    profile: &'p Profile<'z>,
    outer: Option<&'z Zone>,
    token: u64,
}

impl Drop for Stay<'_, '_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.profile.close_guard(self.outer, self.token);
    }
}

/// Where a thread was before a [`switch`](Profile::switch). It dereferences to that zone, if any.
///
/// It cannot go to another thread, so a task that keeps one across an `await`, and with it the
/// thread's zone, cannot be spawned:
///
/// ```compile_fail
/// fn spawn(_: impl Future + Send) {}
///
/// thread_local!(static PROFILE: instrtime::Profile<'static> = instrtime::Profile::started());
/// spawn(async {
///     let outer = PROFILE.with(|profile| profile.switch(None));
///     async {}.await;
///     PROFILE.with(|profile| profile.switch(outer));
/// });
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Outer<'z> {
    zone: Option<&'z Zone>,
    is_call: bool,
    thread: PhantomData<*const ()>,
}

impl<'z> From<Option<&'z Zone>> for Outer<'z> {
    #[inline(always)]
    fn from(zone: Option<&'z Zone>) -> Self {
        Self {
            zone,
            is_call: true,
            thread: PhantomData,
        }
    }
}

impl<'z> Deref for Outer<'z> {
    type Target = Option<&'z Zone>;

    fn deref(&self) -> &Self::Target {
        &self.zone
    }
}

/// Every type has one implementation, but a future has two, so type inference fails for it.
pub trait UseZonedForAFuture<Proof: ?Sized> {}
impl<T> UseZonedForAFuture<()> for T {}
impl<T: Future> UseZonedForAFuture<dyn Future<Output = ()>> for T {}
