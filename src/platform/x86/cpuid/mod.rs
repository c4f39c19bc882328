//! Decodes the TSC's properties from CPUID leaves.

use raw_cpuid::{CpuId, CpuIdReader, CpuIdResult};

use crate::platform::{Advertiser, CounterFacts, Hypervisor};

/// Above any real counter; a larger value is invalid.
const MAX_ADVERTISED_HZ: u64 = 100_000_000_000;

pub fn decode(reader: impl CpuIdReader) -> Option<CounterFacts> {
    let vendor = reader.cpuid1(0);
    let cpuid = CpuId::with_cpuid_reader(reader);
    let features = cpuid.get_feature_info().filter(|leaf| leaf.has_tsc())?;
    let (hypervisor, advertised) = if features.has_hypervisor() {
        query_hypervisor(&cpuid)
    } else {
        (Hypervisor::None, query_bare_metal(&cpuid))
    };
    let (advertised_hz, advertised_by) = advertised
        .filter(|&(hz, _)| (1..=MAX_ADVERTISED_HZ).contains(&hz))
        .unwrap_or_default();
    Some(CounterFacts {
        invariant: cpuid
            .get_advanced_power_mgmt_info()
            .is_some_and(|leaf| leaf.has_invariant_tsc()),
        rdtscp: cpuid
            .get_extended_processor_and_feature_identifiers()
            .is_some_and(|leaf| leaf.has_rdtscp()),
        lfence_orders: is_lfence_serializing(&cpuid, vendor),
        tsc_adjust: cpuid
            .get_extended_feature_info()
            .is_some_and(|leaf| leaf.has_tsc_adjust_msr()),
        hypervisor,
        advertised_hz,
        advertised_by,
    })
}

/// On Intel it always is. On AMD it depends on an MSR, unless CPUID guarantees it.
fn is_lfence_serializing(cpuid: &CpuId<impl CpuIdReader>, vendor: CpuIdResult) -> bool {
    // As bytes, since the name as a string would bring UTF-8's checks into the archive.
    let name = [vendor.ebx, vendor.edx, vendor.ecx].map(u32::to_le_bytes);
    name.as_flattened() == b"GenuineIntel"
        || cpuid
            .get_extended_feature_identification_2()
            .is_some_and(|leaf| leaf.has_lfence_always_serializing())
}

/// A guest's leaves 0x15 and 0x16 may describe another machine, so only the hypervisor's counts.
fn query_hypervisor(cpuid: &CpuId<impl CpuIdReader>) -> (Hypervisor, Option<(u64, Advertiser)>) {
    let Some(leaf) = cpuid.get_hypervisor_info() else {
        return (Hypervisor::Other, None);
    };
    let hypervisor = match leaf.identify() {
        raw_cpuid::Hypervisor::KVM => Hypervisor::Kvm,
        raw_cpuid::Hypervisor::VMware => Hypervisor::Vmware,
        // These give leaf 0x40000010 no such meaning.
        raw_cpuid::Hypervisor::HyperV => return (Hypervisor::HyperV, None),
        raw_cpuid::Hypervisor::Xen => return (Hypervisor::Xen, None),
        _ => return (Hypervisor::Other, None),
    };
    let hz = leaf.tsc_frequency().map(|khz| u64::from(khz) * 1000);
    (hypervisor, hz.map(|hz| (hz, Advertiser::Hypervisor)))
}

fn query_bare_metal(cpuid: &CpuId<impl CpuIdReader>) -> Option<(u64, Advertiser)> {
    if let Some(hz) = cpuid.get_tsc_info().and_then(|leaf| leaf.tsc_frequency()) {
        return Some((hz, Advertiser::Crystal));
    }
    let mhz = cpuid
        .get_processor_frequency_info()?
        .processor_base_frequency();
    Some((u64::from(mhz) * 1_000_000, Advertiser::BaseFrequency))
}

#[cfg(test)]
mod tests;
