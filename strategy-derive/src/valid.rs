//! Checks the tags against the fields and against each other. What is wrong is reported and left out.

use proc_macro2::{Ident, Span};
use quote::ToTokens;

use crate::{
    ast::{Body, Field, Input, Role},
    attr::{Holding, Options, Tags},
    errors::{Errors, suggestion},
    keyword::{Flag, Hook, Keyword, RuleForm},
    path::{Path, Step, name_of},
    rule::Rule,
    serde::{Wire, renamed},
};

/// The fields of `ObjectMeta` that a client can change.
pub const WRITABLE_METADATA: [&str; 4] = ["labels", "annotations", "finalizers", "owner_references"];
const IDENTIFYING_METADATA: [&str; 3] = ["name", "namespace", "generate_name"];
const SYSTEM_METADATA: [&str; 8] = [
    "generation",
    "resource_version",
    "managed_fields",
    "uid",
    "creation_timestamp",
    "deletion_timestamp",
    "deletion_grace_period_seconds",
    "self_link",
];

/// An input whose paths exist as far as the macro can see, and carry the wire names that it knows.
pub struct Declaration<'a> {
    pub input: Input<'a>,
    pub status: Option<Path>,
    /// Each `ignores` that subtracts nothing, unless a part in this type tracks fields of its own.
    pub idle_ignores: Vec<(Path, Option<syn::Type>)>,
}

pub fn check<'a>(mut input: Input<'a>, errors: &Errors) -> Declaration<'a> {
    let (mut status, mut idle_ignores) = (None, Vec::new());
    if !input.broken {
        let Input { role, options, body, variants, syntax, .. } = &mut input;
        let owner = if variants.is_empty() { "this struct" } else { "this enum, whose tags go on its variants," };
        let scope = Scope { role, fields: &body.fields, owner, errors };
        if !matches!(role, Role::Part) {
            let named = scope.check_all(&mut options.status, |path| Vec::from_iter(check_status_path(path, errors)));
            status = find_status(role, body, named, errors);
            scope.check_all(&mut options.status_writes, |path| check_status_writes(path, errors));
        }
        let mut tags = std::mem::take(&mut body.tags);
        idle_ignores = scope.check_tags(&mut tags, options, status.as_ref());
        if matches!(role, Role::Spec(_)) && !variants.is_empty() {
            // The variants may track what the paths do not.
            idle_ignores.retain(|(path, _)| !path.starts_with("spec"));
        }
        body.tags = tags;
        for Body { fields, tags } in variants.iter_mut().map(|variant| &mut variant.body) {
            let scope = Scope { role: &Role::Part, fields, owner: "this variant", errors };
            idle_ignores.extend(scope.check_tags(tags, options, None));
        }
        check_options(role, options, &syntax.ident, status.is_some(), errors);
    }
    Declaration { input, status, idle_ignores }
}

/// The fields that the paths of one struct or variant start at.
struct Scope<'a> {
    role: &'a Role,
    fields: &'a [Field],
    owner: &'a str,
    errors: &'a Errors,
}

impl Scope<'_> {
    fn is_root(&self) -> bool {
        !matches!(self.role, Role::Part)
    }

    /// Replaces each path with what `check` makes of it, once its steps are named.
    fn check_all<'p>(&self, paths: &'p mut Vec<Path>, check: impl FnMut(Path) -> Vec<Path>) -> &'p [Path] {
        *paths = std::mem::take(paths).into_iter().filter_map(|path| self.name_steps(path)).flat_map(check).collect();
        paths
    }

    /// Returns the idle `ignores`.
    fn check_tags(&self, tags: &mut Tags, options: &Options, status: Option<&Path>) -> Vec<(Path, Option<syn::Type>)> {
        let (errors, mut idle) = (self.errors, Vec::new());
        let is_status = |path: &Path| match status {
            Some(status) => status.contains(path),
            None => matches!(self.role, Role::Remote) && path.starts_with("status"),
        };
        self.check_all(&mut tags.ignores, |path| {
            let is_skipped = skipped_field(&path).is_some();
            idle.extend(is_skipped.then(|| (path.clone(), None)));
            Vec::from_iter(Some(path).filter(|_| !is_skipped))
        });
        self.check_all(&mut tags.tracks, |path| {
            let refusal = if is_status(&path) {
                "the status cannot raise the generation, or each `observedGeneration` would outdate itself; remove this"
                    .to_owned()
            } else if let Some(ignored) = tags.ignores.iter().find(|ignored| ignored.contains(&path)) {
                format!("`{path}` is tracked here, but `ignores` takes all of `{ignored}` away; remove one of the two")
            } else {
                return self.client_fields(path, "tracked");
            };
            errors.add(&path, refusal);
            Vec::new()
        });
        for (index, path) in tags.ignores.iter().enumerate().filter(|_| errors.count() == 0) {
            let is_reserved = is_status(path) || (self.is_root() && path.starts_with("metadata"));
            let is_tracked =
                !(options.is_selective() || is_reserved) || tags.tracks.iter().any(|it| it.may_overlap(path));
            let is_wider = |(at, other): (usize, &Path)| other.contains(path) && (at < index || !path.contains(other));
            if is_status(path) || tags.ignores.iter().enumerate().any(is_wider) {
                idle.push((path.clone(), None));
            } else if !is_tracked {
                idle.push((
                    path.clone(),
                    self.field_of(path).filter(|it| it.holding != Holding::Opaque).map(|it| it.ty.clone()),
                ));
            }
        }

        for gated in std::mem::take(&mut tags.gates) {
            let paths = self.name_steps(gated.path.clone()).map(|path| self.client_fields(path, "gated"));
            tags.gates.extend(paths.into_iter().flatten().map(|path| crate::attr::Gated { path, ..gated.clone() }));
        }
        for mut key in std::mem::take(&mut tags.keys) {
            let first = self.check_all(&mut key.fields, |path| self.client_fields(path, "a key")).first();
            match first {
                Some(path) if tags.keys.iter().any(|other| other.is_for_list_of(path)) => {
                    errors.add(path, "this list has a key already; name all its fields in one `key(a, b)`");
                }
                Some(_) => tags.keys.push(key),
                None => {}
            }
        }
        tags.rules = std::mem::take(&mut tags.rules).into_iter().flat_map(|rule| self.check_rule(rule)).collect();
        idle
    }

    /// `metadata` stands for four fields, so one rule may become several.
    fn check_rule(&self, mut rule: Rule) -> Vec<Rule> {
        let role =
            if rule.form == RuleForm::Unchanging { "immutable".to_owned() } else { format!("under `{}`", rule.word) };
        let count = rule.operands.len();
        self.check_all(&mut rule.operands, |path| self.client_fields(path, &role));
        if matches!(rule.form, RuleForm::Unchanging | RuleForm::OnChange) {
            return rule.operands.iter().map(|path| Rule { operands: vec![path.clone()], ..rule.clone() }).collect();
        }
        if rule.operands.len() < count.max(1) {
            return Vec::new();
        }
        let shared = rule.shared_steps();
        for (index, path) in rule.operands.iter().enumerate() {
            let refusal = if path.last_each().is_some_and(|each| each >= shared) {
                format!(
                    "the fields of one `{}` must lie in the same item; move the tag to the type of the items, or start each path with the same `[..]`",
                    rule.word
                )
            } else if rule.operands[..index].iter().any(|other| other.contains(path) && path.contains(other)) {
                format!("`{}` names `{path}` twice", rule.word)
            } else {
                continue;
            };
            self.errors.add(path, refusal);
            return Vec::new();
        }
        vec![rule]
    }

    /// The field in sight that a path starts in.
    fn field_of(&self, path: &Path) -> Option<&Field> {
        let skipped = usize::from(matches!(self.role, Role::Spec(_)));
        let step = path.steps.get(skipped).filter(|_| skipped == 0 || path.starts_with("spec"))?;
        self.fields.iter().find(|field| step.is_field(&name_of(&field.member)))
    }

    /// Fills in the wire names of the steps that are in sight, and refuses fields that do not exist.
    fn name_steps(&self, mut path: Path) -> Option<Path> {
        let errors = self.errors;
        let plain = |name: &str| (name.to_owned(), Wire::Named(renamed(name, "camelCase")));
        let own: Vec<_> = self.fields.iter().map(|field| (name_of(&field.member), field.wire.clone())).collect();
        let (is_metadata, is_spec) = (self.is_root() && path.starts_with("metadata"), path.starts_with("spec"));
        if !self.is_root() && self.field_of(&path).is_some_and(|field| field.wire == Wire::Unknown) {
            return errors.fail(&path, "serde writes something else in place of these fields, so this tag has no place on the wire; tag the field that holds this type");
        }
        let (first, rest) = path.steps.split_first_mut()?;
        match self.role {
            Role::Root | Role::Part => name_step(first, &own, self.owner, errors)?,
            Role::Remote if is_metadata => name_step(first, &[plain("metadata")], "the object", errors)?,
            Role::Remote => {}
            Role::Spec(kube) => {
                let spec = if kube.no_spec { ("spec".to_owned(), Wire::Flattened) } else { plain("spec") };
                let roots = Vec::from_iter(
                    [plain("metadata"), spec].into_iter().chain(kube.has_status.then(|| plain("status"))),
                );
                if let Step::Field(member, _) = first
                    && let name = name_of(member)
                    && !roots.iter().any(|(root, _)| name == *root)
                    && own.iter().any(|(field, _)| name == *field)
                {
                    let written = member.to_token_stream();
                    return errors.fail(
                        &written,
                        format!("on the struct a path starts at the root object; write `spec.{written}`"),
                    );
                }
                name_step(first, &roots, "the root object", errors)?;
                if let (true, Some(second)) = (is_spec, rest.first_mut()) {
                    name_step(second, &own, self.owner, errors)?;
                }
            }
        }
        if let (true, Some(second)) = (is_metadata, rest.first_mut()) {
            let known = [&WRITABLE_METADATA[..], &IDENTIFYING_METADATA, &SYSTEM_METADATA].concat();
            name_step(second, &known.into_iter().map(plain).collect::<Vec<_>>(), "`ObjectMeta`", errors)?;
        }
        Some(path)
    }

    /// What a client can write at `path`: `metadata` stands for four of its fields.
    fn client_fields(&self, path: Path, role: &str) -> Vec<Path> {
        let system_field = path.steps.get(1).filter(|_| self.is_root() && path.starts_with("metadata"));
        let refusal = match system_field.and_then(|step| SYSTEM_METADATA.iter().find(|name| step.is_field(name))) {
            Some(&"generation") if role == "tracked" => "the generation cannot track itself; remove this".to_owned(),
            Some(name) => format!(
                "the server sets `metadata.{name}`, so it cannot be {role}; write `metadata.labels` or `metadata.annotations`, \
                 or remove this"
            ),
            None => match skipped_field(&path) {
                Some(name) => {
                    format!("serde skips `{name}`, so it cannot be {role}; remove this or the `#[serde(skip)]`")
                }
                None if self.is_root() => return spread_metadata(path),
                None => return vec![path],
            },
        };
        self.errors.add(&path, refusal);
        Vec::new()
    }
}

fn name_step(step: &mut Step, known: &[(String, Wire)], owner: &str, errors: &Errors) -> Option<()> {
    let Step::Field(name, wire) = step else {
        return errors.fail(Ident::new("_", step.span()), format!("{owner} is not a list or map; write `.field`"));
    };
    let word = name_of(name);
    let Some((_, known_wire)) = known.iter().find(|(known, _)| *known == word) else {
        let hint = suggestion(&word, &known.iter().map(|(known, _)| known.as_str()).collect::<Vec<_>>());
        return errors.fail(name, format!("{owner} has no field `{word}`; {hint}"));
    };
    if *known_wire == Wire::FlattenedByFunction {
        let advice = "select the whole struct, and name the other fields in `ignores`";
        return errors.fail(name, format!("`{word}` is flattened through a function, which hides its keys; {advice}"));
    }
    wire.clone_from(known_wire);
    Some(())
}

fn skipped_field(path: &Path) -> Option<String> {
    path.steps
        .iter()
        .find_map(|step| if let Step::Field(name, Wire::Skipped) = step { Some(name_of(name)) } else { None })
}

fn spread_metadata(path: Path) -> Vec<Path> {
    let [root] = &path.steps[..] else { return vec![path] };
    if !root.is_field("metadata") {
        return vec![path];
    }
    let field = |name| Step::Field(Ident::new(name, root.span()).into(), Wire::Named(renamed(name, "camelCase")));
    WRITABLE_METADATA.map(|name| Path { steps: vec![root.clone(), field(name)], tokens: path.tokens.clone() }).into()
}

fn check_status_writes(path: Path, errors: &Errors) -> Vec<Path> {
    let is_writable = match &path.steps[1..] {
        [] => true,
        [field] => WRITABLE_METADATA.iter().any(|name| field.is_field(name)),
        _ => false,
    };
    if is_writable && path.starts_with("metadata") {
        return spread_metadata(path);
    }
    errors.add(&path, format!("write `metadata`, or any of `metadata.{}`", WRITABLE_METADATA.join("`, `metadata.")));
    Vec::new()
}

fn check_status_path(path: Path, errors: &Errors) -> Option<Path> {
    if path.starts_with("metadata") {
        return errors.fail(&path, "metadata cannot be the status; name another field");
    }
    let is_plain = |step: &Step| matches!(step, Step::Field(_, Wire::Named(_) | Wire::Unknown));
    if !path.steps.iter().all(is_plain) {
        return errors
            .fail(&path, "the status must be a field of its own, not an item, an entry, flattened or skipped");
    }
    Some(path)
}

fn find_status(role: &Role, body: &Body, named: &[Path], errors: &Errors) -> Option<Path> {
    let called_status =
        |name: syn::Member, wire| Path { tokens: name.to_token_stream(), steps: vec![Step::Field(name, wire)] };
    let (status, surplus) = match (role, named) {
        (Role::Spec(kube), _) if kube.has_status => (
            Some(called_status(Ident::new("status", Span::call_site()).into(), Wire::Named("status".to_owned()))),
            named,
        ),
        (_, [first, surplus @ ..]) => (Some(first.clone()), surplus),
        (Role::Root, []) => {
            (body.field("status").map(|field| called_status(field.member.clone(), field.wire.clone())), named)
        }
        _ => (None, named),
    };
    for (path, status) in surplus.iter().filter_map(|path| Some((path, status.as_ref()?))) {
        errors.add(path, format!("an object has one status, and that is `{status}`; remove this"));
    }
    status
}

fn check_options(role: &Role, options: &Options, name: &Ident, has_status: bool, errors: &Errors) {
    let given = |keyword| options.given.get(&keyword);
    let refuse = |keyword, message: &str| given(keyword).into_iter().for_each(|word| errors.add(word, message));
    if let Role::Part = role {
        let why = if options.is_part { "says `part`" } else { "has no field `metadata: ObjectMeta`" };
        for (_, word) in options.given.iter().filter(|(keyword, _)| keyword.needs_root()) {
            errors.add(
                word,
                format!(
                    "`{word}` is for a root, and `{name}` {why}, so it is a part; move this to the root that holds it"
                ),
            );
        }
        return;
    }
    let [none, constant, starts_unset] = [Flag::NoGeneration, Flag::Constant, Flag::StartsUnset].map(Keyword::Flag);
    let modes = [(none, "there is no generation"), (constant, "the generation is always 1")];
    if let Some((mode, meaning)) = modes.into_iter().find(|(mode, _)| options.has(*mode)) {
        for other in
            [constant, starts_unset, Keyword::Tracks, Keyword::Ignores].into_iter().filter(|other| *other != mode)
        {
            refuse(
                other,
                &format!(
                    "`{}` contradicts `{}`, which says that {meaning}; remove one of the two",
                    other.name(),
                    mode.name()
                ),
            );
        }
    }
    if let Role::Spec(_) = role {
        refuse(Keyword::Remote, "remove `remote`: on a `CustomResource` spec the strategy is for kube's root struct");
        refuse(
            Keyword::Flag(Flag::ClusterScoped),
            "remove `cluster_scoped`: the scope is what `#[kube(namespaced)]` or its absence says",
        );
        if options.is_part {
            refuse(
                Keyword::Part,
                "remove `part`: to use a kube spec as a part, write it on the field that holds the spec",
            );
        }
    }
    if !has_status && !options.has(Keyword::Status) {
        let hooks = [Hook::PrepareForStatus, Hook::ValidateStatus].map(Keyword::Hook);
        for option in [Keyword::KeepStatus, Keyword::StatusWrites].into_iter().chain(hooks) {
            refuse(option, &format!("`{}` needs a status; name one with `#[strategy(status(field))]`", option.name()));
        }
    }
}
