//! The choice of source, from CPU and kernel properties.

use instrtime::{Advertiser, Clocksource, CounterFacts, Error, Fence, Hypervisor, Reason, Source};

use crate::machine::{MS, Machine, Reader, US, create_clocksource};

const HZ: u64 = 3_000_000_000;

fn create_facts(invariant: bool, tsc_adjust: bool) -> Option<CounterFacts> {
    Some(CounterFacts {
        invariant,
        tsc_adjust,
        ..Default::default()
    })
}

#[test]
fn auto_follows_the_rules_and_a_request_overrides_them() {
    for (counter, clocksource, reason) in [
        (
            create_facts(true, false),
            create_clocksource("tsc"),
            Reason::KernelTrustsCounter,
        ),
        (
            create_facts(true, true),
            create_clocksource("kvm-clock"),
            Reason::KernelVeto,
        ),
        (
            create_facts(true, true),
            create_clocksource("tsc-early"),
            Reason::KernelTrustsCounter,
        ),
        (
            create_facts(false, true),
            create_clocksource("tsc"),
            Reason::NotInvariant,
        ),
        (
            create_facts(true, true),
            Clocksource::Unknown,
            Reason::CpuVouchesForCounter,
        ),
        (
            create_facts(true, false),
            Clocksource::Unknown,
            Reason::NobodyVouches,
        ),
        (
            create_facts(true, true),
            Clocksource::Unreadable,
            Reason::VerdictUnreadable,
        ),
        (None, create_clocksource("tsc"), Reason::NoCounter),
    ] {
        let machine = Machine::new(HZ);
        let mut reader = Reader::new(&machine);
        reader.borrow_state().facts = counter;
        reader.borrow_state().clocksource = clocksource;
        let uses_counter = reader.run(5 * MS, US / 4).is_fast();
        let info = reader.clock.info();
        assert_eq!(
            (info.reason, info.counter, info.effective == Source::Tsc),
            (reason, counter, uses_counter)
        );
        assert_eq!(reader.borrow_state().counter_read_count > 0, uses_counter);
        assert_eq!(reader.borrow_state().rate_query_count > 0, uses_counter);
        assert_eq!(info.frequency_origin() == "none", !uses_counter);
        assert!(reason.to_string().contains(' '));

        let result = reader.clock.set_source(Source::Tsc);
        assert_eq!(result, counter.map(|_| ()).ok_or(Error::NoCounter));
        assert_eq!(reader.run(5 * MS, US / 4).is_fast(), result.is_ok());
        assert_eq!(reader.clock.info().auto_reason, reason);

        reader.clock.set_source(Source::System).unwrap();
        let counter_read_count = reader.borrow_state().counter_read_count;
        assert_eq!(reader.run(5 * MS, US).max_offset_ns, 0);
        assert_eq!(
            (
                reader.borrow_state().counter_read_count,
                reader.max_step_back_ns
            ),
            (counter_read_count, 0)
        );
    }
}

#[test]
fn counter_properties_are_reported_and_select_the_fence() {
    let hypervisors = [
        Hypervisor::Kvm,
        Hypervisor::Vmware,
        Hypervisor::HyperV,
        Hypervisor::Xen,
        Hypervisor::Other,
    ];
    let advertisers = [
        Advertiser::None,
        Advertiser::Crystal,
        Advertiser::BaseFrequency,
        Advertiser::Hypervisor,
        Advertiser::Cntfrq,
    ];
    let fences = [
        Fence::Mfence,
        Fence::Rdtscp,
        Fence::Lfence,
        Fence::Lfence,
        Fence::Mfence,
    ];
    for case in 0..5 {
        let machine = Machine::new(HZ);
        let mut reader = Reader::new(&machine);
        let counter = Some(CounterFacts {
            invariant: true,
            rdtscp: case & 1 != 0,
            lfence_orders: case & 2 != 0,
            tsc_adjust: case & 4 != 0,
            hypervisor: hypervisors[case],
            advertised_hz: 99_999_999_999,
            advertised_by: advertisers[case],
        });
        reader.borrow_state().facts = counter;
        reader.borrow_state().clocksource =
            create_clocksource("a-clocksource-with-far-too-long-a-name");
        reader.borrow_state().environment = Ok(Source::Tsc);
        let info = reader.clock.info();
        assert_eq!(
            (info.counter, info.kernel_clocksource.as_str()),
            (counter, "a-clocksource-with-far-too-long")
        );
        let statistics = reader.run(5 * MS, US / 4);
        assert!(statistics.is_fast() && statistics.max_offset_ns < 100);
        reader.clock.now();
        assert_eq!(reader.borrow_state().last_fence, Some(fences[case]));
    }
}

#[test]
fn bad_environment_is_reported_and_ignored() {
    let machine = Machine::new(HZ);
    let reader = Reader::new(&machine);
    reader.borrow_state().environment = Err(Error::UnknownSourceInEnvironment);
    assert_eq!(reader.clock.init(), Err(Error::UnknownSourceInEnvironment));
    assert_eq!(reader.clock.info().effective, Source::Tsc);

    reader.borrow_state().environment = Ok(Source::Tsc);
    reader.borrow_state().facts = None;
    assert_eq!(reader.clock.init(), Err(Error::NoCounterForEnvironment));
    let info = reader.clock.info();
    assert_eq!(
        (info.requested, info.environment_error),
        (Source::Auto, Some(Error::NoCounterForEnvironment))
    );

    reader.clock.set_source(Source::System).unwrap();
    for _ in 0..2 {
        reader.borrow_state().environment = Ok(Source::Auto);
        assert_eq!(
            (reader.clock.init(), reader.clock.info().requested),
            (Ok(()), Source::System)
        );
    }
}

#[test]
fn names_ignore_case_and_spaces() {
    for source in [Source::Auto, Source::System, Source::Tsc] {
        assert_eq!(
            format!(" {}\t\n", source.to_string().to_uppercase()).parse(),
            Ok(source)
        );
    }
    let error = "rdtsc".parse::<Source>().unwrap_err();
    assert!(error.to_string().contains("auto, system or tsc"));
}

#[test]
fn paravirtual_clock_permits_an_invariant_listed_counter() {
    for (invariant, current, offered, reason) in [
        (
            true,
            "kvm-clock",
            "kvm-clock tsc acpi_pm",
            Reason::KernelOffersCounter,
        ),
        (
            true,
            "hyperv_clocksource_tsc_page",
            "tsc",
            Reason::KernelOffersCounter,
        ),
        (true, "xen", "xen tsc-early", Reason::KernelOffersCounter),
        (true, "kvm-clock", "kvm-clock acpi_pm", Reason::KernelVeto),
        (false, "kvm-clock", "kvm-clock tsc", Reason::NotInvariant),
        (true, "hpet", "hpet tsc", Reason::KernelVeto),
        (true, "hyperv_clocksource_msr", "tsc", Reason::KernelVeto),
    ] {
        let machine = Machine::new(HZ);
        let mut reader = Reader::new(&machine);
        reader.borrow_state().facts = create_facts(invariant, false);
        reader.borrow_state().clocksource = create_clocksource(current);
        reader.borrow_state().offered = offered;
        let uses_counter = reader.run(5 * MS, US / 4).is_fast();
        assert_eq!(
            (reader.clock.info().reason, uses_counter),
            (reason, reason == Reason::KernelOffersCounter)
        );
    }
}

#[test]
fn refresh_follows_the_kernel_both_ways_and_keeps_the_request() {
    let machine = Machine::new(HZ);
    let mut reader = Reader::new(&machine);
    reader.clock.refresh();
    assert_eq!(reader.borrow_state().reference_read_count, 0);
    for (name, uses_counter) in [("tsc", true), ("hpet", false), ("tsc", true)] {
        reader.borrow_state().clocksource = create_clocksource(name);
        reader.clock.refresh();
        reader.run(2 * MS, US / 4);
        assert_eq!(reader.run(5 * MS, US / 4).is_fast(), uses_counter);
        assert_eq!(reader.clock.info().kernel_clocksource.as_str(), name);
    }
    reader.clock.set_source(Source::System).unwrap();
    reader.clock.refresh();
    assert_eq!(
        (reader.clock.info().effective, reader.max_step_back_ns),
        (Source::System, 0)
    );
}
