//! A zone around each poll of a future.

use core::pin::Pin;
use core::task::{Context, Poll};
use std::vec::Vec;

use super::guard::{Callsite, ZoneGuard, get_recorder};
use crate::recording::thread::Recorder;

/// A future from [`zoned!`](crate::zoned).
#[must_use = "futures do nothing unless they are awaited"]
pub struct Zoned<F> {
    future: F,
    callsite: &'static Callsite,
    /// The name and the identifier of each call that the future holds open across an `await`.
    suspended_calls: Vec<(&'static [u8], u64)>,
}

impl<F: Future> Zoned<F> {
    #[doc(hidden)]
    #[inline]
    pub fn new(callsite: &'static Callsite, future: impl IntoFuture<IntoFuture = F>) -> Self {
        Self {
            future: future.into_future(),
            callsite,
            suspended_calls: Vec::new(),
        }
    }
}

impl<F: Future> Future for Zoned<F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        // SAFETY: `future` is never moved out of its pinned owner, which has no `Drop` of its own.
        let (future, callsite, suspended_calls) = unsafe {
            let this = self.get_unchecked_mut();
            (
                Pin::new_unchecked(&mut this.future),
                this.callsite,
                &mut this.suspended_calls,
            )
        };
        let _guard = ZoneGuard::new(callsite);
        // The depth is also 0 if the thread gets its recorder during the poll.
        let depth = get_recorder().map_or(0, Recorder::get_depth);
        if !suspended_calls.is_empty()
            && let Some(recorder) = get_recorder()
        {
            suspended_calls
                .drain(..)
                .for_each(|(name, call_id)| recorder.reopen_call(name, call_id));
        }
        let result = future.poll(context);
        if let Some(recorder) = get_recorder().filter(|recorder| recorder.get_depth() > depth) {
            // Zones in the allocator are closed again by the time that `push` returns.
            for call in (depth..recorder.get_depth()).filter_map(|index| recorder.get_call(index)) {
                suspended_calls.push((call.node.get_name(), call.id));
            }
            recorder.truncate_stack(depth);
        }
        result
    }
}

impl<F> core::fmt::Debug for Zoned<F> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_tuple("Zoned").field(&self.callsite.name).finish()
    }
}
