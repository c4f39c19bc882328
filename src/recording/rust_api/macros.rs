//! `zone!` and `zoned!`.

/// Times the rest of the enclosing block, while anything [`record`](crate::record)s. The name is a constant.
///
/// ```
/// fn parse(line: &str) -> Option<u32> {
///     instrtime::zone!("parse");
///     line.parse().ok()
/// }
///
/// let _recording = instrtime::record();
/// assert_eq!(["1", "two", "3"].into_iter().filter_map(parse).sum::<u32>(), 4);
/// print!("{}", instrtime::report());
/// ```
///
/// It times the thread, so it suits code that does not wait at an `await`. A future that holds one
/// across an `await` cannot be spawned on a pool of threads:
///
/// ```compile_fail
/// fn spawn(_: impl Future + Send) {}
///
/// spawn(async {
///     instrtime::zone!("request");
///     async {}.await;
/// });
/// ```
///
/// Wrap that future in [`zoned!`](crate::zoned). A future that stays on one thread may hold a zone
/// across an `await`, and must then be inside a `zoned!`, which pauses the zone while the future waits.
#[macro_export]
macro_rules! zone {
    ($name:expr $(,)?) => {
        let _guard = $crate::__private::ZoneGuard::new($crate::__callsite!($name));
    };
}

/// Wraps a future, so that each poll is a call of the named zone. Its waits are left out, and it may
/// run on any executor's threads.
///
/// ```
/// async fn handle() -> usize {
///     instrtime::zoned!("query", std::future::ready(3)).await
/// }
/// ```
#[macro_export]
macro_rules! zoned {
    ($name:expr, $future:expr $(,)?) => {
        $crate::Zoned::new($crate::__callsite!($name), $future)
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __callsite {
    ($name:expr) => {{
        static INSTRTIME_CALLSITE: $crate::__private::Callsite =
            $crate::__private::Callsite::new($name);
        &INSTRTIME_CALLSITE
    }};
}
