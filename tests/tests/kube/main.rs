//! What a strategy does on a real cluster: predicates, CEL rules, the webhook and the example operator. And manifests.

mod cluster;
mod events;
mod manifest;
mod operator;
mod rules;
mod status;
mod webhook;
