//! What a real API server says of its own types, as `tests/conformance/generate-builtin-table` wrote it down.
//!
//! `resources.txt` has a line for each resource: API version, kind, plural, root type, then lists of short names,
//! categories and subresources. The bodies that are not stored, such as reviews, come last.
//!
//! `types.txt` has a block for each struct, sorted by name: `@NAME`, then a line for each
//! field, sorted too, with its name, its shape and any of these flags.
//!
//! | Flag | Meaning |
//! | --- | --- |
//! | `pb=N`, `pb=M.N` | Its number in protobuf, after those of the messages around it that JSON inlines |
//! | `keys=A,B`, `set` | How apply merges the list. Other lists are atomic |
//! | `atomic`, `granular` | How apply merges the map or struct |
//! | `patch=S`, `by=KEY` | The strategy and key of a strategic merge patch |
//! | `omitzero` | Go cannot tell a zero from an absent field |
//! | `always`, `null` | An absent field is written as its zero, or as null |
//! | `keyzero` | As the key of a list, an absent field counts as its zero |
//! | `default=JSON` | The default, where it is always the same |
//! | `computed` | A default that depends on other fields, and so is in `defaults` |
//! | `milli` | Quantities are rounded up to thousandths |
//!
//! A block is parsed when an object first reaches it.

use std::sync::{LazyLock, OnceLock};

use serde_json::Value;

pub(crate) const RESOURCES: &str = include_str!("resources.txt");

/// Every cluster's start waits for this, and a search for one character is many times quicker than for a blank line.
static TYPES: LazyLock<Vec<GoStruct>> =
    LazyLock::new(|| include_str!("types.txt").split('@').skip(1).map(GoStruct::new).collect());

/// A Go struct.
pub(crate) struct GoStruct {
    pub name: &'static str,
    pub atomic: bool,
    lines: &'static str,
    fields: OnceLock<GoFields>,
}

struct GoFields {
    all: Vec<GoField>,
    /// The indices of the fields that are filled in when absent.
    filled: Vec<usize>,
}

pub(crate) struct GoField {
    pub name: &'static str,
    pub shape: GoType,
    #[cfg_attr(not(feature = "server"), allow(dead_code))]
    pub numbers: Vec<u64>,
    pub ownership: Ownership,
    pub patch_strategy: Option<&'static str>,
    pub patch_key: Option<&'static str>,
    pub omit_zero: bool,
    pub key_zero: bool,
    pub milli: bool,
    pub absent: WhenAbsent,
}

pub(crate) enum GoType {
    Leaf(GoScalar),
    Struct(&'static GoStruct),
    List(Box<GoType>),
    Map(Box<GoType>),
    /// The struct for an object, the other shape for anything else.
    Either(&'static GoStruct, Box<GoType>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum GoScalar {
    String,
    Bool,
    Int32,
    Int64,
    Float,
    Bytes,
    Quantity,
    Time,
    MicroTime,
    IntOrString,
    Any,
}

/// How apply divides a field between managers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ownership {
    /// As its shape says.
    Usual,
    Atomic,
    Granular,
    Set,
    /// A list whose items are told apart by these comma-separated fields.
    Keys(&'static str),
}

/// What becomes of a field that an object lacks.
pub(crate) enum WhenAbsent {
    Omitted,
    Zero,
    Null,
    Default(Value),
}

impl GoStruct {
    fn new(block: &'static str) -> Self {
        let (heading, lines) = block.split_once('\n').unwrap_or((block, ""));
        let (name, flag) = heading.split_once(' ').unwrap_or((heading, ""));
        Self { name, atomic: flag == "atomic", lines, fields: OnceLock::new() }
    }

    /// By a name such as `core.v1.Pod`.
    pub fn named(name: &str) -> Option<&'static Self> {
        TYPES.binary_search_by_key(&name, |known| known.name).ok().map(|index| &TYPES[index])
    }

    /// The type of a kind. Its package is named after the first label of its group.
    #[cfg(feature = "server")]
    pub fn of_kind(api_version: &str, kind: &str) -> Option<&'static Self> {
        let (group, version) = api_version.split_once('/').unwrap_or(("core", api_version));
        Self::named(&format!("{}.{version}.{kind}", group.split('.').next()?))
    }

    fn parsed(&self) -> &GoFields {
        self.fields.get_or_init(|| {
            let all: Vec<GoField> = self.lines.lines().filter_map(GoField::parse).collect();
            let filled = (0..all.len()).filter(|&index| !matches!(all[index].absent, WhenAbsent::Omitted)).collect();
            GoFields { all, filled }
        })
    }

    pub fn fields(&self) -> &[GoField] {
        &self.parsed().all
    }

    pub fn field(&self, name: &str) -> Option<&GoField> {
        // Most names differ in length, which makes this quicker than bisecting.
        self.fields().iter().find(|field| field.name == name)
    }

    /// The fields that get a value when an object lacks them.
    pub fn filled_fields(&self) -> impl Iterator<Item = &GoField> {
        let GoFields { all, filled } = self.parsed();
        filled.iter().map(|&index| &all[index])
    }
}

impl GoField {
    fn parse(line: &'static str) -> Option<Self> {
        let mut words = line.split_ascii_whitespace();
        let mut field = Self {
            name: words.next()?,
            shape: GoType::parse(words.next()?),
            numbers: Vec::new(),
            ownership: Ownership::Usual,
            patch_strategy: None,
            patch_key: None,
            omit_zero: false,
            key_zero: false,
            milli: false,
            absent: WhenAbsent::Omitted,
        };
        for word in words {
            match word.split_once('=').unwrap_or((word, "")) {
                ("pb", numbers) => field.numbers = numbers.split('.').flat_map(str::parse).collect(),
                ("keys", keys) => field.ownership = Ownership::Keys(keys),
                ("set", _) => field.ownership = Ownership::Set,
                ("atomic", _) => field.ownership = Ownership::Atomic,
                ("granular", _) => field.ownership = Ownership::Granular,
                ("patch", strategy) => field.patch_strategy = Some(strategy),
                ("by", key) => field.patch_key = Some(key),
                ("omitzero", _) => field.omit_zero = true,
                ("keyzero", _) => field.key_zero = true,
                ("milli", _) => field.milli = true,
                ("always", _) => field.absent = WhenAbsent::Zero,
                ("null", _) => field.absent = WhenAbsent::Null,
                ("default", json) => field.absent = WhenAbsent::Default(json.parse().ok()?),
                _ => {}
            }
        }
        Some(field)
    }
}

impl GoType {
    pub fn parse(notation: &str) -> Self {
        if let Some(item) = notation.strip_prefix("[]") {
            return Self::List(Box::new(Self::parse(item)));
        }
        if let Some(value) = notation.strip_prefix("{}") {
            return Self::Map(Box::new(Self::parse(value)));
        }
        if let Some((object, other)) = notation.split_once('|')
            && let Some(object) = GoStruct::named(object)
        {
            return Self::Either(object, Box::new(Self::parse(other)));
        }
        Self::Leaf(match notation {
            "string" => GoScalar::String,
            "bool" => GoScalar::Bool,
            "int32" => GoScalar::Int32,
            "int64" => GoScalar::Int64,
            "float" => GoScalar::Float,
            "bytes" => GoScalar::Bytes,
            "quantity" => GoScalar::Quantity,
            "time" => GoScalar::Time,
            "microtime" => GoScalar::MicroTime,
            "intorstring" => GoScalar::IntOrString,
            name => return GoStruct::named(name).map_or(Self::Leaf(GoScalar::Any), Self::Struct),
        })
    }

    /// The struct that this is, or that it holds.
    #[cfg(feature = "server")]
    pub fn held_type(&self) -> Option<&'static GoStruct> {
        match self {
            Self::Leaf(_) => None,
            Self::Struct(held) | Self::Either(held, _) => Some(held),
            Self::List(inner) | Self::Map(inner) => inner.held_type(),
        }
    }
}
