//! Resolves a filter's names and constants against a table's columns.

use super::filter::Node;
use super::literal::Place;
use super::{Expr, Filter, Literal, Op, Test};
use crate::error::Result;
use crate::types::{Field, Kind, find_column, keeps_order};

impl Filter {
    pub(crate) fn bind(&self, fields: &[Field]) -> Result<Expr> {
        bind(self, fields, false)
    }
}

fn bind(filter: &Filter, fields: &[Field], negated: bool) -> Result<Expr> {
    let signed = |op: &Op| if negated { op.negated() } else { *op };
    let on = |name: &str, test: &dyn Fn(&Kind) -> Result<Option<Test>>| {
        let column = find_column(fields, name)?;
        let kind = fields[column].kind();
        let test = test(kind).map_err(|error| error.within(format!("column '{name}'")))?;
        Ok(test.map_or(Expr::FALSE, |test| Expr::Test(column, kind.clone(), test)))
    };
    match &*filter.node {
        Node::Constant(value) => Ok(if *value == Some(!negated) { Expr::TRUE } else { Expr::FALSE }),
        Node::Not(inner) => bind(inner, fields, !negated),
        node @ (Node::And(parts) | Node::Or(parts)) => {
            let parts = parts.iter().map(|part| bind(part, fields, negated)).collect::<Result<Vec<_>>>()?;
            Ok(if matches!(node, Node::And(_)) != negated { Expr::and(parts) } else { Expr::or(parts) })
        }
        Node::IsNull(name) => on(name, &|_| Ok(Some(if negated { Test::IsNotNull } else { Test::IsNull }))),
        Node::Compare(name, op, value) => on(name, &|kind| Ok(compare(signed(op), value.place(kind)?))),
        Node::In(name, values) => on(name, &|kind| is_in(values, kind, negated)),
        Node::Like(name, pattern) => on(name, &|kind| {
            ensure!(kind.is_string(), Invalid, "LIKE needs a string, not {kind}");
            Ok(Some(Test::Like(pattern.clone(), negated)))
        }),
        Node::Columns(left, op, right) => {
            let (a, b) = (find_column(fields, left)?, find_column(fields, right)?);
            let (x, y) = (fields[a].kind(), fields[b].kind());
            let alike = [Kind::is_integer, Kind::is_float, Kind::is_string, Kind::is_binary]
                .iter()
                .any(|family| family(x) && family(y));
            let alike = alike || keeps_order(x, y) || keeps_order(y, x);
            ensure!(
                alike && !x.is_nested(),
                Invalid,
                "'{left}' of type {x} cannot be compared with '{right}' of type {y}"
            );
            Ok(Expr::Columns(a, signed(op), b))
        }
    }
}

/// `None` if no value passes.
fn compare(op: Op, place: Place) -> Option<Test> {
    match (place, op) {
        (Place::At(value), _) => Some(Test::Compare(op, value)),
        (Place::Null, _) | (Place::JustAbove(_), Op::Eq) => None,
        (Place::JustAbove(_), Op::Ne) => Some(Test::IsNotNull),
        (Place::JustAbove(value), Op::Lt | Op::Le) => Some(Test::Compare(Op::Le, value)),
        (Place::JustAbove(value), Op::Gt | Op::Ge) => Some(Test::Compare(Op::Gt, value)),
        (Place::Outside(order), _) => op.holds(order).then_some(Test::IsNotNull),
    }
}

fn is_in(literals: &[Literal], kind: &Kind, negated: bool) -> Result<Option<Test>> {
    let mut values = Vec::new();
    for literal in literals {
        if let Place::At(value) = literal.place(kind)? {
            values.push(value);
        }
    }
    values.sort();
    values.dedup();
    let never = if negated { literals.contains(&Literal::Null) } else { values.is_empty() };
    Ok((!never).then_some(Test::In(values, negated)))
}
