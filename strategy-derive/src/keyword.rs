//! Every option of `#[generation(..)]` and `#[strategy(..)]`.

use proc_macro2::Ident;

use crate::errors::{Errors, suggestion};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Keyword {
    Tracks,
    Ignores,
    Status,
    Gate,
    Key,
    Rule(RuleForm),
    Message,
    Part,
    Opaque,
    Remote,
    Crate,
    KeepStatus,
    StatusWrites,
    Flag(Flag),
    Hook(Hook),
}

/// How a rule is written. What it means is in the function of its name in `strategy_core::rules::tags`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum RuleForm {
    /// `immutable`, which needs nothing of a value.
    Unchanging,
    /// `grows`, `grows(PATHS)`
    OnChange,
    /// `min = X`, `min(PATHS) = X`
    Bound,
    /// `one_of(PATHS)`
    Choice,
    /// `requires(SIBLINGS)`
    Siblings,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flag {
    Exact,
    NoGeneration,
    Constant,
    StartsUnset,
    ClusterScoped,
    CreateOnUpdate,
    UnconditionalUpdate,
    /// For the core's strategies of Kubernetes' own kinds. It is no part of the API.
    BuiltIn,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hook {
    PrepareForCreate,
    PrepareForUpdate,
    PrepareForStatus,
    Validate,
    ValidateUpdate,
    ValidateStatus,
    ValidateName,
    GenerateName,
    Warnings,
    Canonicalize,
    GracePeriod,
}

const GENERATION: &[(&str, Keyword)] = &[
    ("tracks", Keyword::Tracks),
    ("ignores", Keyword::Ignores),
    ("exact", Keyword::Flag(Flag::Exact)),
    ("none", Keyword::Flag(Flag::NoGeneration)),
    ("constant", Keyword::Flag(Flag::Constant)),
    ("starts_unset", Keyword::Flag(Flag::StartsUnset)),
];

const STRATEGY: &[(&str, Keyword)] = &[
    ("immutable", Keyword::Rule(RuleForm::Unchanging)),
    ("set_once", Keyword::Rule(RuleForm::OnChange)),
    ("grows", Keyword::Rule(RuleForm::OnChange)),
    ("append_only", Keyword::Rule(RuleForm::OnChange)),
    ("min", Keyword::Rule(RuleForm::Bound)),
    ("max", Keyword::Rule(RuleForm::Bound)),
    ("one_of", Keyword::Rule(RuleForm::Choice)),
    ("at_most_one_of", Keyword::Rule(RuleForm::Choice)),
    ("at_least_one_of", Keyword::Rule(RuleForm::Choice)),
    ("requires", Keyword::Rule(RuleForm::Siblings)),
    ("message", Keyword::Message),
    ("key", Keyword::Key),
    ("status", Keyword::Status),
    ("gate", Keyword::Gate),
    ("part", Keyword::Part),
    ("opaque", Keyword::Opaque),
    ("remote", Keyword::Remote),
    ("crate", Keyword::Crate),
    ("cluster_scoped", Keyword::Flag(Flag::ClusterScoped)),
    ("create_on_update", Keyword::Flag(Flag::CreateOnUpdate)),
    ("unconditional_update", Keyword::Flag(Flag::UnconditionalUpdate)),
    ("__built_in", Keyword::Flag(Flag::BuiltIn)),
    ("keep_status", Keyword::KeepStatus),
    ("status_writes", Keyword::StatusWrites),
    ("prepare_for_create", Keyword::Hook(Hook::PrepareForCreate)),
    ("prepare_for_update", Keyword::Hook(Hook::PrepareForUpdate)),
    ("prepare_for_status", Keyword::Hook(Hook::PrepareForStatus)),
    ("validate", Keyword::Hook(Hook::Validate)),
    ("validate_update", Keyword::Hook(Hook::ValidateUpdate)),
    ("validate_status", Keyword::Hook(Hook::ValidateStatus)),
    ("validate_name", Keyword::Hook(Hook::ValidateName)),
    ("generate_name", Keyword::Hook(Hook::GenerateName)),
    ("warnings", Keyword::Hook(Hook::Warnings)),
    ("canonicalize", Keyword::Hook(Hook::Canonicalize)),
    ("grace_period", Keyword::Hook(Hook::GracePeriod)),
];

impl Keyword {
    pub fn look_up(attribute: &str, word: &Ident, on_field: bool, errors: &Errors) -> Option<Self> {
        let (own, others, other_attribute) = if attribute == "generation" {
            (GENERATION, STRATEGY, "strategy")
        } else {
            (STRATEGY, GENERATION, "generation")
        };
        let fits = |keyword: Self| if on_field { keyword.goes_on_fields() } else { keyword.goes_on_types() };
        let refusal = match own.iter().find(|(name, _)| word == name) {
            Some((_, keyword)) if fits(*keyword) => return Some(*keyword),
            Some(_) if on_field => {
                format!("`{word}` applies to the whole object; move it from this field to the struct")
            }
            Some(_) => format!("`{word}` goes on a field"),
            None if others.iter().any(|(name, _)| word == name) => {
                format!("`{word}` belongs in `#[{other_attribute}(...)]`")
            }
            None if word == "namespaced" => {
                "remove `namespaced`: it is the default, and `#[strategy(cluster_scoped)]` its opposite".to_owned()
            }
            None => {
                let is_offered = |keyword| fits(keyword) && keyword != Self::Flag(Flag::BuiltIn);
                let known: Vec<_> =
                    own.iter().filter(|(_, keyword)| is_offered(*keyword)).map(|(name, _)| *name).collect();
                format!("unknown option `{word}` of `#[{attribute}]`; {}", suggestion(&word.to_string(), &known))
            }
        };
        errors.fail(word, refusal)
    }

    pub fn name(self) -> &'static str {
        STRATEGY.iter().chain(GENERATION).find(|(_, keyword)| *keyword == self).map_or("", |(name, _)| name)
    }

    /// What goes on fields may also be given more than once.
    pub fn goes_on_fields(self) -> bool {
        self == Self::Status || (self != Self::Crate && !self.needs_root())
    }

    fn goes_on_types(self) -> bool {
        !matches!(self, Self::Opaque | Self::Rule(RuleForm::Siblings))
    }

    pub fn needs_root(self) -> bool {
        match self {
            Self::Tracks | Self::Ignores | Self::Gate | Self::Key | Self::Rule(_) | Self::Message => false,
            Self::Part | Self::Opaque | Self::Crate => false,
            Self::Status | Self::Remote | Self::KeepStatus | Self::StatusWrites | Self::Flag(_) | Self::Hook(_) => true,
        }
    }

    /// How the option called `name` is written.
    pub fn example(self, name: &Ident, on_field: bool) -> String {
        const GATE: &str = "where `const GATE: Gate = Gate::off(\"Name\");`";
        const BOUND: &str = "with a number, a quantity in quotes or a sibling field";
        let takes_paths = || match on_field {
            true => format!("`{name}` or `{name}(inner_field)`"),
            false => format!("`{name}(spec.field, ...)`"),
        };
        match self {
            Self::Status if !on_field => "`status(field)`, or put `#[strategy(status)]` on the field".to_owned(),
            Self::Tracks | Self::Ignores | Self::Status => takes_paths(),
            Self::Rule(RuleForm::Unchanging | RuleForm::OnChange) => takes_paths(),
            Self::Rule(RuleForm::Bound) if on_field => format!("`{name} = 1`, {BOUND}"),
            Self::Rule(RuleForm::Bound) => format!("`{name}(spec.field) = 1`, {BOUND}"),
            Self::Rule(RuleForm::Choice) => format!("`{name}(field, other_field)`"),
            Self::Rule(RuleForm::Siblings) => format!("`{name}(sibling_field, ...)`"),
            Self::Message => "`message = \"text\"`, on one line".to_owned(),
            Self::Key if on_field => "`key(name)`, with the fields that tell the items apart".to_owned(),
            Self::Key => "`key(spec.list[..].name)`, with the fields that tell the items apart".to_owned(),
            Self::Gate if on_field => format!("`gate(GATE)`, {GATE}"),
            Self::Gate => format!("`gate(GATE, spec.field, ...)`, {GATE}"),
            Self::Flag(_) | Self::Part | Self::Opaque => format!("`{name}` alone"),
            Self::Hook(_) => format!("`{name} = path::to::function`, without quotes"),
            Self::Remote => "`remote = Type`, without quotes".to_owned(),
            Self::Crate => "`crate = name_of_strategy_core`".to_owned(),
            Self::KeepStatus => format!("`{name}(create)`, `{name}(update)` or `{name}(create, update)`"),
            Self::StatusWrites => format!("`{name}(metadata)` or `{name}(metadata.labels, ...)`"),
        }
    }
}
