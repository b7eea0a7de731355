//! The body of every target, which picks its check by the program's name.

use std::path::Path;
use std::sync::LazyLock;

use hyperpipes::fuzz::{TARGETS, Target};

static TARGET: LazyLock<&Target> =
    LazyLock::new(|| TARGETS.iter().find(|target| target.name == env!("CARGO_BIN_NAME")).unwrap());

/// Puts the seeds where `cargo fuzz run` looks for the corpus.
fn write_seeds() {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(TARGET.name);
    std::fs::create_dir_all(&corpus).unwrap();
    for (index, seed) in (TARGET.seeds)().iter().enumerate() {
        std::fs::write(corpus.join(format!("seed-{index}")), seed).unwrap();
    }
}

libfuzzer_sys::fuzz_target!(init: write_seeds(), |input: &[u8]| {
    (TARGET.check)(input);
});
