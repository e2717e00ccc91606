//! Watch: a store's changes, as one client's selector and version see them.

use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use serde_json::json;
use tokio::time::{Instant, sleep_until};

use super::read::{MATCH, NOT_OLDER_THAN, revision};
use super::selector::Selector;
use super::{ApiError, Catalogue, ListOptions, Registry, RequestTarget, Resource, Served, WatchEvent, WatchStream};
use crate::FieldError;
use crate::storage::{self, Change, Entry, Revision};

const BOOKMARK_INTERVAL: Duration = Duration::from_secs(60);
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30 * 60);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 60 * 60);

impl Registry {
    /// The stream ends at its timeout, after an error, and when a change to its CRD replaces the resource.
    pub async fn watch(&self, target: &RequestTarget, options: &ListOptions) -> Result<WatchStream, ApiError> {
        target.check_segments()?;
        let selector = Selector::parse(target, options)?;
        check_options(options)?;
        let wanted = revision(&options.resource_version).map_err(ApiError::unclassified)?;

        let mut initial = Vec::new();
        let after = if options.send_initial_events.unwrap_or(wanted.is_none()) {
            match self.require_reached(wanted).await {
                Err(error) if error.code() == 504 => return Ok(failed(error)),
                reached => reached?,
            }
            let page = self.page(target, &selector, 0, None, None).await?;
            let listed = revision(&page.resource_version)?.unwrap_or_default();
            initial.extend(page.items.into_iter().map(WatchEvent::Added));
            if options.allow_watch_bookmarks {
                initial.push(bookmark(&target.resource, listed, true));
            }
            listed
        } else if let Some(wanted) = wanted {
            wanted
        } else {
            self.store().revision().await?
        };

        let prefix = target.key(selector.only_name(target).unwrap_or_default());
        let changes = match self.store().watch(&prefix, after).await {
            Ok(changes) => changes,
            Err(error @ storage::Error::Expired { .. }) => return Ok(failed(error.into())),
            Err(error) => return Err(error.into()),
        };
        let timeout = options.timeout.filter(|timeout| !timeout.is_zero()).unwrap_or(DEFAULT_TIMEOUT);
        let now = Instant::now();
        let watcher = ResourceWatcher {
            resource: target.resource.clone(),
            selector,
            changes,
            catalogue: self.catalogue_changes(),
            told: after,
            next_bookmark: options.allow_watch_bookmarks.then(|| now + BOOKMARK_INTERVAL),
            deadline: now + timeout.min(LONGEST_TIMEOUT),
        };
        let following = stream::unfold(Some(watcher), |watcher| async {
            let mut watcher = watcher?;
            Some(match watcher.next().await.transpose()? {
                Ok(event) => (event, Some(watcher)),
                Err(error) => (WatchEvent::Error(error), None),
            })
        });
        Ok(stream::iter(initial).chain(following).boxed())
    }
}

struct ResourceWatcher {
    resource: Arc<Resource>,
    selector: Selector,
    changes: Box<dyn storage::Watch>,
    catalogue: tokio::sync::watch::Receiver<Arc<Catalogue>>,
    /// The newest revision that the client knows of.
    told: Revision,
    next_bookmark: Option<Instant>,
    deadline: Instant,
}

impl ResourceWatcher {
    async fn next(&mut self) -> Result<Option<WatchEvent>, ApiError> {
        loop {
            // Looked at first, since a busy collection always has a change ready.
            let now = Instant::now();
            if now >= self.deadline {
                return Ok(None);
            }
            if self.next_bookmark.is_some_and(|due| now >= due) {
                self.next_bookmark = Some(now + BOOKMARK_INTERVAL);
                if self.changes.progress() > self.told {
                    self.told = self.changes.progress();
                    return Ok(Some(bookmark(&self.resource, self.told, false)));
                }
            }
            let resource = &self.resource;
            let retired = |catalogue: &Arc<Catalogue>| {
                let served = catalogue.find(&resource.group, &resource.version, &resource.plural);
                served.is_none_or(|served| !Arc::ptr_eq(served, resource))
            };
            let change = tokio::select! {
                biased;
                change = self.changes.next() => change,
                _ = self.catalogue.wait_for(retired) => None,
                () = sleep_until(self.next_bookmark.map_or(self.deadline, |due| due.min(self.deadline))) => continue,
            };
            let Some(change) = change.transpose()? else { return Ok(None) };
            if let Some(event) = self.event(&change).await? {
                self.told = change.entry().revision();
                return Ok(Some(event));
            }
        }
    }

    async fn event(&mut self, change: &Change) -> Result<Option<WatchEvent>, ApiError> {
        let (resource, selector) = (&*self.resource, &self.selector);
        let shown = async |entry: &Entry| Served::read(resource, entry).await.map(|object| object.shown(resource));
        let selected = |object: Served| selector.matches(&object).then_some(object);
        Ok(match change {
            Change::Created(entry) => selected(shown(entry).await?).map(WatchEvent::Added),
            Change::Deleted { last, .. } => selected(shown(last).await?).map(WatchEvent::Deleted),
            Change::Updated { old, new } => {
                match (selector.is_empty() || selector.matches(&shown(old).await?), selected(shown(new).await?)) {
                    (true, Some(object)) => Some(WatchEvent::Modified(object)),
                    (false, Some(object)) => Some(WatchEvent::Added(object)),
                    (true, None) => Some(WatchEvent::Deleted(shown(&old.at(new.revision())).await?)),
                    (false, None) => None,
                }
            }
        })
    }
}

/// Kubernetes reports a revision that it cannot serve as the only event of a watch that has opened.
fn failed(error: ApiError) -> WatchStream {
    stream::iter([WatchEvent::Error(error)]).boxed()
}

fn bookmark(resource: &Resource, revision: Revision, ends_initial_events: bool) -> WatchEvent {
    let mut metadata = json!({"resourceVersion": revision.to_string()});
    if ends_initial_events {
        metadata["annotations"] = json!({"k8s.io/initial-events-end": "true"});
    }
    let object = json!({"apiVersion": resource.api_version, "kind": resource.kind, "metadata": metadata});
    WatchEvent::Bookmark(object.into())
}

fn check_options(options: &ListOptions) -> Result<(), ApiError> {
    let matching = options.resource_version_match.as_str();
    let (streaming, given) = (options.send_initial_events.is_some(), !matching.is_empty());
    // A watch from no particular revision is a streaming list by default.
    let implied = matches!(options.resource_version.as_str(), "" | "0");
    let forbidden = [
        (streaming && matching != NOT_OLDER_THAN, "must be NotOlderThan when sendInitialEvents is provided"),
        (given && !streaming, "is forbidden for watch unless sendInitialEvents is provided"),
        ((given || implied) && !options.continue_token.is_empty(), "is forbidden when continue is provided"),
    ];
    let broken = forbidden.iter().filter(|(broken, _)| *broken);
    let mut errors: Vec<_> = broken.map(|(_, rule)| FieldError::forbidden(MATCH, format!("{MATCH} {rule}"))).collect();
    if given && matching != NOT_OLDER_THAN {
        errors.push(FieldError::not_supported(MATCH, matching, &[NOT_OLDER_THAN]));
    }
    if errors.is_empty() { Ok(()) } else { Err(ApiError::invalid_options("ListOptions", errors)) }
}
