//! Get and list.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};

use super::selector::Selector;
use super::write::scale;
use super::{ApiError, ListOptions, ListPage, Registry, RequestTarget, Served, Subresource};
use crate::FieldError;
use crate::storage::{self, Range, Revision};

pub(super) const NOT_OLDER_THAN: &str = "NotOlderThan";
const EXACT: &str = "Exact";
pub(super) const MATCH: &str = "resourceVersionMatch";

/// Entries read at a time to fill a page that a selector thins out.
const FILTERED_BATCH: usize = 500;

impl Registry {
    /// The object as it is now, which is at least as new as `resource_version` if one is given.
    pub async fn get(&self, target: &RequestTarget, resource_version: &str) -> Result<Served, ApiError> {
        target.check_segments()?;
        self.require_reached(revision(resource_version)?).await?;
        let entry = self.store().get(&target.key(&target.name)).await?;
        let entry = entry.ok_or_else(|| ApiError::not_found(&target.resource, &target.name))?;
        let object = Served::read(&target.resource, &entry).await?;
        match target.subresource {
            None => Ok(object.shown(&target.resource)),
            Some(Subresource::Scale) => scale::read(&target.resource, &object),
            Some(_) => Ok(object),
        }
    }

    pub async fn list(&self, target: &RequestTarget, options: &ListOptions) -> Result<ListPage, ApiError> {
        target.check_segments()?;
        let selector = Selector::parse(target, options)?;
        check_options(options)?;
        let wanted = revision(&options.resource_version)?;
        if options.continue_token.is_empty() {
            let exact = match options.resource_version_match.as_str() {
                "" => options.limit > 0,
                given => given == EXACT,
            };
            self.require_reached(wanted).await?;
            return self.page(target, &selector, options.limit, wanted.filter(|_| exact), None).await;
        }

        let token = Continue::decode(&options.continue_token)?;
        if wanted.is_some() {
            return Err(ApiError::bad_request("specifying resource version is not allowed when using continue"));
        }
        let page = self.page(target, &selector, options.limit, token.revision, Some(&token.after)).await;
        page.map_err(|error| if error.code() == 410 { token.expired() } else { error })
    }

    /// The matches whose key, less the target's prefix, sorts after `after`.
    pub(super) async fn page(
        &self,
        target: &RequestTarget,
        selector: &Selector,
        limit: usize,
        mut snapshot: Option<Revision>,
        after: Option<&str>,
    ) -> Result<ListPage, ApiError> {
        let only_name = selector.only_name(target);
        let limit = if only_name.is_some() { 0 } else { limit };
        let prefix = target.key(only_name.unwrap_or_default());
        let mut last_key = after.map(|after| target.key(after));
        let mut page = ListPage::default();
        loop {
            let mut range = Range::prefix(&prefix);
            (range.after, range.revision) = (last_key.as_deref(), snapshot);
            range.limit = if limit == 0 || selector.is_empty() { limit } else { limit.max(FILTERED_BATCH) };
            let batch = self.store().list(range).await?;
            snapshot = Some(batch.revision);
            page.resource_version = batch.revision.to_string();
            let count = batch.entries.len();
            let batch_end = batch.entries.last().map(|last| last.key().to_owned());
            for (index, entry) in batch.entries.into_iter().enumerate() {
                let object = Served::read(&target.resource, &entry).await?;
                if !selector.matches(&object) {
                    continue;
                }
                page.items.push(object.shown(&target.resource).shed());
                if page.items.len() == limit {
                    let remaining = count - index - 1 + batch.remaining;
                    if remaining > 0 {
                        let after = entry.key().strip_prefix(&prefix).unwrap_or_default().to_owned();
                        page.continue_token = Some(Continue { revision: snapshot, after }.encode());
                        page.remaining_item_count = selector.is_empty().then_some(remaining as u64);
                    }
                    return Ok(page);
                }
            }
            match batch_end {
                Some(key) if batch.remaining > 0 => last_key = Some(key),
                _ => return Ok(page),
            }
        }
    }

    pub(super) async fn require_reached(&self, wanted: Option<Revision>) -> Result<(), ApiError> {
        let Some(requested) = wanted else { return Ok(()) };
        let current = self.store().revision().await?;
        if requested > current { Err(storage::Error::NotReached { requested, current }.into()) } else { Ok(()) }
    }
}

/// `None` for the two spellings of "any": nothing and zero.
pub(super) fn revision(resource_version: &str) -> Result<Option<Revision>, ApiError> {
    if resource_version.is_empty() {
        return Ok(None);
    }
    let number = resource_version.parse::<Revision>().ok().filter(|_| !resource_version.starts_with('+'));
    let malformed = || ApiError::bad_request(format_args!("invalid resource version: {resource_version:?}"));
    Ok(Some(number.ok_or_else(malformed)?).filter(|number| *number != 0))
}

fn check_options(options: &ListOptions) -> Result<(), ApiError> {
    let mut errors = Vec::new();
    let matching = options.resource_version_match.as_str();
    if !matching.is_empty() {
        let forbidden = [
            (options.resource_version.is_empty(), "is forbidden unless resourceVersion is provided"),
            (!options.continue_token.is_empty(), "is forbidden when continue is provided"),
            (matching == EXACT && options.resource_version == "0", "Exact is forbidden for resourceVersion \"0\""),
        ];
        let broken = forbidden.iter().filter(|(broken, _)| *broken);
        errors.extend(broken.map(|(_, rule)| FieldError::forbidden(MATCH, format!("{MATCH} {rule}"))));
        if ![EXACT, NOT_OLDER_THAN].contains(&matching) {
            errors.push(FieldError::not_supported(MATCH, matching, &[EXACT, NOT_OLDER_THAN]));
        }
    }
    if options.send_initial_events.is_some() {
        errors.push(FieldError::forbidden("sendInitialEvents", "sendInitialEvents is forbidden for list"));
    }
    if errors.is_empty() { Ok(()) } else { Err(ApiError::invalid_options("ListOptions", errors)) }
}

/// Where the next page starts. `after` is appended to the request's own prefix, so no token leads outside it.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Continue {
    /// `None` reads the newest snapshot.
    revision: Option<Revision>,
    after: String,
}

impl Continue {
    fn encode(&self) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(serde_json::to_vec(self).unwrap_or_default())
    }

    fn decode(token: &str) -> Result<Self, ApiError> {
        let json = BASE64_URL_SAFE_NO_PAD.decode(token).ok();
        let token = json.and_then(|json| serde_json::from_slice::<Self>(&json).ok());
        token
            .filter(|token| token.revision != Some(0) && !token.after.is_empty())
            .ok_or_else(|| ApiError::bad_request("invalid continue token: it is not one that this server gave"))
    }

    fn expired(self) -> ApiError {
        let mut error = ApiError::expired(
            "the continue token is too old: list again from the start, or use the token in this answer \
             to read the rest from a newer snapshot",
        );
        error.status.metadata.get_or_insert_default().continue_ = Some(Self { revision: None, ..self }.encode());
        error
    }
}
