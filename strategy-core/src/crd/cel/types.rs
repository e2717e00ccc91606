//! The mistakes in an expression that show without running it: unknown names, and scalars of the wrong type.
//!
//! What this cannot be sure of passes, so it refuses less than Kubernetes' type checker does.

use kube_cel::cel::common::ast::{CallExpr, EntryExpr, Expr, IdedExpr, LiteralValue, operators};

use super::bind::METADATA_FIELDS;
use super::library::{NAMESPACES, TYPE_NAMES, has_function};
use super::loops::{NO_KEY, is_loop};
use super::program::name_of;
use crate::cel_name;
use crate::crd::node::{Additional, Node, Type};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Bool,
    Double,
    Int,
    String,
}

impl Kind {
    fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

#[derive(Clone, Copy)]
enum Known<'a> {
    Nothing,
    Scalar(Kind),
    /// An object, a map or a list.
    Container(&'a Node),
    Metadata,
}

impl<'a> Known<'a> {
    fn of(node: &'a Node) -> Self {
        match node.ty {
            Type::Boolean => Self::Scalar(Kind::Bool),
            Type::Integer => Self::Scalar(Kind::Int),
            Type::Number => Self::Scalar(Kind::Double),
            Type::String if node.format.is_none() => Self::Scalar(Kind::String),
            Type::Array | Type::Object => Self::Container(node),
            _ => Self::Nothing,
        }
    }

    fn element(self) -> Self {
        let Self::Container(node) = self else { return Self::Nothing };
        node.items.as_deref().or(node.entries()).map_or(Self::Nothing, Self::of)
    }

    fn field(self, name: &str) -> Result<Self, String> {
        let found = match self {
            Self::Nothing => Some(Self::Nothing),
            Self::Scalar(_) => None,
            Self::Metadata => METADATA_FIELDS.contains(&name).then_some(Self::Scalar(Kind::String)),
            Self::Container(node) if !matches!(node.additional, Additional::Unspecified) => Some(self.element()),
            Self::Container(node) if node.is_resource() && name == "metadata" => {
                Some(if node.is_root { Self::Metadata } else { Self::Nothing })
            }
            Self::Container(node) if node.is_resource() && (name == "apiVersion" || name == "kind") => {
                Some(Self::Scalar(Kind::String))
            }
            Self::Container(node) => {
                let is_escaped = |(key, _): &(&String, _)| cel_name::escape(key).is_some_and(|escaped| escaped == name);
                let property = node.properties.get(name).or_else(|| Some(node.properties.iter().find(is_escaped)?.1));
                property.filter(|property| property.ty != Type::Any).map(Self::of)
            }
        };
        found.ok_or_else(|| format!("undefined field '{name}'"))
    }
}

/// Checks an expression whose loops are lowered, and tells whether it reads `oldSelf`.
pub(super) fn check(tree: &IdedExpr, node: &Node, old_is_optional: bool, result: Kind) -> Result<bool, String> {
    let old = if old_is_optional { Known::Nothing } else { Known::of(node) };
    let mut checker = Checker { variables: vec![("oldSelf", old), ("self", Known::of(node))], uses_old_self: false };
    match checker.infer(tree)? {
        Known::Nothing => Ok(checker.uses_old_self),
        Known::Scalar(kind) if kind == result => Ok(checker.uses_old_self),
        _ => Err(format!("the expression must evaluate to a {}", result.name())),
    }
}

struct Checker<'a> {
    variables: Vec<(&'a str, Known<'a>)>,
    uses_old_self: bool,
}

impl<'a> Checker<'a> {
    fn infer(&mut self, tree: &'a IdedExpr) -> Result<Known<'a>, String> {
        Ok(match &tree.expr {
            Expr::Literal(LiteralValue::Boolean(_)) => Known::Scalar(Kind::Bool),
            Expr::Literal(LiteralValue::Double(_)) => Known::Scalar(Kind::Double),
            Expr::Literal(LiteralValue::Int(_)) => Known::Scalar(Kind::Int),
            Expr::Literal(LiteralValue::String(_)) => Known::Scalar(Kind::String),
            Expr::Literal(_) => Known::Nothing,
            Expr::Ident(name) => self.variable(name)?,
            Expr::Select(select) => {
                let field = self.infer(&select.operand)?.field(&select.field)?;
                if select.test { Known::Scalar(Kind::Bool) } else { field }
            }
            Expr::Call(call) if is_loop(call) => self.infer_loop(call)?,
            Expr::Call(call) => self.infer_call(call)?,
            Expr::List(list) => self.infer_each(&list.elements).map(|_| Known::Nothing)?,
            Expr::Map(map) => {
                for entry in &map.entries {
                    if let EntryExpr::MapEntry(entry) = &entry.expr {
                        self.infer_each([&entry.key, &entry.value])?;
                    }
                }
                Known::Nothing
            }
            _ => return Err("a rule cannot construct objects".into()),
        })
    }

    fn infer_each(&mut self, trees: impl IntoIterator<Item = &'a IdedExpr>) -> Result<Vec<Known<'a>>, String> {
        trees.into_iter().map(|tree| self.infer(tree)).collect()
    }

    fn variable(&mut self, name: &str) -> Result<Known<'a>, String> {
        match self.variables.iter().rposition(|(known, _)| *known == name) {
            Some(index) => {
                self.uses_old_self |= index == 0;
                Ok(self.variables[index].1)
            }
            None if TYPE_NAMES.contains(&name) => Ok(Known::Nothing),
            None => Err(format!("undeclared reference to '{name}'")),
        }
    }

    fn infer_loop(&mut self, call: &'a CallExpr) -> Result<Known<'a>, String> {
        let [range, key, value, filter, body] = call.args.as_slice() else { return Ok(Known::Nothing) };
        let (key, value) = (name_of(key).unwrap_or(NO_KEY), name_of(value).unwrap_or(NO_KEY));
        let element = match self.infer(range)? {
            Known::Container(node) if node.ty == Type::Object && key == NO_KEY => Known::Scalar(Kind::String),
            range => range.element(),
        };
        self.variables.extend([(key, Known::Nothing), (value, element)]);
        self.infer_each([filter, body])?;
        self.variables.truncate(self.variables.len() - 2);
        let is_test = ["@all", "@exists", "@existsOne"].contains(&call.func_name.as_str());
        Ok(if is_test { Known::Scalar(Kind::Bool) } else { Known::Nothing })
    }

    fn infer_call(&mut self, call: &'a CallExpr) -> Result<Known<'a>, String> {
        use operators::{ADD, EQUALS, GREATER, GREATER_EQUALS, INDEX, LESS, LESS_EQUALS, NOT_EQUALS, OPT_SELECT};
        let name = call.func_name.as_str();
        let prefix = call.target.as_deref().and_then(name_of);
        let qualified = prefix.is_some_and(|prefix| {
            (NAMESPACES.contains(&prefix) || prefix == "ip") && has_function(&format!("{prefix}.{name}"))
        });
        let operands = self.infer_each(call.target.as_deref().filter(|_| !qualified).into_iter().chain(&call.args))?;
        if !qualified && name.starts_with(char::is_alphabetic) && !has_function(name) {
            return Err(format!("undeclared reference to '{name}'"));
        }
        let is_order = [LESS, LESS_EQUALS, GREATER, GREATER_EQUALS].contains(&name);
        let compares = is_order || name == EQUALS || name == NOT_EQUALS;
        let is_number = |kind| matches!(kind, Kind::Int | Kind::Double);
        Ok(match (name, operands.as_slice()) {
            (_, &[Known::Scalar(a), Known::Scalar(b)])
                if a != b && (compares || name == ADD) && !(is_order && is_number(a) && is_number(b)) =>
            {
                return Err(format!(
                    "found no matching overload for '{name}' applied to '({}, {})'",
                    a.name(),
                    b.name()
                ));
            }
            _ if compares => Known::Scalar(Kind::Bool),
            (ADD, &[sum @ Known::Scalar(_), _]) => sum,
            (operators::CONDITIONAL, &[_, Known::Scalar(a), Known::Scalar(b)]) if a == b => Known::Scalar(a),
            (operators::SUBSTRACT | operators::MULTIPLY | operators::DIVIDE, &[result @ Known::Scalar(_), _]) => result,
            (INDEX, &[container, _]) => container.element(),
            (OPT_SELECT, &[object, _]) => match &call.args[1].expr {
                Expr::Literal(LiteralValue::String(field)) => object.field(field.inner()).map(|_| Known::Nothing)?,
                _ => Known::Nothing,
            },
            ("size" | "int", _) => Known::Scalar(Kind::Int),
            ("string", _) => Known::Scalar(Kind::String),
            _ => Known::Nothing,
        })
    }
}
