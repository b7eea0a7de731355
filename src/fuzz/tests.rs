//! Runs every target on its seeds, its bombs and damaged seeds, in a process with little memory.

use std::process::Command;

use super::{TARGETS, TWO_GB, Target, vints};

const CAP_KB: u32 = 256 << 10;
const CAPPED: &str = "HYPERPIPES_TEST_MEMORY_IS_CAPPED";

/// Runs `body` in a copy of the calling test, where an allocation beyond the cap aborts.
pub(crate) fn under_memory_cap(body: impl FnOnce()) {
    if std::env::var_os(CAPPED).is_some() {
        assert!(Vec::<u8>::new().try_reserve(1 << 30).is_err(), "the cap does not hold");
        return body();
    }
    let mut command = Command::new("sh");
    command.arg("-c").arg(format!("ulimit -d {CAP_KB} && exec \"$0\" --nocapture --exact \"$1\""));
    command.arg(std::env::current_exe().unwrap()).arg(std::thread::current().name().unwrap());
    let output = command.env(CAPPED, "1").output().unwrap();
    let [out, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(output.status.success() && out.contains("1 passed"), "{}\n{out}{errors}", output.status);
}

/// Names the input if its check panics.
fn accepts(target: &Target, input: &[u8]) -> bool {
    let outcome = std::panic::catch_unwind(|| (target.check)(input));
    outcome.unwrap_or_else(|_| panic!("{} failed on b\"{}\"", target.name, input.escape_ascii()))
}

#[test]
fn every_target_has_a_program_and_accepts_its_seeds() {
    let manifest = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/fuzz/Cargo.toml")).unwrap();
    for target in TARGETS {
        assert!(manifest.contains(&format!("name = \"{}\"", target.name)), "{}", target.name);
        let seeds = (target.seeds)();
        assert!(!seeds.is_empty(), "{}", target.name);
        for seed in seeds {
            assert!(accepts(target, &seed), "{} refused b\"{}\"", target.name, seed.escape_ascii());
        }
    }
}

#[test]
fn lengths_of_two_gigabytes_and_entity_bombs_are_refused_in_little_memory() {
    under_memory_cap(|| {
        for target in TARGETS {
            for (index, bomb) in (target.bombs)().iter().enumerate() {
                assert!(!accepts(target, bomb), "{} accepted its bomb {index}", target.name);
            }
        }
    });
}

#[test]
fn no_field_of_any_seed_can_claim_two_gigabytes_of_memory() {
    let varint = [0xff, 0xff, 0xff, 0xff, 0x07];
    // Each form of the length, and how many bytes a small one takes in that form.
    let claims: [(&[u8], usize); 4] =
        [(&TWO_GB.to_be_bytes(), 4), (&TWO_GB.to_le_bytes(), 4), (&vints(&[TWO_GB]), 1), (&varint, 1)];
    under_memory_cap(|| {
        for target in TARGETS {
            // The shortest seeds have the same fields as the others.
            let mut seeds = (target.seeds)();
            seeds.sort_by_key(Vec::len);
            for seed in seeds.iter().take(3) {
                for (at, (claim, width)) in (0..seed.len()).flat_map(|at| claims.map(|claim| (at, claim))) {
                    accepts(target, &[&seed[..at], claim, seed.get(at + width..).unwrap_or_default()].concat());
                }
            }
        }
    });
}
