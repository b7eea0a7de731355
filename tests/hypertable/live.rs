//! The tests that need a live broker.

use std::env;

use hyperpipes::table::Family;

use crate::support::conformance::Subject;
use crate::support::server_jobs::check_examples;
use crate::{store, tape};

pub const NAMESPACE: &str = "hyperpipes_test";

fn broker() -> String {
    env::var("HYPERPIPES_TEST_HYPERTABLE").expect("HYPERPIPES_TEST_HYPERTABLE must name a ThriftBroker as host:port")
}

fn subject() -> Subject {
    let store = store(&broker(), NAMESPACE);
    let subject = Subject::new(store.clone(), move |name, families, _| {
        // It exists only if an earlier run made it.
        let _ = store.remove(name);
        store.create(name, families, &[]).unwrap();
    });
    Subject { version_deletes: false, nul_in_keys: false, exact_splits: false, ..subject }
}

pub fn run_scenario(name: &str, scenario: fn(&str)) {
    // Creating a table creates the namespace.
    (subject().make_table)(name, &[Family { name: "f".into(), max_versions: None }], &[]);
    if env::var_os("HYPERPIPES_TEST_RECORD").is_some() {
        tape::record(name, broker(), scenario)
    } else {
        scenario(&broker())
    }
}

fn settings() -> [String; 1] {
    [format!("hyperpipes.store=hypertable://{}/{NAMESPACE}", broker())]
}

#[test]
#[ignore = "needs a live Hypertable"]
fn the_examples_work_under_run() {
    check_examples(&subject(), "run", &settings());
}

mod conformance {
    crate::conformance_tests!(super::subject(), #[ignore = "needs a live Hypertable"]);
}
