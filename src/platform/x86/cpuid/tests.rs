use raw_cpuid::CpuIdResult;

use super::*;
use crate::platform::Fence;

const INTEL: &str = "0:16:756e6547:6c65746e:49656e69";
const AMD: &str = "0:10:68747541:444d4163:69746e65";
const BARE_METAL: &str = "1:0:0:0:10";
const GUEST: &str = "1:0:0:80000000:10";

/// `leaves` lists leaf:eax:ebx:ecx:edx in hex. Others read as zero.
fn decode_leaves(leaves: &str) -> Option<CounterFacts> {
    let hex = |field| u32::from_str_radix(field, 16).unwrap();
    let rows: Vec<Vec<u32>> = leaves
        .split_whitespace()
        .map(|leaf| leaf.split(':').map(hex).collect())
        .collect();
    decode(|leaf, subleaf| {
        let row = rows
            .iter()
            .find(|row| row[0] == leaf && subleaf == 0)
            .map_or(&[0; 5][..], |row| row);
        CpuIdResult {
            eax: row[1],
            ebx: row[2],
            ecx: row[3],
            edx: row[4],
        }
    })
}

fn decode_advertised_rate(leaves: &[&str]) -> (Hypervisor, u64, Advertiser) {
    let facts = decode_leaves(&leaves.join(" ")).unwrap();
    (facts.hypervisor, facts.advertised_hz, facts.advertised_by)
}

#[test]
#[ignore = "needs CPUID_MACHINES, the path of a table of recorded CPUID leaves"]
fn recorded_machines_decode_as_expected() {
    let table = std::fs::read_to_string(std::env::var("CPUID_MACHINES").unwrap()).unwrap();
    let rows: Vec<Vec<&str>> = table
        .lines()
        .skip(1)
        .map(|line| line.split('\t').collect())
        .collect();
    for row in &rows {
        let facts = decode_leaves(row[6]).unwrap_or_default();
        let flag = |set| u8::from(set).to_string();
        let by = facts.advertised_by.name().trim_start_matches("CPUID ");
        let guest = facts.hypervisor != Hypervisor::None;
        let hz = facts.advertised_hz.to_string();
        assert_eq!(
            [
                flag(facts.invariant),
                flag(facts.rdtscp),
                flag(guest),
                hz,
                by.into()
            ],
            row[1..6],
            "{}",
            row[0]
        );
    }
    assert!(rows.len() >= 418);
}

#[test]
fn bare_metal_prefers_the_crystal() {
    let (crystal, base) = ("15:2:fa:16e3600:0", "16:bb8:0:0:0");
    let none = Hypervisor::None;
    assert_eq!(
        decode_advertised_rate(&[INTEL, BARE_METAL, crystal, base]),
        (none, 3_000_000_000, Advertiser::Crystal)
    );
    for zero in ["15:0:fa:16e3600:0", "15:2:0:16e3600:0", "15:2:fa:0:0"] {
        assert_eq!(
            decode_advertised_rate(&[INTEL, BARE_METAL, zero, base]),
            (none, 3_000_000_000, Advertiser::BaseFrequency)
        );
    }
    assert_eq!(
        decode_advertised_rate(&[INTEL, BARE_METAL, "15:1:ffffffff:ffffffff:0"]),
        (none, 0, Advertiser::None)
    );
    assert_eq!(
        decode_advertised_rate(&[AMD, BARE_METAL, crystal, base]),
        (none, 0, Advertiser::None),
        "above the maximum"
    );
}

#[test]
fn guests_use_only_the_rates_of_kvm_and_vmware() {
    let rates = "15:2:fa:16e3600:0 16:bb8:0:0:0 40000010:2625a0:0:0:0";
    let decode_guest = |signature: &str| {
        decode_advertised_rate(&[INTEL, GUEST, rates, &format!("40000000:{signature}")])
    };
    assert_eq!(
        decode_guest("40000010:4b4d564b:564b4d56:4d"),
        (Hypervisor::Kvm, 2_500_000_000, Advertiser::Hypervisor)
    );
    assert_eq!(
        decode_guest("40000010:61774d56:4d566572:65726177"),
        (Hypervisor::Vmware, 2_500_000_000, Advertiser::Hypervisor)
    );
    assert_eq!(
        decode_guest("40000001:4b4d564b:564b4d56:4d"),
        (Hypervisor::Kvm, 0, Advertiser::None)
    );
    assert_eq!(
        decode_guest("40000010:7263694d:666f736f:76482074"),
        (Hypervisor::HyperV, 0, Advertiser::None)
    );
    assert_eq!(
        decode_guest("40000010:566e6558:65584d4d:4d4d566e"),
        (Hypervisor::Xen, 0, Advertiser::None)
    );
    assert_eq!(
        decode_guest("40000010:1:2:3"),
        (Hypervisor::Other, 0, Advertiser::None)
    );
    assert_eq!(
        decode_guest("0:0:0:0"),
        (Hypervisor::Other, 0, Advertiser::None)
    );
}

#[test]
fn fence_follows_vendor_and_features() {
    let fence = |leaves: &[&str]| decode_leaves(&leaves.join(" ")).unwrap().fence();
    let (extended, rdtscp) = ("80000000:80000021:0:0:0", "80000001:0:0:0:8000000");
    assert_eq!(fence(&[INTEL, BARE_METAL]), Fence::Lfence);
    assert_eq!(
        fence(&[AMD, BARE_METAL, extended, rdtscp, "80000021:4:0:0:0"]),
        Fence::Lfence
    );
    assert_eq!(fence(&[AMD, BARE_METAL, extended, rdtscp]), Fence::Rdtscp);
    assert_eq!(
        fence(&["0:1:ffffffff:fefefefe:0", BARE_METAL]),
        Fence::Mfence
    );
    assert_eq!(decode_leaves(INTEL), None);
}
