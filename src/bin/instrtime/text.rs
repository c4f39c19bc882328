//! The report as text.

use std::io::{Result, Write};

use instrtime::Source;

use crate::Report;
use crate::advice::get_advice;
use crate::measure::{Row, Timing};

const BAR_WIDTH: f64 = 30.0;
/// On a noisy machine the last hundredth of a percent is hundreds of rare deltas.
const MAX_DELTA_ROWS: usize = 20;

pub fn write(out: &mut impl Write, report: &Report) -> Result<()> {
    write_summary(out, report)?;
    write_source(out, report)?;
    write_frequency(out, report)?;
    write_quality(out, report)?;
    report
        .timings
        .iter()
        .try_for_each(|timing| write_timing(out, timing, report.cutoff))
}

fn write_summary(out: &mut impl Write, report: &Report) -> Result<()> {
    let summary = match (report.count_steps_back(), report.info.auto_reason.source()) {
        (1.., _) => "BAD: time stepped back on this machine.",
        (0, Source::Tsc) => "Good: programs get the CPU's counter here.",
        (0, _) => {
            "Right, but no faster than the OS clock: programs do not get the CPU's counter here."
        }
    };
    writeln!(out, "Verdict     {summary}")?;
    if let Some(advice) = get_advice(&report.info) {
        writeln!(out, "Advice      {advice}")?;
    }
    let cost = |timing: &Timing| format!("{} {:.1} ns", timing.read.name(), timing.cost_ns);
    let costs: Vec<String> = report.timings.iter().map(cost).collect();
    writeln!(out, "Cost        {}\n", costs.join(", "))
}

fn write_table(out: &mut impl Write, heading: &str, rows: &[Row]) -> Result<()> {
    writeln!(
        out,
        "\n{heading:>14}{:>12}{:>10}{:>10}",
        "count", "%", "running"
    )?;
    for Row {
        ns,
        count,
        percent,
        running_percent,
    } in rows
    {
        let bar = "#".repeat((percent / 100.0 * BAR_WIDTH).round() as usize);
        let line = format!("{ns:>14}{count:>12}{percent:>10.4}{running_percent:>10.4}  {bar}");
        writeln!(out, "{}", line.trim_end())?;
    }
    Ok(())
}

fn write_timing(out: &mut impl Write, timing: &Timing, cutoff: f64) -> Result<()> {
    writeln!(
        out,
        "\nThe {} read costs {:.2} ns.",
        timing.read.name(),
        timing.cost_ns
    )?;
    if timing.step_back_count > 0 {
        writeln!(
            out,
            "ERROR: it stepped back {} times.",
            timing.step_back_count
        )?;
    }
    write_table(out, "delta <= ns", &timing.build_histogram())?;
    let most_frequent = timing.list_most_frequent(cutoff);
    let (shown, rest) = most_frequent.split_at(most_frequent.len().min(MAX_DELTA_ROWS));
    write_table(out, "commonest ns", shown)?;
    if !rest.is_empty() {
        writeln!(
            out,
            "  and {} rarer deltas within the cutoff, which --json lists",
            rest.len()
        )?;
    }
    Ok(())
}

fn write_source(out: &mut impl Write, report: &Report) -> Result<()> {
    let info = &report.info;
    writeln!(
        out,
        "Source      auto picks {} here: {}",
        info.auto_reason.source(),
        info.auto_reason
    )?;
    if info.reason != info.auto_reason {
        writeln!(
            out,
            "            this run used {}: {}",
            info.effective, info.reason
        )?;
    }
    match info.kernel_clocksource.as_str() {
        "" => writeln!(out, "Kernel      reports no clocksource")?,
        name => writeln!(out, "Kernel      uses the clocksource {name}")?,
    }
    let Some(properties) = info.counter else {
        return Ok(());
    };
    let [invariant, barrier, rdtscp, adjust] = [
        properties.invariant,
        properties.lfence_orders,
        properties.rdtscp,
        properties.tsc_adjust,
    ]
    .map(|is_supported| if is_supported { "yes" } else { "no" });
    writeln!(
        out,
        "CPU         invariant: {invariant}, barrier: {barrier}, RDTSCP: {rdtscp}, TSC_ADJUST: {adjust}, hypervisor: {}",
        properties.hypervisor.name()
    )
}

fn write_frequency(out: &mut impl Write, report: &Report) -> Result<()> {
    let info = &report.info;
    let Some(properties) = info.counter else {
        return Ok(());
    };
    let mhz = |hz: u64| format!("{:.3} MHz", hz as f64 / 1e6);
    match info.measured_hz {
        0 => writeln!(
            out,
            "Frequency   not measured, since the counter was not used"
        )?,
        hz => writeln!(out, "Frequency   {}, {}", mhz(hz), info.frequency_origin())?,
    }
    match properties.advertised_hz {
        0 => writeln!(out, "            the hardware advertises none")?,
        hz => writeln!(
            out,
            "            {} advertised by {}",
            mhz(hz),
            properties.advertised_by.name()
        )?,
    }
    if let Some(percent) = report.compute_frequency_error_percent() {
        writeln!(
            out,
            "WARNING     the advertised frequency is {percent:+.2}% off; only the measured one is used"
        )?;
    }
    Ok(())
}

fn write_quality(out: &mut impl Write, report: &Report) -> Result<()> {
    let Report {
        info,
        offset,
        cores,
        ..
    } = report;
    writeln!(out, "Resolution  {} ns", info.resolution_ns)?;
    writeln!(
        out,
        "Offset      at most {} ns outside two OS clock reads around it, over {} reads",
        offset.max_ns, offset.read_count
    )?;
    match info.discontinuities {
        0 => writeln!(
            out,
            "Stability   the counter and the OS clock never diverged"
        )?,
        discontinuity_count => writeln!(
            out,
            "Stability   the counter and the OS clock diverged {discontinuity_count} times"
        )?,
    }
    match cores.is_ordered() {
        None => writeln!(
            out,
            "Cores       order was not tested: no two cores alternated"
        )?,
        Some(true) => writeln!(
            out,
            "Cores       time is ordered between {} cores, over {} alternations",
            cores.cores, cores.alternation_count
        )?,
        Some(false) => writeln!(
            out,
            "Cores       time is NOT ordered: it stepped back by up to {} ns",
            cores.max_step_back_ns
        )?,
    }
    if cores.unpinned_count > 0 {
        writeln!(
            out,
            "            {} of its threads could not be pinned, so they may have shared a core",
            cores.unpinned_count
        )?;
    }
    Ok(())
}
