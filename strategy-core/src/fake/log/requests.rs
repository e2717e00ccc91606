//! The log of requests: who asked for what, and what they were told.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::fmt::{self, Debug, Display};
use std::sync::{Arc, Mutex};

use k8s_openapi::api::authentication::v1::UserInfo;
use serde::de::DeserializeOwned;

use super::table;
use super::write::{explain, is_secret};
use crate::fake::asked::{Asked, Sender};
use crate::fake::display::{CELL_WIDTH, describe, one_line};
use crate::fake::{FakeCluster, Verb, lock};
use crate::json::text;
use crate::limits::{REQUEST_LOG_REQUESTS, REQUEST_LOG_TEXT_BYTES};
use crate::order::InsertAll;
use crate::registry::{ApiError, ListOptions, RequestTarget};

const HEADINGS: [&str; 6] = ["#", "TIMES", "CLIENT", "VERB", "OBJECT", "ANSWER"];

/// Lists that no watch follows, from which on the table points them out.
const FRUITLESS_LISTS: usize = 3;

impl FakeCluster {
    /// Each request that was answered since the cluster was built, or since [`clear_requests`](Self::clear_requests).
    /// Unlike [`writes`](Self::writes) it has reads too, and names the client.
    ///
    /// ```
    /// use k8s_openapi::api::core::v1::ConfigMap;
    /// use strategy_core::fake::{FakeCluster, Verb};
    ///
    /// # #[tokio::main] async fn main() {
    /// let cluster = FakeCluster::new();
    /// let _ = kube::Api::<ConfigMap>::default_namespaced(cluster.client_as("operator")).get("tea").await;
    ///
    /// let refused = cluster.requests().client("operator").refused();
    /// assert_eq!((refused[0].verb(), refused[0].code()), (Verb::Get, 404), "{refused}");
    /// # }
    /// ```
    #[must_use]
    pub fn requests(&self) -> RequestLog {
        let kept = lock(&self.controls.requests.0);
        let requests: Vec<_> = kept.requests.iter().cloned().collect();
        RequestLog { relisted: relisted(&requests), requests, forgotten: kept.forgotten }
    }

    /// Starts the [log of requests](Self::requests) anew.
    pub fn clear_requests(&self) {
        *lock(&self.controls.requests.0) = KeptRequests::default();
    }

    /// Names each stored object of the kind that the type `K` cannot read, with the field and the cause. One such
    /// object makes each list of the kind fail, and so stops kube's watchers before they start.
    ///
    /// # Errors
    ///
    /// If the kind is not served in the version of `K`, or an object cannot be converted to it.
    pub async fn undecodable<K>(&self) -> Result<Vec<String>, kube::Error>
    where
        K: kube::Resource<DynamicType = ()> + DeserializeOwned,
    {
        let listed = async {
            let resource = self.registry.catalogue().find_kind(&K::api_version(&()), &K::kind(&())).cloned();
            let unserved = || ApiError::with_code(404, format_args!("{} is not served", K::kind(&())));
            let resource = resource.ok_or_else(unserved)?;
            let page = self.registry.list(&RequestTarget::collection(&resource, ""), &ListOptions::default()).await?;
            Ok::<_, ApiError>((resource, page.items))
        };
        let (resource, objects) = listed.await.map_err(|error| kube::Error::Api(error.status))?;
        let faults = objects.iter().filter_map(|object| {
            let error = serde_path_to_error::deserialize::<_, K>(&**object).err()?;
            let metadata = &object["metadata"];
            let target = RequestTarget::object(&resource, text(&metadata["namespace"]), text(&metadata["name"]));
            let cause = if is_secret(&target) { error.path().to_string() } else { error.to_string() };
            Some(format!("{}: {}", describe(&target), one_line(&cause, CELL_WIDTH)))
        });
        Ok(faults.collect())
    }
}

/// The [requests](FakeCluster::requests) of a cluster at one moment, in the order of their answers. It is a slice, and
/// prints as a table in which requests that are alike share a row.
///
/// It holds the newest [`REQUEST_LOG_REQUESTS`]. Of the cluster's own controllers it has only the writes.
#[derive(Clone)]
pub struct RequestLog {
    requests: Vec<LoggedRequest>,
    /// Found before any filter, which may leave out the watches.
    relisted: Vec<(String, String)>,
    forgotten: u64,
}

/// Each client with a kind that it has listed time and again, and not watched.
fn relisted(requests: &[LoggedRequest]) -> Vec<(String, String)> {
    let mut counts = BTreeMap::<_, (usize, bool)>::new();
    for request in requests {
        let Some(kind) = request.kind() else { continue };
        let (lists, watched) = counts.entry((request.client(), kind)).or_default();
        *lists += usize::from(request.verb() == Verb::List && request.code() == 200);
        *watched |= request.verb() == Verb::Watch;
    }
    let fruitless = counts.into_iter().filter(|(_, (lists, watched))| *lists >= FRUITLESS_LISTS && !watched);
    fruitless.map(|((client, kind), _)| (client.to_owned(), kind.to_owned())).collect()
}

impl RequestLog {
    /// The requests of [`client_as(name)`](FakeCluster::client_as), or of a program whose `User-Agent` is `name` up to
    /// its first slash.
    #[must_use]
    pub fn client(&self, name: &str) -> Self {
        self.filter(|request| request.0.asked.is_from(name))
    }

    /// The requests for the kind `K`, in any version.
    #[must_use]
    pub fn of<K: kube::Resource<DynamicType = ()>>(&self) -> Self {
        self.filter(|request| request.group() == Some(&K::group(&())) && request.kind() == Some(&K::kind(&())))
    }

    /// The requests with this verb.
    #[must_use]
    pub fn verb(&self, verb: Verb) -> Self {
        self.filter(|request| verb.covers(request.verb()))
    }

    /// The requests that were answered with a code of 400 or more.
    #[must_use]
    pub fn refused(&self) -> Self {
        self.filter(|request| request.code() >= 400)
    }

    /// The requests that `keep` accepts.
    #[must_use]
    pub fn filter(&self, mut keep: impl FnMut(&LoggedRequest) -> bool) -> Self {
        let requests = self.iter().filter(|request| keep(request)).cloned().collect();
        Self { requests, relisted: self.relisted.clone(), forgotten: self.forgotten }
    }

    /// How many earlier requests, of any kind, the log had no room for.
    #[must_use]
    pub fn forgotten(&self) -> u64 {
        self.forgotten
    }
}

impl std::ops::Deref for RequestLog {
    type Target = [LoggedRequest];

    fn deref(&self) -> &[LoggedRequest] {
        &self.requests
    }
}

impl<'a> IntoIterator for &'a RequestLog {
    type Item = &'a LoggedRequest;
    type IntoIter = std::slice::Iter<'a, LoggedRequest>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl Display for RequestLog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.forgotten > 0 {
            writeln!(f, "({} earlier requests are forgotten)", self.forgotten)?;
        }
        if self.is_empty() {
            return writeln!(f, "(no requests)");
        }
        let mut alike = HashMap::<_, (u64, usize)>::new();
        self.iter().for_each(|request| alike.entry(request.cells()).or_insert((request.0.number, 0)).1 += 1);
        let rows: BTreeMap<_, _> = alike.into_iter().map(|(cells, counted)| (counted, cells)).insert_all();
        let rows = rows.into_iter().map(|((first, times), [client, verb, object, answer])| {
            [first.to_string(), times.to_string(), client, verb, object, answer]
        });
        table::print_table(f, HEADINGS, rows)?;

        let shown = |client: &str, kind: &str| self.iter().any(|it| it.client() == client && it.kind() == Some(kind));
        for (client, kind) in self.relisted.iter().filter(|(client, kind)| shown(client, kind)) {
            writeln!(f, "{client:?} keeps listing {kind} and never watches it. If a watcher does that, it cannot")?;
            writeln!(f, "decode one of the objects: `cluster.undecodable::<{kind}>()` names it.")?;
        }
        Ok(())
    }
}

impl Debug for RequestLog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}

/// One request, and its answer.
#[derive(Clone)]
pub struct LoggedRequest(Arc<Answered>);

struct Answered {
    number: u64,
    asked: Asked,
    user: Option<Arc<UserInfo>>,
    code: u16,
    refusal: Option<String>,
    lost: bool,
}

impl LoggedRequest {
    /// The name given to [`client_as`](FakeCluster::client_as), else the `User-Agent` up to its first slash, else
    /// `unknown`.
    #[must_use]
    pub fn client(&self) -> &str {
        self.0.asked.full_client()
    }

    /// Whom the client acted as, if it has an identity.
    #[must_use]
    pub fn user(&self) -> Option<&UserInfo> {
        self.0.user.as_deref()
    }

    /// What was asked.
    #[must_use]
    pub fn verb(&self) -> Verb {
        self.0.asked.verb
    }

    /// The API group, which is empty for the core group. `None` if the path names no kind that is served.
    #[must_use]
    pub fn group(&self) -> Option<&str> {
        self.target().map(|target| &*target.resource.group)
    }

    /// The kind. `None` if the path names none that is served, as one of discovery does.
    #[must_use]
    pub fn kind(&self) -> Option<&str> {
        self.target().map(|target| &*target.resource.kind)
    }

    /// The namespace, if the request is in one.
    #[must_use]
    pub fn namespace(&self) -> Option<&str> {
        self.target().map(|target| &*target.namespace).filter(|namespace| !namespace.is_empty())
    }

    /// The object's name, also for its creation, and for a list or watch that selects it by name.
    #[must_use]
    pub fn name(&self) -> Option<&str> {
        self.target().map(|target| &*target.name).filter(|name| !name.is_empty())
    }

    /// The subresource, such as `status`.
    #[must_use]
    pub fn subresource(&self) -> Option<&str> {
        Some(&*self.0.asked.subresource).filter(|subresource| !subresource.is_empty())
    }

    /// The status code of the answer, even if a fault then lost it.
    #[must_use]
    pub fn code(&self) -> u16 {
        self.0.code
    }

    /// Why it was refused, as `403 Forbidden: message`. For a write to a Secret the message, which may quote a value,
    /// gives way to the names of the fields.
    #[must_use]
    pub fn refusal(&self) -> Option<&str> {
        self.0.refusal.as_deref()
    }

    fn target(&self) -> Option<&RequestTarget> {
        self.0.asked.target.as_ref()
    }

    fn cells(&self) -> [String; 4] {
        let Answered { asked, code, refusal, lost, .. } = &*self.0;
        let answer = refusal.clone().unwrap_or_else(|| format!("{code}{}", if *lost { " (lost)" } else { "" }));
        [self.client().to_owned(), asked.verb.to_string(), asked.subject(), answer]
    }
}

impl Display for LoggedRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [client, verb, object, answer] = self.cells().map(|cell| one_line(&cell, CELL_WIDTH));
        write!(f, "{verb} {object} by {client}: {answer}")
    }
}

impl Debug for LoggedRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "LoggedRequest({self})")
    }
}

#[derive(Default)]
pub(in crate::fake) struct RequestRecorder(Mutex<KeptRequests>);

#[derive(Default)]
struct KeptRequests {
    requests: VecDeque<LoggedRequest>,
    forgotten: u64,
}

impl RequestRecorder {
    pub fn record(&self, mut asked: Asked, user: Option<Arc<UserInfo>>, answer: Result<u16, &ApiError>, lost: bool) {
        let is_write = asked.verb.is_write();
        if matches!(asked.sender, Sender::Own) && !is_write {
            return;
        }
        let code = answer.unwrap_or_else(ApiError::code);
        let hidden = is_write && asked.target.as_ref().is_some_and(is_secret);
        let mut refusal = answer.err().map(|error| explain(error, hidden));
        let place = asked.target.iter_mut().flat_map(|target| [&mut target.namespace, &mut target.name]);
        let texts = [&mut asked.path, &mut asked.subresource, &mut asked.manager].into_iter().chain(&mut refusal);
        for text in texts.chain(place).filter(|text| text.len() > REQUEST_LOG_TEXT_BYTES) {
            *text = text[..text.floor_char_boundary(REQUEST_LOG_TEXT_BYTES)].to_owned();
        }
        let mut kept = lock(&self.0);
        if kept.requests.len() == REQUEST_LOG_REQUESTS {
            kept.requests.pop_front();
            kept.forgotten += 1;
        }
        let number = kept.forgotten + kept.requests.len() as u64 + 1;
        kept.requests.push_back(LoggedRequest(Arc::new(Answered { number, asked, user, code, refusal, lost })));
    }
}
