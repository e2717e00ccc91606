//! Events, which the newer API checks more strictly.

use k8s_openapi::api::core::v1::{self as core, ObjectReference};
use k8s_openapi::api::events::v1::Event;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::{At, check, report, text};
use crate::go_types::time;
use crate::strategy::names;
use crate::{Context, FieldError};

/// What both APIs ask of an Event that has an `eventTime`. Errors name the fields as the core API does.
struct Timed<'a> {
    /// The one field that each API names in its own way, and its value.
    controller: (&'a str, &'a str),
    instance: &'a str,
    action: &'a str,
    reason: &'a str,
    message: &'a str,
}

impl Timed<'_> {
    fn check(&self, root: At<'_>, meta: &ObjectMeta, about: Option<&ObjectReference>) {
        let namespace = about.map_or("", |about| text(&about.namespace));
        let fits = !namespace.is_empty() || matches!(text(&meta.namespace), "" | "default" | "kube-system");
        root.field("involvedObject.namespace").ensure(fits, namespace, "does not match event.namespace");
        let (field, controller) = self.controller;
        root.field(field).non_empty(controller);
        root.field(field).form(controller, names::qualified_name);
        for (name, text) in [("reportingInstance", self.instance), ("action", self.action), ("reason", self.reason)] {
            root.field(name).non_empty(text);
            root.field(name).ensure(text.len() <= 128, "", "can have at most 128 characters");
        }
        root.field("message").ensure(self.message.len() <= 1024, "", "can have at most 1024 characters");
    }
}

pub fn core_event(event: &core::Event, _: &Context) -> Vec<FieldError> {
    report(|root| {
        if event.event_time.is_some() {
            let timed = Timed {
                controller: ("reportingComponent", text(&event.reporting_component)),
                instance: text(&event.reporting_instance),
                action: text(&event.action),
                reason: text(&event.reason),
                message: text(&event.message),
            };
            return timed.check(root, &event.metadata, Some(&event.involved_object));
        }
        let (own, about) = (text(&event.metadata.namespace), text(&event.involved_object.namespace));
        let fits = own == about || (about.is_empty() && own == "default");
        root.field("involvedObject.namespace").ensure(fits, about, "does not match event.namespace");
    })
}

pub fn event(event: &Event, cx: &Context) -> Vec<FieldError> {
    check(&event.metadata, cx, |root| {
        if let Some(series) = &event.series {
            root.field("series.lastObservedTime").require(!time::is_zero(series.last_observed_time.0), "");
        }
        // An Event that the core API wrote has no time, and may still be updated here.
        if event.metadata.resource_version.is_none() {
            root.field("eventTime").require(event.event_time.is_some(), "");
            let kind = text(&event.type_);
            root.field("type").ensure(matches!(kind, "Normal" | "Warning"), kind, "must be Normal or Warning");
            let deprecated = [
                ("firstTimestamp", event.deprecated_first_timestamp.is_some()),
                ("lastTimestamp", event.deprecated_last_timestamp.is_some()),
                ("count", event.deprecated_count.is_some_and(|count| count != 0)),
                ("source", event.deprecated_source.as_ref().is_some_and(|source| *source != Default::default())),
            ];
            deprecated.into_iter().for_each(|(name, set)| root.field(name).ensure(!set, "", "needs to be unset"));
        }
        if event.event_time.is_some() {
            let timed = Timed {
                controller: ("reportingController", text(&event.reporting_controller)),
                instance: text(&event.reporting_instance),
                action: text(&event.action),
                reason: text(&event.reason),
                message: text(&event.note),
            };
            timed.check(root, &event.metadata, event.regarding.as_ref());
        }
    })
}

/// Through the newer API only the series changes. These are the fields that an error names as the core API does.
pub fn event_update(new: &Event, old: &Event, _: &Context) -> Vec<FieldError> {
    let unchanged = [
        ("involvedObject", new.regarding == old.regarding),
        ("message", new.note == old.note),
        ("source", new.deprecated_source == old.deprecated_source),
        ("firstTimestamp", new.deprecated_first_timestamp == old.deprecated_first_timestamp),
        ("lastTimestamp", new.deprecated_last_timestamp == old.deprecated_last_timestamp),
        ("count", new.deprecated_count == old.deprecated_count),
    ];
    report(|root| {
        unchanged.into_iter().for_each(|(name, same)| root.field(name).ensure(same, "", "field is immutable"))
    })
}
