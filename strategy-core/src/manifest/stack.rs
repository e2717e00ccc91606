//! Room for parsers that recurse with frames too large for the stack of an ordinary thread.

use std::thread;

const STACK_BYTES: usize = 32 << 20;

/// Runs `work` on a large stack, enlarged by `extra_bytes`. `None` if it panics or no thread can be started.
pub(crate) fn on_large_stack<T: Send>(extra_bytes: usize, work: impl FnOnce() -> T + Send) -> Option<T> {
    let thread = thread::Builder::new().name("parser".into()).stack_size(STACK_BYTES + extra_bytes);
    thread::scope(|scope| thread.spawn_scoped(scope, work).ok()?.join().ok())
}
