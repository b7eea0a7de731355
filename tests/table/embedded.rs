//! The embedded store through the library.

use hyperpipes::{Conf, table};

use crate::support::conformance::Subject;

/// A store in a folder of its own, which goes when the subject does.
pub fn subject() -> Subject {
    let folder = tempfile::tempdir().unwrap();
    let store = table::open(folder.path().to_str().unwrap(), &Conf::new()).unwrap();
    Subject::new(store.clone(), move |name, families, splits| {
        let _keep = &folder;
        store.create(name, families, splits).unwrap();
    })
}

crate::conformance_tests!(subject());
