//! Who is behind a client in the test's process.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

use k8s_openapi::api::authentication::v1::UserInfo;

/// Whom a client acts as, unless it is given someone else.
pub(super) static ADMIN: LazyLock<Arc<UserInfo>> = LazyLock::new(|| {
    let groups = Some(vec!["system:masters".into(), "system:authenticated".into()]);
    Arc::new(UserInfo { username: Some("admin".into()), groups, ..UserInfo::default() })
});

/// What the clients of one name share, until they are cut off.
pub(super) struct Connection {
    pub name: String,
    cut_off: AtomicBool,
}

impl Connection {
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), cut_off: false.into() }
    }

    pub fn cut_off(&self) {
        self.cut_off.store(true, SeqCst);
    }

    pub fn is_cut_off(&self) -> bool {
        self.cut_off.load(SeqCst)
    }
}
