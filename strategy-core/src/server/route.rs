//! What a request is about, from its method and URL alone.

use std::borrow::Cow;

use http::{Method, Uri};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum RequestVerb {
    Get,
    List,
    Watch,
    Create,
    Update,
    Patch,
    Delete,
    DeleteCollection,
    /// A method that the API has no use for.
    Other,
}

impl RequestVerb {
    /// The name that RBAC rules use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Get => "get",
            Self::List => "list",
            Self::Watch => "watch",
            Self::Create => "create",
            Self::Update => "update",
            Self::Patch => "patch",
            Self::Delete => "delete",
            Self::DeleteCollection => "deletecollection",
            Self::Other => "",
        }
    }
}

/// A request for objects. Authorisation and the handlers read the same one, so they cannot disagree.
/// A part that the path lacks is empty.
#[derive(Clone, Debug)]
pub(crate) struct ResourceRoute {
    pub verb: RequestVerb,
    pub group: String,
    pub version: String,
    pub plural: String,
    pub namespace: String,
    pub name: String,
    pub subresource: String,
}

impl ResourceRoute {
    /// `None` for discovery, health and every other path that names no resource.
    pub fn parse(method: &Method, uri: &Uri) -> Option<Self> {
        let path = decoded_path(uri);
        let segments: Vec<_> = path.trim_matches('/').split('/').collect();
        let (group, version, rest) = match segments.as_slice() {
            ["api", version, rest @ ..] => ("", *version, rest),
            ["apis", group, version, rest @ ..] if !group.is_empty() => (*group, *version, rest),
            _ => return None,
        };
        let (watch_in_path, rest) = match rest {
            ["watch", rest @ ..] if !rest.is_empty() => (true, rest),
            _ => (false, rest),
        };
        let (namespace, rest) = match rest {
            ["namespaces", _, "status" | "finalize"] => ("", rest),
            ["namespaces", namespace, rest @ ..] if !rest.is_empty() => (*namespace, rest),
            _ => ("", rest),
        };
        let (plural, rest) = rest.split_first()?;
        let (name, subresource) =
            rest.split_first().map_or(("", String::new()), |(name, rest)| (*name, rest.join("/")));
        let verb = match (method, name.is_empty()) {
            (&Method::GET, _) if watch_in_path => RequestVerb::Watch,
            _ if watch_in_path => RequestVerb::Other,
            (&Method::GET, true) if Query::of(uri).flag("watch") == Some(true) => RequestVerb::Watch,
            (&Method::GET, true) => RequestVerb::List,
            (&Method::GET, false) => RequestVerb::Get,
            (&Method::POST, _) => RequestVerb::Create,
            (&Method::PUT, _) => RequestVerb::Update,
            (&Method::PATCH, _) => RequestVerb::Patch,
            (&Method::DELETE, true) => RequestVerb::DeleteCollection,
            (&Method::DELETE, false) => RequestVerb::Delete,
            _ => RequestVerb::Other,
        };
        let [group, version, plural, namespace, name] = [group, version, plural, namespace, name].map(str::to_owned);
        Some(Self { verb, group, version, plural, namespace, name, subresource })
    }

    /// A list or watch of one name is authorised under that name, so that a rule's `resourceNames` can allow it.
    pub fn selected_name<'a>(&self, query: &'a Query<'_>) -> Option<&'a str> {
        let is_collection = matches!(self.verb, RequestVerb::List | RequestVerb::Watch) && self.name.is_empty();
        let selector = query.get("fieldSelector").filter(|selector| is_collection && !selector.contains('\\'))?;
        let name = selector.split(',').find_map(|term| term.strip_prefix("metadata.name="))?;
        Some(name.strip_prefix('=').unwrap_or(name))
    }
}

pub(crate) fn decoded_path(uri: &Uri) -> Cow<'_, str> {
    percent_encoding::percent_decode_str(uri.path()).decode_utf8_lossy()
}

/// The parameters of a URL.
pub(crate) struct Query<'a>(Vec<(Cow<'a, str>, Cow<'a, str>)>);

impl<'a> Query<'a> {
    pub fn of(uri: &'a Uri) -> Self {
        Self(form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).collect())
    }

    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(key, _)| key == name).map(|(_, value)| &**value)
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    /// Empty if it is absent.
    pub fn text(&self, name: &str) -> String {
        self.get(name).unwrap_or_default().to_owned()
    }

    /// As in Kubernetes, every value but `false` and `0` is true.
    pub fn flag(&self, name: &str) -> Option<bool> {
        self.get(name).map(|value| value != "0" && !value.eq_ignore_ascii_case("false"))
    }
}
