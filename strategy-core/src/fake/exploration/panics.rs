//! Hears of a panic in any task of a run. tokio would keep it for whoever awaits the task, and often nobody does.

use std::any::Any;
use std::cell::RefCell;
use std::panic;
use std::sync::Once;

thread_local! {
    /// `None` on a thread that makes no run.
    static HEARD: RefCell<Option<Vec<String>>> = const { RefCell::new(None) };
}

/// From now on, and on this thread. The hook that was set before still runs.
pub(super) fn listen() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            let _ = HEARD.try_with(|heard| {
                if let Some(heard) = &mut *heard.borrow_mut()
                    && tokio::task::try_id().is_some()
                {
                    let place = info.location().map(|place| format!(" (at {place})")).unwrap_or_default();
                    heard.push(format!("{}{place}", message(info.payload())));
                }
            });
            earlier(info);
        }));
    });
    HEARD.set(Some(Vec::new()));
}

/// The first since the last call.
pub(super) fn take() -> Option<String> {
    HEARD.with_borrow_mut(|heard| heard.as_mut()?.drain(..).next())
}

pub(super) fn message(payload: &(dyn Any + Send)) -> &str {
    let owned = || payload.downcast_ref::<String>().map(String::as_str);
    payload.downcast_ref::<&str>().copied().or_else(owned).unwrap_or("a panic with no message")
}
