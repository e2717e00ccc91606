//! The mistakes in an expression that show without running it: unknown names, and operands of the wrong type.
//!
//! What this cannot be sure of passes, so it refuses less than Kubernetes' type checker does.

use std::collections::HashMap;
use std::{mem, ptr};

use kube_cel::cel::common::ast::{CallExpr, EntryExpr, Expr, IdedExpr, ListExpr, LiteralValue, operators as op};

use super::bind::{METADATA_FIELDS, string_kind};
use super::loops::{NO_KEY, is_loop};
use super::overloads::{self, Overloads};
use super::signatures::{self, CelType};
use super::tree::name_of;
use super::{library, literals};
use crate::crd::node::{Additional, JsonType, Node, RESOURCE_FIELDS};

#[derive(Clone, Copy)]
enum Known<'a> {
    Only(CelType),
    ListOf(CelType),
    /// An object, a map or a list.
    Container(&'a Node),
    /// An optional value of a schema.
    Optional(&'a Node),
    Metadata,
}

const NOTHING: Known<'_> = Known::Only(CelType::Dyn);

impl<'a> Known<'a> {
    fn of(node: &'a Node) -> Self {
        Self::Only(match node.ty {
            JsonType::Array | JsonType::Object => return Self::Container(node),
            JsonType::Boolean => CelType::Bool,
            JsonType::Integer => CelType::Int,
            JsonType::Number => CelType::Double,
            JsonType::String => string_kind(node),
            JsonType::Any | JsonType::IntOrString => CelType::Dyn,
        })
    }

    fn kind(self) -> CelType {
        match self {
            Self::Only(kind) => kind,
            Self::Optional(_) => CelType::Optional,
            Self::Container(Node { ty: JsonType::Array, .. }) | Self::ListOf(_) => CelType::List,
            Self::Container(Node { additional: Additional::Unspecified, .. }) | Self::Metadata => CelType::Object,
            Self::Container(node) => node.entries().map_or(CelType::Dyn, |_| CelType::Map),
        }
    }

    fn element(self) -> Self {
        match self {
            Self::Container(node) => node.items.as_deref().or(node.entries()).map_or(NOTHING, Self::of),
            Self::ListOf(kind) => Self::Only(kind),
            Self::Optional(node) => Self::of(node),
            _ => NOTHING,
        }
    }

    fn field(self, name: &str) -> Result<Self, String> {
        let found = match self {
            Self::Only(CelType::Dyn | CelType::Map | CelType::Object) => Some(NOTHING),
            Self::Only(CelType::Optional) => Some(self),
            Self::Only(_) | Self::ListOf(_) => None,
            Self::Optional(_) => return self.optional_field(name),
            Self::Metadata => METADATA_FIELDS.contains(&name).then_some(Self::Only(CelType::Str)),
            Self::Container(node) if !matches!(node.additional, Additional::Unspecified) => Some(self.element()),
            Self::Container(node) if node.is_resource() && name == "metadata" => {
                Some(if node.is_root { Self::Metadata } else { NOTHING })
            }
            Self::Container(node) if node.is_resource() && (name == "apiVersion" || name == "kind") => {
                Some(Self::Only(CelType::Str))
            }
            Self::Container(node) => {
                let property = node.properties.get(name).or_else(|| node.escaped_property(name));
                property.filter(|property| property.ty != JsonType::Any).map(Self::of)
            }
        };
        found.ok_or_else(|| format!("undefined field '{name}'"))
    }

    /// The result of `.?name`.
    fn optional_field(self, name: &str) -> Result<Self, String> {
        let object = if self.kind() == CelType::Optional { self.element() } else { self };
        object.field(name)?;
        let field = match object {
            Self::Container(node) if !node.is_resource() || !RESOURCE_FIELDS.contains(&name) => {
                node.child(name).or_else(|| node.escaped_property(name))
            }
            _ => None,
        };
        Ok(field.map_or(Self::Only(CelType::Optional), Self::Optional))
    }
}

#[derive(Default)]
pub(super) struct Findings {
    pub(super) uses_old_self: bool,
    pub(super) overloads: Overloads,
    /// By address, since the expressions that stand for loops have no id.
    kinds: HashMap<*const IdedExpr, (CelType, CelType)>,
}

impl Findings {
    /// The kind of a part of the checked expression, and the kind of what it holds.
    pub(super) fn kinds_of(&self, tree: &IdedExpr) -> (CelType, CelType) {
        self.kinds.get(&ptr::from_ref(tree)).copied().unwrap_or((CelType::Dyn, CelType::Dyn))
    }
}

/// Checks an expression whose loops are lowered.
pub(super) fn check(tree: &IdedExpr, node: &Node, old_is_optional: bool, result: CelType) -> Result<Findings, String> {
    let old = if old_is_optional { Known::Optional(node) } else { Known::of(node) };
    let variables = vec![("oldSelf", old), ("self", Known::of(node))];
    let mut checker = TypeChecker { variables, findings: Findings::default(), in_format: false };
    let fits = checker.infer(tree)?.kind().fits(result);
    if fits { Ok(checker.findings) } else { Err(format!("the expression must evaluate to a {}", result.name())) }
}

struct TypeChecker<'a> {
    variables: Vec<(&'a str, Known<'a>)>,
    findings: Findings,
    /// Only inside a call of `format` may a literal hold values of several types.
    in_format: bool,
}

impl<'a> TypeChecker<'a> {
    fn infer(&mut self, tree: &'a IdedExpr) -> Result<Known<'a>, String> {
        let known = match &tree.expr {
            Expr::Literal(literal) => Known::Only(match literal {
                LiteralValue::Boolean(_) => CelType::Bool,
                LiteralValue::Bytes(_) => CelType::Bytes,
                LiteralValue::Double(_) => CelType::Double,
                LiteralValue::Int(_) => CelType::Int,
                LiteralValue::Null => CelType::Null,
                LiteralValue::String(_) => CelType::Str,
                LiteralValue::UInt(_) => CelType::Uint,
            }),
            Expr::Ident(name) => self.variable(name)?,
            Expr::Select(select) => {
                let object = self.infer(&select.operand)?;
                let field = object.field(&select.field)?;
                if select.test && object.kind() == CelType::Optional {
                    self.findings.overloads.insert(tree.id, overloads::HAS);
                }
                if select.test { Known::Only(CelType::Bool) } else { field }
            }
            Expr::Call(call) if is_loop(call) => self.infer_loop(call)?,
            Expr::Call(call) if call.func_name == "format" => self.infer_format(tree.id, call)?,
            Expr::Call(call) => self.infer_call(tree.id, call)?,
            Expr::List(list) => self.infer_items(list).and_then(|items| self.common(&items)).map(Known::ListOf)?,
            Expr::Map(map) => {
                let (mut keys, mut values) = (Vec::new(), Vec::new());
                for entry in &map.entries {
                    if let EntryExpr::MapEntry(entry) = &entry.expr {
                        keys.push(self.infer(&entry.key)?.kind());
                        values.push(
                            self.infer(&entry.value).map(|it| if entry.optional { CelType::Dyn } else { it.kind() })?,
                        );
                    }
                }
                self.common(&keys).and(self.common(&values)).map(|_| Known::Only(CelType::Map))?
            }
            _ => return Err("a rule cannot construct objects".into()),
        };
        self.findings.kinds.insert(tree, (known.kind(), known.element().kind()));
        Ok(known)
    }

    fn variable(&mut self, name: &str) -> Result<Known<'a>, String> {
        match self.variables.iter().rposition(|(known, _)| *known == name) {
            Some(index) => {
                self.findings.uses_old_self |= index == 0;
                Ok(self.variables[index].1)
            }
            None if library::has_constant(name) => Ok(NOTHING),
            None => Err(format!("undeclared reference to '{name}'")),
        }
    }

    fn infer_items(&mut self, list: &'a ListExpr) -> Result<Vec<CelType>, String> {
        let mut kinds =
            list.elements.iter().map(|item| self.infer(item).map(Known::kind)).collect::<Result<Vec<_>, _>>()?;
        for (_, kind) in kinds.iter_mut().enumerate().filter(|(index, _)| list.optional_indices.contains(index)) {
            *kind = CelType::Dyn;
        }
        Ok(kinds)
    }

    /// The kind that the members of a literal share.
    fn common(&self, kinds: &[CelType]) -> Result<CelType, String> {
        let first = kinds.iter().copied().find(|kind| *kind != CelType::Dyn).unwrap_or(CelType::Dyn);
        match kinds.iter().find(|kind| !kind.fits(first)) {
            Some(other) if !self.in_format => {
                Err(format!("expected type '{}' but found '{}'", first.name(), other.name()))
            }
            _ => Ok(if kinds.iter().all(|kind| *kind == first) { first } else { CelType::Dyn }),
        }
    }

    fn infer_format(&mut self, id: u64, call: &'a CallExpr) -> Result<Known<'a>, String> {
        let outer = mem::replace(&mut self.in_format, true);
        if let (Some(template), [IdedExpr { expr: Expr::List(values), .. }]) = (&call.target, call.args.as_slice()) {
            signatures::result(".format", &[self.infer(template)?.kind(), CelType::List])?;
            literals::check_template(template, &self.infer_items(values)?)?;
        } else {
            self.infer_call(id, call)?;
        }
        self.in_format = outer;
        Ok(Known::Only(CelType::Str))
    }

    fn infer_loop(&mut self, call: &'a CallExpr) -> Result<Known<'a>, String> {
        let [range, key, value, filter, body] = call.args.as_slice() else { return Ok(NOTHING) };
        let (key, value) = (name_of(key).unwrap_or(NO_KEY), name_of(value).unwrap_or(NO_KEY));
        let range = self.infer(range)?;
        let element = match range {
            Known::Container(node) if node.ty == JsonType::Object && key == NO_KEY => Known::Only(CelType::Str),
            range => range.element(),
        };
        let key_kind = match range.kind() {
            CelType::List => CelType::Int,
            CelType::Map if matches!(range, Known::Container(_)) => CelType::Str,
            _ => CelType::Dyn,
        };
        self.variables.extend([(key, Known::Only(key_kind)), (value, element)]);
        let only_filters = name_of(body) == Some(value) && range.kind() == CelType::List;
        let (filter, body) = (self.infer(filter)?.kind(), self.infer(body)?.kind());
        self.variables.truncate(self.variables.len() - 2);
        let name = call.func_name.trim_start_matches('@');
        let result = match name {
            "all" | "exists" | "existsOne" => Known::Only(CelType::Bool),
            "optMap" | "optFlatMap" => Known::Only(CelType::Optional),
            "transformList" if only_filters => range,
            "transformList" => Known::ListOf(body),
            _ => Known::Only(CelType::Map),
        };
        let ranges: &[CelType] =
            if result.kind() == CelType::Optional { &[CelType::Optional] } else { &[CelType::List, CelType::Map] };
        let test = if result.kind() == CelType::Bool { body } else { filter };
        let fits = ranges.iter().any(|kind| kind.fits(range.kind())) && test.fits(CelType::Bool);
        if fits { Ok(result) } else { Err(signatures::no_overload(name, &[range.kind(), test])) }
    }

    fn infer_call(&mut self, id: u64, call: &'a CallExpr) -> Result<Known<'a>, String> {
        let name = call.func_name.as_str();
        let trees = call.target.as_deref().into_iter().chain(&call.args);
        let operands = trees.map(|tree| self.infer(tree)).collect::<Result<Vec<_>, _>>()?;
        let kinds: Vec<_> = operands.iter().map(|operand| operand.kind()).collect();
        let result = signatures::result(&format!("{}{name}", if call.target.is_some() { "." } else { "" }), &kinds)?;
        literals::check(call)?;
        let item = operands.first().map_or(CelType::Dyn, |first| first.element().kind());
        self.findings.overloads.extend(overloads::choose(name, &kinds, item).map(|function| (id, function)));
        // What a signature cannot say: that two types must agree, or what a container holds.
        let agree = |a: CelType, b: CelType, result| {
            if a.fits(b) { Ok(Known::Only(result)) } else { Err(signatures::no_overload(name, &[a, b])) }
        };
        match (name, operands.as_slice()) {
            (op::EQUALS | op::NOT_EQUALS, &[a, b]) => agree(a.kind(), b.kind(), result),
            (op::CONDITIONAL, &[_, a, b]) => {
                agree(a.kind(), b.kind(), if a.kind() == b.kind() { a.kind() } else { CelType::Dyn })
            }
            (op::IN, &[item, list]) if list.kind() == CelType::List => {
                agree(item.kind(), list.element().kind(), result)
            }
            (op::ADD, &[list @ Known::Container(_), _]) => Ok(list),
            ("join", _) => agree(item, CelType::Str, result),
            ("findAll" | "split", _) => Ok(Known::ListOf(CelType::Str)),
            (op::INDEX | "max" | "min" | "sum", &[container, ..]) if result == CelType::Dyn => Ok(container.element()),
            (op::OPT_SELECT, &[object, _]) if let Expr::Literal(LiteralValue::String(field)) = &call.args[1].expr => {
                object.optional_field(field.inner())
            }
            ("value" | "orValue", &[optional, ..]) => Ok(optional.element()),
            _ => Ok(Known::Only(result)),
        }
    }
}
