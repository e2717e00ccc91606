//! A request, as faults choose it and the log tells it.

use std::fmt;
use std::sync::Arc;

use http::HeaderName;
use http::header::{CONTENT_TYPE, USER_AGENT};
use http::request::Parts;

use super::Verb;
use super::connection::Connection;
use super::display::describe;
use crate::registry::{Catalogue, RequestTarget, manager_of};
use crate::server::route::{self, Query, ResourceRoute};

#[derive(Clone)]
pub(super) struct Asked {
    pub verb: Verb,
    /// `None` for a path that names nothing that is served, such as one of discovery.
    pub target: Option<RequestTarget>,
    /// As it was asked for, served or not. Empty for the object itself.
    pub subresource: String,
    pub sender: Sender,
    /// The `User-Agent` up to its first slash.
    pub client: String,
    pub manager: String,
    /// Empty if there is a target.
    pub path: String,
}

#[derive(Clone)]
pub(super) enum Sender {
    /// A client that was given no name, or another process.
    Unnamed,
    Named(Arc<Connection>),
    /// One of the cluster's own controllers.
    Own,
}

impl Asked {
    /// The name of an object that is to be created is left out, since it is in the body.
    pub fn read(sender: Sender, head: &Parts, route: Option<&ResourceRoute>, catalogue: &Catalogue) -> Self {
        let header = |name: HeaderName| String::from_utf8_lossy(head.headers.get(name).map_or(&[], |it| it.as_bytes()));
        let query = Query::of(&head.uri);
        let verb = match route.map(|route| route.verb) {
            Some(route::RequestVerb::List) => Verb::List,
            Some(route::RequestVerb::Watch) => Verb::Watch,
            Some(route::RequestVerb::Create) => Verb::Create,
            Some(route::RequestVerb::Update) => Verb::Update,
            Some(route::RequestVerb::Patch) if header(CONTENT_TYPE).starts_with("application/apply-patch") => {
                Verb::Apply
            }
            Some(route::RequestVerb::Patch) => Verb::Patch,
            Some(route::RequestVerb::Delete | route::RequestVerb::DeleteCollection) => Verb::Delete,
            Some(route::RequestVerb::Get | route::RequestVerb::Other) | None => Verb::Get,
        };
        let target = route.and_then(|route| {
            let resource = catalogue.find(&route.group, &route.version, &route.plural)?;
            let name = if route.name.is_empty() { selected_name(&query) } else { &route.name };
            let subresource = resource.subresource(&route.subresource);
            Some(RequestTarget { subresource, ..RequestTarget::object(resource, &route.namespace, name) })
        });
        let subresource = route.map(|route| route.subresource.clone()).unwrap_or_default();
        let client = manager_of(&header(USER_AGENT));
        let manager = query.get("fieldManager").filter(|name| !name.is_empty()).unwrap_or(&client).to_owned();
        let path = if target.is_some() { String::new() } else { head.uri.path().to_owned() };
        Self { verb, target, subresource, sender, client, manager, path }
    }

    pub fn own(client: &str, verb: Verb, target: &RequestTarget) -> Self {
        let subresource = target.subresource.map_or("", |part| part.name()).to_owned();
        let (client, manager, target) = (client.to_owned(), client.to_owned(), Some(target.clone()));
        Self { verb, target, subresource, sender: Sender::Own, client, manager, path: String::new() }
    }

    /// Tells two replicas apart, such as `operator/a` and `operator/b`.
    pub fn full_client(&self) -> &str {
        match &self.sender {
            Sender::Named(connection) => &connection.name,
            Sender::Unnamed | Sender::Own => &self.client,
        }
    }

    pub fn is_from(&self, client: &str) -> bool {
        match &self.sender {
            Sender::Named(connection) if client.contains('/') => connection.name == client,
            _ => self.client == manager_of(client),
        }
    }

    pub fn is_cut_off(&self) -> bool {
        matches!(&self.sender, Sender::Named(connection) if connection.is_cut_off())
    }

    /// `Deployment shop/web (status)`, or the path.
    pub fn subject(&self) -> String {
        match &self.target {
            Some(target) if target.subresource.is_none() && !self.subresource.is_empty() => {
                format!("{} ({})", describe(target), self.subresource)
            }
            Some(target) => describe(target),
            None => self.path.clone(),
        }
    }
}

fn selected_name<'a>(query: &'a Query<'_>) -> &'a str {
    let terms = query.get("fieldSelector").unwrap_or_default();
    let name = terms.split(',').find_map(|term| term.strip_prefix("metadata.name="));
    name.unwrap_or_default().trim_start_matches('=')
}

impl fmt::Display for Asked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} from client {:?}", self.verb, self.subject(), self.full_client())
    }
}
