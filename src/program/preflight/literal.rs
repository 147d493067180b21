//! What the text of an argument says about its value.

use indexmap::IndexMap;
use serde_json::Value;
use swc_ecma_ast::*;

use crate::{
    literal::Literal,
    program::tree::{bare, string},
};

/// Parts of an argument that are nested deeper are checked at run time, because the host's JSON parser limits depth.
const MAX_DEPTH: usize = 16;

pub(super) fn of_arguments(arguments: &[ExprOrSpread]) -> Literal {
    match arguments.first() {
        None => Literal::Object { fields: Vec::new(), open: false },
        Some(first) if first.spread.is_some() || bare(&first.expr).is_null() => Literal::Unknown,
        Some(first) => of(&first.expr, 0),
    }
}

fn of(expr: &Expr, depth: usize) -> Literal {
    if let Some(text) = string(expr) {
        return Literal::Scalar(text.into());
    }
    match bare(expr) {
        Expr::Lit(Lit::Null(_)) => Literal::Scalar(Value::Null),
        Expr::Lit(Lit::Bool(flag)) => Literal::Scalar(flag.value.into()),
        Expr::Lit(Lit::Num(literal)) => number(literal.value),
        Expr::Unary(UnaryExpr { op: UnaryOp::Minus, arg, .. }) => match bare(arg) {
            Expr::Lit(Lit::Num(literal)) => number(-literal.value),
            _ => Literal::Unknown,
        },
        Expr::Lit(Lit::Str(_)) | Expr::Tpl(_) => Literal::AnyString,
        Expr::Array(array) if depth < MAX_DEPTH => {
            let open = array.elems.iter().flatten().any(|item| item.spread.is_some());
            let items = array.elems.iter().filter_map(|item| match item {
                Some(item) => item.spread.is_none().then(|| of(&item.expr, depth + 1)),
                None => Some(Literal::Unknown),
            });
            Literal::Array { items: items.collect(), open }
        }
        Expr::Object(object) if depth < MAX_DEPTH => of_object(object, depth),
        _ => Literal::Unknown,
    }
}

fn number(value: f64) -> Literal {
    const MAX_SAFE_INTEGER: f64 = ((1u64 << 53) - 1) as f64;
    if value.abs() > MAX_SAFE_INTEGER {
        Literal::Unknown
    } else if value.fract() == 0.0 {
        Literal::Scalar((value as i64).into())
    } else {
        Literal::Scalar(value.into())
    }
}

fn of_object(object: &ObjectLit, depth: usize) -> Literal {
    let mut fields = IndexMap::new();
    // A spread or a computed key may replace any field before it, so the values of those fields are unknown.
    let last_open = object.props.iter().rposition(|property| field(property).is_none());
    for (index, property) in object.props.iter().enumerate() {
        if let Some((name, value)) = field(property) {
            let value = value.filter(|_| last_open.is_none_or(|open| index > open));
            fields.insert(name, value.map_or(Literal::Unknown, |value| of(value, depth + 1)));
        }
    }
    let fields = fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
    Literal::Object { fields, open: last_open.is_some() }
}

/// The name of a plain field, and its value if that is written out.
fn field(property: &PropOrSpread) -> Option<(&str, Option<&Expr>)> {
    match &**property.as_prop()? {
        Prop::Shorthand(name) => Some((&name.sym, None)),
        Prop::KeyValue(field) => {
            let name = match &field.key {
                PropName::Ident(name) => &name.sym,
                PropName::Str(name) => name.value.as_str()?,
                _ => return None,
            };
            (name != "__proto__").then_some((name, Some(&*field.value)))
        }
        _ => None,
    }
}
