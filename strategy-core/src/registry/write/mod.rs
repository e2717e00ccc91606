//! The one write path. `change` turns a request into a proposed object, `steps` takes that through admission and the
//! kind's rules, and `commit` stores the result or starts again.

pub(super) mod change;
mod commit;
mod delete;
#[cfg(feature = "fake")]
mod load;
#[cfg(feature = "fake")]
mod review;
pub(super) mod scale;
mod steps;

use jiff::Timestamp;
use serde_json::Value;

use self::change::Proposal;
use self::commit::Done;
use super::admission::Options;
use super::{
    ApiError, Caller, FieldValidation, Format, ObservedWrite, ParsedBody, PatchType, Registry, RequestTarget, Resource,
    Served, Subresource, WriteOptions, WriteOutcome, WriteResponse, WriteVerb,
};
use crate::limits::FIELD_MANAGER_BYTES;
use crate::storage::Entry;
use crate::{Context, Error, FieldError, FieldErrorKind};

impl Registry {
    pub async fn create(
        &self,
        target: &RequestTarget,
        body: ParsedBody,
        options: &WriteOptions,
    ) -> Result<WriteResponse, ApiError> {
        let mut write = PendingWrite::with_options(self, target, WriteVerb::Create, options);
        let result = async {
            write.check(options, "CreateOptions")?;
            write.create(body).await
        };
        let result = result.await;
        write.finish(result).await
    }

    /// Admission of a POST to a subresource, which stores nothing by itself. Returns the warnings.
    #[cfg(feature = "builtin")]
    pub(super) async fn admit_action(
        &self,
        target: &RequestTarget,
        body: &mut Value,
        options: &WriteOptions,
    ) -> Result<Vec<String>, ApiError> {
        let mut write = PendingWrite::with_options(self, target, WriteVerb::Create, options);
        let verdict = async {
            write.mutate(body, None, None).await?;
            write.validate(body, None, None).await
        };
        verdict.await.map_err(|error| ApiError { warnings: write.warnings.clone(), ..error })?;
        Ok(write.warnings)
    }

    /// Stores what an admitted action makes of an object. No rule of the kind runs, and no manager gains a field.
    #[cfg(feature = "builtin")]
    pub(super) async fn edit(
        &self,
        target: &RequestTarget,
        options: &WriteOptions,
        edit: change::ServerEdit<'_>,
    ) -> Result<(), ApiError> {
        let mut write = PendingWrite::with_options(self, target, WriteVerb::Update, options);
        let result = write.commit(Proposal::Edit(edit)).await;
        write.report(&result);
        result.map(drop)
    }

    /// What an update will probably replace.
    pub fn guess(&self, target: &RequestTarget) -> Option<Entry> {
        self.store().guess(&target.key(&target.name))
    }

    pub async fn update(
        &self,
        target: &RequestTarget,
        body: ParsedBody,
        options: &WriteOptions,
    ) -> Result<WriteResponse, ApiError> {
        let mut write = PendingWrite::with_options(self, target, WriteVerb::Update, options);
        let result = async {
            write.check(options, "UpdateOptions")?;
            let change = write.replacement(body)?;
            write.commit(change).await
        };
        let result = result.await;
        write.finish(result).await
    }

    pub async fn patch(
        &self,
        target: &RequestTarget,
        patch: PatchType,
        body: ParsedBody,
        options: &WriteOptions,
    ) -> Result<WriteResponse, ApiError> {
        let verb = if patch == PatchType::Apply { WriteVerb::Apply } else { WriteVerb::Patch };
        let mut write = PendingWrite::with_options(self, target, verb, options);
        let result = async {
            write.check(options, "PatchOptions")?;
            write.commit(Proposal::Patch { patch, body, force: options.force == Some(true) }).await
        };
        let result = result.await;
        write.finish(result).await
    }
}

/// What a client sends and is answered with: the object itself, or its `Scale`.
#[derive(Clone, Copy)]
struct WriteView<'a> {
    api_version: &'a str,
    kind: &'a str,
    format: &'a dyn Format,
    states_type: bool,
    is_scale: bool,
}

impl<'a> WriteView<'a> {
    fn of(RequestTarget { resource, subresource, .. }: &'a RequestTarget) -> Self {
        if *subresource == Some(Subresource::Scale) {
            let (api_version, kind) = (scale::API_VERSION, scale::KIND);
            return Self { api_version, kind, format: &scale::Scale, states_type: false, is_scale: true };
        }
        let Resource { api_version, kind, rules, quirks, .. } = &**resource;
        Self { api_version, kind, format: &**rules, states_type: quirks.states_type, is_scale: false }
    }
}

/// One request on its way.
struct PendingWrite<'a> {
    registry: &'a Registry,
    target: &'a RequestTarget,
    resource: &'a Resource,
    view: WriteView<'a>,
    verb: WriteVerb,
    caller: &'a Caller,
    options: Options<'a>,
    manager: String,
    dry_run: bool,
    field_validation: FieldValidation,
    now: Timestamp,
    /// The target's name, or the one that a create found or generated.
    name: String,
    /// What the latest attempt found in the store.
    old: Option<Served>,
    /// Whether admission has changed the object, and so may have added unknown fields.
    mutated: bool,
    warnings: Vec<String>,
}

impl<'a> PendingWrite<'a> {
    fn new(registry: &'a Registry, target: &'a RequestTarget, verb: WriteVerb, caller: &'a Caller) -> Self {
        Self {
            registry,
            target,
            resource: &target.resource,
            view: WriteView::of(target),
            verb,
            caller,
            options: Options::None,
            manager: manager_of(&caller.user_agent),
            dry_run: false,
            field_validation: FieldValidation::default(),
            now: registry.now(),
            name: target.name.clone(),
            old: None,
            mutated: false,
            warnings: Vec::new(),
        }
    }

    fn with_options(
        registry: &'a Registry,
        target: &'a RequestTarget,
        verb: WriteVerb,
        options: &'a WriteOptions,
    ) -> Self {
        let mut write = Self::new(registry, target, verb, &options.caller);
        if !options.field_manager.is_empty() {
            write.manager.clone_from(&options.field_manager);
        }
        let WriteOptions { dry_run, field_validation, .. } = *options;
        Self { dry_run, field_validation, options: Options::Write(options), ..write }
    }

    fn check(&self, options: &WriteOptions, kind: &str) -> Result<(), ApiError> {
        const PATH: &str = "fieldManager";
        self.target.check_segments()?;
        let manager = &options.field_manager;
        let mut errors = Vec::new();
        if self.verb == WriteVerb::Apply && manager.is_empty() {
            errors.push(FieldError::required(PATH, "is required for apply patch"));
        }
        if self.verb == WriteVerb::Patch && options.force.is_some() {
            errors.push(FieldError::forbidden("force", "may not be specified for non-apply patch"));
        }
        if manager.len() > FIELD_MANAGER_BYTES {
            let detail = format!("may not be more than {FIELD_MANAGER_BYTES} bytes");
            errors.push(FieldError::new(FieldErrorKind::TooLong, PATH, detail));
        }
        if let Some((position, c)) = manager.char_indices().find(|(_, c)| !is_printable(*c)) {
            let detail = format!("invalid character U+{:04X} (at position {position})", u32::from(c));
            errors.push(FieldError::invalid(PATH, manager, detail));
        }
        if errors.is_empty() { Ok(()) } else { Err(ApiError::invalid_options(kind, errors)) }
    }

    fn context(&self) -> Context {
        self.registry.context(self.target, self.now)
    }

    fn refused(&self, error: Error) -> ApiError {
        ApiError::refused(self.resource, &self.name, error)
    }

    /// Tells everyone who needs to know how the write ended.
    async fn finish(mut self, result: Result<Done, ApiError>) -> Result<WriteResponse, ApiError> {
        self.report(&result);
        let done = result.map_err(|error| ApiError { warnings: std::mem::take(&mut self.warnings), ..error })?;
        if self.registry.affects_definitions(self.resource, &done.outcome) {
            if self.verb == WriteVerb::Delete && !done.gone {
                self.registry.remove_definition_later(&self.name).await;
            } else {
                let name = if self.resource.is_definition() { &self.name } else { &self.resource.collection };
                Box::pin(self.registry.sync_definitions(name)).await?;
            }
        }
        let object = match self.verb {
            WriteVerb::Delete if done.gone && !self.resource.returns_deleted_object => {
                delete::status(self.resource, &done)
            }
            _ if self.view.is_scale => scale::view(self.resource, &done.object)?.into(),
            // Kubernetes also shows the whole when a deletion is put off, and when an update completes it.
            _ if self.target.subresource.is_some() || (self.verb == WriteVerb::Delete) != done.gone => done.object,
            _ => done.object.shown(self.resource),
        };
        Ok(WriteResponse { object, code: if self.old.is_none() { 201 } else { 200 }, warnings: self.warnings })
    }

    fn report(&self, result: &Result<Done, ApiError>) {
        let Some(observer) = &self.registry.0.observer else { return };
        observer.observe(ObservedWrite {
            verb: self.verb,
            target: RequestTarget { name: self.name.clone(), ..self.target.clone() },
            manager: self.manager.clone(),
            user_agent: self.caller.user_agent.clone(),
            outcome: result
                .as_ref()
                .map_or_else(|error| WriteOutcome::Refused(error.clone()), |done| done.outcome.clone()),
            old: self.old.clone(),
            new: result.as_ref().ok().map(|done| done.object.clone()),
            context: self.context(),
        });
    }
}

impl Registry {
    /// Writes the status of a CRD as its controllers do, which must not set them off again.
    pub(super) async fn update_definition(&self, target: &RequestTarget, object: Value) -> Result<(), ApiError> {
        let caller = Caller::server();
        let mut write = PendingWrite::new(self, target, WriteVerb::Update, &caller);
        let change = write.replacement(object.into())?;
        let result = write.commit(change).await;
        write.report(&result);
        result.map(drop)
    }
}

/// The manager of a write that names none: the `User-Agent` up to its first slash.
pub(crate) fn manager_of(user_agent: &str) -> String {
    let mut manager: String = user_agent.chars().take_while(|c| *c != '/').filter(|c| is_printable(*c)).collect();
    manager.truncate(manager.floor_char_boundary(FIELD_MANAGER_BYTES));
    if manager.is_empty() { "unknown".into() } else { manager }
}

fn is_printable(c: char) -> bool {
    c == ' ' || !(c.is_control() || c.is_whitespace())
}
