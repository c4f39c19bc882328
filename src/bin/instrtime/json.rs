//! The report as JSON.

use serde_json::{Value, json};

use crate::Report;
use crate::measure::{Row, Timing};

fn build_rows(rows: &[Row], key: &str) -> Value {
    let row = |row: &Row| json!({ key: row.ns, "count": row.count, "percent": row.percent, "running_percent": row.running_percent });
    rows.iter().map(row).collect()
}

fn build_timing_json(timing: &Timing, cutoff: f64) -> Value {
    json!({
        "cost_ns": timing.cost_ns,
        "deltas": timing.count_deltas(),
        "steps_back": timing.step_back_count,
        "histogram": build_rows(&timing.build_histogram(), "up_to_ns"),
        "commonest_deltas": build_rows(&timing.list_most_frequent(cutoff), "ns"),
    })
}

pub fn build_json(report: &Report) -> Value {
    let info = &report.info;
    let known = |hz: u64| (hz != 0).then_some(hz);
    let properties = info.counter.unwrap_or_default();
    let reads = report
        .timings
        .iter()
        .map(|timing| (timing.read.name(), build_timing_json(timing, report.cutoff)));
    json!({
        "version": instrtime::VERSION,
        "source": {
            "requested": info.requested.to_string(),
            "effective": info.effective.to_string(),
            "reason": info.reason.to_string(),
            "auto": info.auto_reason.source().to_string(),
            "auto_reason": info.auto_reason.to_string(),
            "advice": crate::advice::get_advice(info),
            "kernel_clocksource": Some(info.kernel_clocksource.as_str()).filter(|name| !name.is_empty()),
        },
        "counter": info.counter.map(|properties| json!({
            "invariant": properties.invariant,
            "rdtscp": properties.rdtscp,
            "lfence_orders": properties.lfence_orders,
            "tsc_adjust": properties.tsc_adjust,
            "hypervisor": properties.hypervisor.name(),
        })),
        "frequency": {
            "advertised_hz": known(properties.advertised_hz),
            "advertised_by": properties.advertised_by.name(),
            "measured_hz": known(info.measured_hz),
            "origin": info.frequency_origin(),
            "disagreement_percent": report.compute_frequency_error_percent(),
        },
        "resolution_ns": info.resolution_ns,
        "worst_offset_ns": report.offset.max_ns,
        "recalibrations": info.recalibrations,
        "discontinuities": info.discontinuities,
        "cores": {
            "count": report.cores.cores,
            "ordered": report.cores.is_ordered(),
            "pinned": report.cores.unpinned_count == 0,
            "handovers": report.cores.alternation_count,
            "worst_step_back_ns": report.cores.max_step_back_ns,
        },
        "steps_back": report.count_steps_back(),
        "reads": reads.collect::<Value>(),
    })
}
