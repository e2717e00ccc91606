//! Answers `GET pods/NAME/log` with what the test has given.

use http::{StatusCode, Uri};

use super::container::Container;
use crate::fake::FakeCluster;
use crate::fake::workloads::agenda::Task;
use crate::fake::workloads::pass::{Pass, Synced};
use crate::fake::workloads::{KUBELET, Kind};
use crate::json::text;
use crate::registry::ApiError;
use crate::server::response::{self, Response};
use crate::server::route::{Query, RequestVerb, ResourceRoute};

/// `None` for any other request, and in a cluster without workloads.
pub(in crate::fake) fn answer(cluster: &FakeCluster, route: &ResourceRoute, uri: &Uri) -> Option<Synced<Response>> {
    let workloads = cluster.controls.workloads.as_ref()?;
    let path = [&route.group, &route.version, &route.plural, &route.subresource];
    (route.verb == RequestVerb::Get && path == ["", "v1", "pods", "log"]).then(|| {
        let task = Task::new(Kind::Pod, &route.namespace, &route.name);
        let log = read(&Pass::new(workloads, cluster.own_client(KUBELET), &task), route, &Query::of(uri))?;
        Ok(response::text(StatusCode::OK, log))
    })
}

fn read(pass: &Pass<'_>, ResourceRoute { namespace, name, .. }: &ResourceRoute, query: &Query<'_>) -> Synced<Vec<u8>> {
    let Some(pod) = pass.peek(Kind::Pod, namespace, name) else {
        return Err(ApiError::not_found(&*Kind::Pod.resource(pass.client.registry())?, name));
    };
    let containers = Container::all(pass, &pod);
    let container = choose(&containers, name, &query.text("container")).map_err(ApiError::bad_request)?;
    let subject = format!("container {:?} in pod {name:?}", container.name());
    if pod["spec"]["nodeName"].is_null() {
        return Ok(Vec::new());
    } else if query.flag("previous") == Some(true) && container.status["lastState"]["terminated"].is_null() {
        return Err(ApiError::bad_request(format_args!("previous terminated {subject} not found")));
    } else if !container.has_run() {
        let reason = match text(&container.status["state"]["waiting"]["reason"]) {
            "ErrImagePull" => "image can't be pulled",
            "ImagePullBackOff" => "trying and failing to pull image",
            "" => "ContainerCreating",
            other => other,
        };
        return Err(ApiError::bad_request(format_args!("{subject} is waiting to start: {reason}")));
    }

    let limit = |parameter: &str| match query.get(parameter).map(str::parse) {
        Some(Err(error)) => Err(ApiError::bad_request(format_args!("{parameter}: {error}"))),
        Some(Ok(limit)) => Ok(limit),
        None => Ok(usize::MAX),
    };
    let lines: Vec<_> = container.script.log.split_inclusive('\n').collect();
    let tail = &lines[lines.len().saturating_sub(limit("tailLines")?)..];
    Ok(tail.iter().flat_map(|line| line.bytes()).take(limit("limitBytes")?).collect())
}

fn choose<'a, 'b>(containers: &'a [Container<'b>], pod: &str, wanted: &str) -> Result<&'a Container<'b>, String> {
    if !wanted.is_empty() {
        let named = containers.iter().find(|container| container.name() == wanted);
        return named.ok_or_else(|| format!("container {wanted} is not valid for pod {pod}"));
    }
    if let [only] = Vec::from_iter(containers.iter().filter(|container| !container.is_init))[..] {
        return Ok(only);
    }
    let names: Vec<_> = containers.iter().map(Container::name).collect();
    Err(format!("a container name must be specified for pod {pod}, choose one of: [{}]", names.join(" ")))
}
