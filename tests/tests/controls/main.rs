//! The controls of the fake cluster.

mod access;
mod clock;
mod exploration;
mod faults;
mod garbage;
mod log;
mod loops;
mod ready;
mod requests;
mod settle;
mod setup;
mod support;
mod watch_faults;
mod workloads;

/// The public types can be printed and shared between threads.
const _: () = {
    use strategy_core::{fake, kube};

    const fn shared<T: std::fmt::Debug + Send + Sync>() {}
    const fn error<T: std::error::Error + Send + Sync + 'static>() {}
    shared::<(fake::FakeCluster, fake::FakeClusterBuilder, fake::Fault, fake::InjectedFault, fake::WriteLog)>();
    shared::<(strategy_core::Context, strategy_core::StatusOf<()>, kube::Webhook<*const ()>)>();
    shared::<(fake::RequestLog, fake::LoggedRequest)>();
    shared::<(fake::PodBehavior, fake::AppliedBehavior)>();
    shared::<(fake::Exploration, fake::Report, fake::Finding, fake::Problem)>();
    error::<fake::BuildError>();
    error::<fake::Unsettled>();
    error::<kube::CrdError>();
    error::<strategy_core::Error>();
    error::<strategy_core::FieldError>();
    error::<strategy_core::GateError>();
};
