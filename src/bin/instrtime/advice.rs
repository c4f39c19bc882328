//! What a user can do when `auto` stays on the OS clock.

use instrtime::{Hypervisor, Info, Reason};

const FORCE_ADVICE: &str =
    "If the Cores line of `instrtime --source tsc` is good, set INSTR_TIME_SOURCE=tsc.";

pub fn get_advice(info: &Info) -> Option<String> {
    let is_guest = info
        .counter
        .is_some_and(|properties| properties.hypervisor != Hypervisor::None);
    Some(match info.auto_reason {
        Reason::KernelVeto => format!(
            "The kernel's clocksource is {}. See whether it found the counter unstable (`dmesg | grep -i -e tsc -e \
             clocksource`), or was booted with clocksource=. If available_clocksource under \
             /sys/devices/system/clocksource/clocksource0 lists the counter, root can write its name to \
             current_clocksource there.",
            info.kernel_clocksource.as_str()
        ),
        Reason::NotInvariant if is_guest => format!(
            "The hypervisor hides whether the counter's rate is fixed. Have it expose the invariant TSC (in QEMU: \
             -cpu host,+invtsc). {FORCE_ADVICE}"
        ),
        Reason::NotInvariant => "This CPU's counter may vary with its frequency, so the OS clock is the right choice.".into(),
        Reason::NobodyVouches => format!("On Linux, mount /sys so that the kernel's clocksource can be read. {FORCE_ADVICE}"),
        Reason::VerdictUnreadable => "Raise the limit on open files, or call init while a descriptor is free.".into(),
        Reason::CounterErratic => "The cores' counters disagree, or jump. Look for a firmware update, or for a virtual \
             machine that is being migrated. Do not force tsc."
            .into(),
        Reason::CounterSlow => "The counter is being emulated. Have the hypervisor pass it through.".into(),
        Reason::NoCounter => "Reads come from the OS clock here. Where millisecond precision is enough, the coarse read is cheaper.".into(),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn there_is_advice_exactly_when_auto_stays_on_the_os_clock() {
        use Reason::*;
        let mut info = instrtime::info();
        for reason in [
            KernelTrustsCounter,
            KernelOffersCounter,
            CpuVouchesForCounter,
            NoCounter,
            KernelVeto,
            VerdictUnreadable,
            NotInvariant,
            NobodyVouches,
            CounterErratic,
            CounterSlow,
        ] {
            info.auto_reason = reason;
            assert_eq!(
                get_advice(&info).is_some(),
                reason.source() == instrtime::Source::System,
                "{reason}"
            );
        }
    }
}
