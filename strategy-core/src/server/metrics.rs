//! Counts requests, under the names that kube-apiserver's dashboards use.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use super::route::{RequestVerb, ResourceRoute};
use crate::registry::Catalogue;
use crate::storage::lock;

const BUCKET_SECONDS: [f64; 14] =
    [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 5.0, 15.0, 60.0];

/// Series by their labels. A label holds only a name that is served, so clients cannot make the map grow.
#[derive(Default)]
pub(super) struct Metrics(Mutex<BTreeMap<String, Series>>);

#[derive(Default)]
struct Series {
    by_code: BTreeMap<u16, u64>,
    /// Cumulative.
    buckets: [u64; BUCKET_SECONDS.len()],
    seconds: f64,
}

impl Metrics {
    pub fn record(&self, catalogue: &Catalogue, route: Option<&ResourceRoute>, code: u16, elapsed: Duration) {
        let served =
            route.and_then(|route| Some((route, catalogue.find(&route.group, &route.version, &route.plural)?)));
        let [verb, group, version, resource, subresource] = served.map_or([""; 5], |(route, resource)| {
            let subresource = resource.subresource(&route.subresource).map_or("", |known| known.name());
            [verb_label(route.verb), &resource.group, &resource.version, &resource.plural, subresource]
        });
        let labels = format!(
            "group={group:?},resource={resource:?},subresource={subresource:?},verb={verb:?},version={version:?}"
        );
        let mut all = lock(&self.0);
        let series = all.entry(labels).or_default();
        *series.by_code.entry(code).or_default() += 1;
        series.seconds += elapsed.as_secs_f64();
        for (count, bound) in series.buckets.iter_mut().zip(BUCKET_SECONDS) {
            *count += u64::from(elapsed.as_secs_f64() <= bound);
        }
    }

    /// Prometheus' text format.
    pub fn render(&self, requests: usize, watches: usize) -> String {
        const TOTAL: &str = "apiserver_request_total";
        const DURATION: &str = "apiserver_request_duration_seconds";
        let heading = |name: &str, kind: &str, help: &str| format!("# HELP {name} {help}\n# TYPE {name} {kind}\n");
        let gauge = |name, help, value| format!("{}{name} {value}\n", heading(name, "gauge", help));
        let mut totals = heading(TOTAL, "counter", "Requests that were answered.");
        let mut durations = heading(DURATION, "histogram", "Time until an answer began.");
        for (labels, series) in lock(&self.0).iter() {
            for (code, count) in &series.by_code {
                totals += &format!("{TOTAL}{{code=\"{code}\",{labels}}} {count}\n");
            }
            for (count, bound) in series.buckets.iter().zip(BUCKET_SECONDS) {
                durations += &format!("{DURATION}_bucket{{{labels},le=\"{bound}\"}} {count}\n");
            }
            let count: u64 = series.by_code.values().sum();
            durations += &format!("{DURATION}_bucket{{{labels},le=\"+Inf\"}} {count}\n");
            durations +=
                &format!("{DURATION}_sum{{{labels}}} {}\n{DURATION}_count{{{labels}}} {count}\n", series.seconds);
        }
        let requests =
            gauge("apiserver_current_inflight_requests", "Requests in flight, other than watches.", requests);
        [totals, durations, requests, gauge("apiserver_longrunning_requests", "Open watches.", watches)].concat()
    }
}

fn verb_label(verb: RequestVerb) -> &'static str {
    match verb {
        RequestVerb::Get => "GET",
        RequestVerb::List => "LIST",
        RequestVerb::Watch => "WATCH",
        RequestVerb::Create => "POST",
        RequestVerb::Update => "PUT",
        RequestVerb::Patch => "PATCH",
        RequestVerb::Delete | RequestVerb::DeleteCollection => "DELETE",
        RequestVerb::Other => "OTHER",
    }
}
