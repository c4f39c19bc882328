#!/bin/sh
# With the feature zones-off, a program runs as before, and holds no zone's name.
. c-tests/support/script.sh
require_commands cargo

mkdir "$work/src"
cat >"$work/src/main.rs" <<'RUST'
fn main() {
    let _recording = instrtime::record();
    instrtime::zone!("unique_zone_name");
    print!("{}", instrtime::report().zones().len());
}
RUST
cat >"$work/Cargo.toml" <<TOML
[package]
name = "user"
edition = "2024"
[dependencies]
instrtime = { path = "$PWD", features = ["std"] }
[workspace]
TOML
cp Cargo.lock "$work"
cd "$work"
export CARGO_TARGET_DIR="$work/target"
[ "$(cargo run -q --release)" = 1 ]
grep -q unique_zone_name target/release/user
[ "$(cargo run -q --release --features instrtime/zones-off)" = 0 ]
if grep -q unique_zone_name target/release/user; then fail "the binary still has the zone's name"; fi
