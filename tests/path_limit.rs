//! In a process of its own, since it fills the thread's call tree.

use instrtime::{ReportedZone, record, report, zone};

#[test]
fn paths_beyond_the_limit_share_one_zone() {
    macro_rules! permute {
        ($remaining:expr; $($bit:literal)*) => {$(if $remaining & 1 << $bit != 0 {
            zone!(stringify!($bit));
            permute($remaining & !(1 << $bit));
        })*};
    }
    fn permute(remaining: u8) {
        permute!(remaining; 0 1 2 3 4 5 6 7);
    }
    fn count_paths_and_calls(zones: &[ReportedZone]) -> (u64, u64) {
        let subtree_counts = zones
            .iter()
            .map(|zone| (zone, count_paths_and_calls(zone.children())));
        subtree_counts.fold((0, 0), |sum, (zone, descendants)| {
            (
                sum.0 + 1 + descendants.0,
                sum.1 + zone.calls() + descendants.1,
            )
        })
    }
    let _recording = record();
    permute(u8::MAX);
    let report = report();
    assert_eq!(count_paths_and_calls(report.zones()), (8_193, 109_600));
    let overflow = report
        .zones()
        .iter()
        .find(|zone| zone.name() == "(too many zones)");
    assert!(overflow.unwrap().calls() > 100_000);
}
