//! What a strategy knows about the request.

use jiff::Timestamp;
use uuid::Uuid;

use super::{Gate, GateError};

/// The circumstances of one write: its namespace, the feature gates, and its time.
///
/// The default names no namespace, leaves each gate at its default, and uses the system's clock and randomness.
#[derive(Clone, Debug, Default)]
pub struct Context {
    namespace: Option<String>,
    gates: Vec<(&'static str, bool)>,
    time: Option<Timestamp>,
    seed: Option<u64>,
    #[cfg(feature = "builtin")]
    is_update: bool,
    #[cfg(feature = "builtin")]
    sent: Option<std::sync::Arc<serde_json::Value>>,
}

impl Context {
    /// Sets the namespace of the request, which the object must not contradict. Without one, the object's own stands.
    #[must_use]
    pub fn with_namespace(mut self, namespace: impl Into<String>) -> Self {
        self.namespace = Some(namespace.into()).filter(|namespace| !namespace.is_empty());
        self
    }

    /// Switches one gate.
    #[must_use]
    pub fn with_gate(mut self, gate: Gate, enabled: bool) -> Self {
        self.gates.retain(|(name, _)| *name != gate.name());
        self.gates.push((gate.name(), enabled));
        self
    }

    /// Switches gates as `--feature-gates` does. A strategy lists its gates in [`GATES`](crate::Strategy::GATES).
    ///
    /// ```
    /// use strategy_core::{Context, Gate};
    ///
    /// const KNOWN: &[Gate] = &[Gate::off("A"), Gate::on("B")];
    ///
    /// let cx = Context::default().with_gates("A=true,B=false", KNOWN)?;
    /// assert!(cx.is_enabled(KNOWN[0]) && !cx.is_enabled(KNOWN[1]));
    /// # Ok::<(), strategy_core::GateError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a setting is malformed, or names a gate that is not in `known`.
    pub fn with_gates(self, settings: &str, known: &[Gate]) -> Result<Self, GateError> {
        settings.split(',').map(str::trim).filter(|setting| !setting.is_empty()).try_fold(self, |cx, setting| {
            let (gate, enabled) = Gate::parse_setting(setting, known)?;
            Ok(cx.with_gate(gate, enabled))
        })
    }

    /// Fixes the time of the write.
    #[must_use]
    pub fn with_time(mut self, time: Timestamp) -> Self {
        self.time = Some(time);
        self
    }

    /// Makes the uid and the generated name of a created object follow from `seed`. Give each create its own.
    #[must_use]
    pub fn with_seed(mut self, seed: u64) -> Self {
        self.seed = Some(seed);
        self
    }

    /// The namespace of the request.
    #[must_use]
    pub fn namespace(&self) -> Option<&str> {
        self.namespace.as_deref()
    }

    /// Whether a gate is on for this write.
    #[must_use]
    pub fn is_enabled(&self, gate: Gate) -> bool {
        self.gates.iter().find(|(name, _)| *name == gate.name()).map_or(gate.is_on_by_default(), |(_, on)| *on)
    }

    /// The time of the write, in whole seconds as Kubernetes stores it.
    #[must_use]
    pub fn now(&self) -> Timestamp {
        let time = self.time.unwrap_or_else(Timestamp::now);
        Timestamp::from_second(time.as_second()).unwrap_or(time)
    }

    pub(crate) fn new_uid(&self) -> String {
        let seeded = |seed| uuid::Builder::from_random_bytes(fastrand::Rng::with_seed(seed).u128(..).to_le_bytes());
        self.seed.map_or_else(Uuid::new_v4, |seed| seeded(seed).into_uuid()).to_string()
    }

    pub(crate) fn rng(&self) -> fastrand::Rng {
        self.seed.map_or_else(fastrand::Rng::new, fastrand::Rng::with_seed)
    }
}

/// What the checks of Kubernetes' own kinds cannot read off the object.
#[cfg(feature = "builtin")]
impl Context {
    pub(crate) fn for_update(&self) -> Self {
        Self { is_update: true, ..self.clone() }
    }

    /// Kubernetes makes some checks only on create.
    pub(crate) fn is_update(&self) -> bool {
        self.is_update
    }

    /// Lends `object` to the context that `step` gets.
    #[cfg(feature = "server")]
    pub(crate) fn lending<T>(
        &self,
        object: &mut serde_json::Value,
        is_update: bool,
        step: &mut dyn FnMut(&Self) -> T,
    ) -> T {
        let sent = std::sync::Arc::new(object.take());
        let outcome = step(&Self { sent: Some(sent.clone()), is_update, ..self.clone() });
        *object = std::sync::Arc::unwrap_or_clone(sent);
        outcome
    }

    /// The JSON that a server read the object from. k8s-openapi's types do not keep that a required field was absent.
    pub(crate) fn sent(&self) -> Option<&serde_json::Value> {
        self.sent.as_deref()
    }
}
