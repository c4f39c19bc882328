//! The atomic types. Modules import them from here, so that the model checker can substitute its own.

cfg_select! {
    target_has_atomic = "64" => {
        pub use core::sync::atomic::*;
    }
    _ => {
        pub use portable_atomic::*;

        /// Wraps a portable-atomic integer to add `try_update` and `update`, which that crate lacks.
        macro_rules! define_atomic_integer {
            ($atomic:ident, $integer:ty) => {
                #[derive(Default)]
                #[repr(transparent)]
                pub struct $atomic(portable_atomic::$atomic);

                #[allow(dead_code, reason = "not every width uses both updates")]
                impl $atomic {
                    pub const fn new(value: $integer) -> Self {
                        Self(portable_atomic::$atomic::new(value))
                    }

                    pub fn try_update(
                        &self,
                        set_order: Ordering,
                        fetch_order: Ordering,
                        change: impl FnMut($integer) -> Option<$integer>,
                    ) -> Result<$integer, $integer> {
                        self.0.fetch_update(set_order, fetch_order, change)
                    }

                    pub fn update(
                        &self,
                        set_order: Ordering,
                        fetch_order: Ordering,
                        mut change: impl FnMut($integer) -> $integer,
                    ) -> $integer {
                        let (Ok(previous) | Err(previous)) =
                            self.try_update(set_order, fetch_order, |value| Some(change(value)));
                        previous
                    }
                }

                impl core::ops::Deref for $atomic {
                    type Target = portable_atomic::$atomic;

                    #[inline(always)]
                    fn deref(&self) -> &Self::Target {
                        &self.0
                    }
                }
            };
        }

        define_atomic_integer!(AtomicU32, u32);
        define_atomic_integer!(AtomicU64, u64);
        define_atomic_integer!(AtomicUsize, usize);
    }
}
