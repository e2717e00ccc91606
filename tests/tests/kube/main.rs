//! What a strategy does on a real cluster: predicates, CEL rules, the webhook and the example operator. And manifests.

mod cluster;
mod controller;
mod events;
mod gated_default;
mod hand_written;
mod manifest;
mod operator;
mod outdated;
mod rules;
mod status;
mod tagged_crd;
mod upgrade;
mod versions;
mod webhook;
