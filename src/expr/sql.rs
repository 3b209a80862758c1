//! Reads a condition from SQL text.

use sqlparser::ast::{BinaryOperator as Binary, Expr as Sql, InTarget, UnaryOperator as Unary, Value};
use sqlparser::dialect::Dialect;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, Tokenizer};

use super::filter::{MAX_NESTING, MAX_TESTS, Node};
use super::literal::parse_number;
use super::{Filter, Literal, Op};
use crate::error::{Result, contain};

const MAX_TEXT: usize = 16 << 20;
/// The parser builds, prints and drops a chain of operators by recursion, so it gets a stack in proportion.
const STACK_PER_TOKEN: usize = 16 << 10;

/// Standard SQL, with names in backticks or double quotes.
#[derive(Debug)]
struct Conditions;

impl Dialect for Conditions {
    fn is_identifier_start(&self, c: char) -> bool {
        c.is_alphabetic() || c == '_'
    }

    fn is_identifier_part(&self, c: char) -> bool {
        c.is_alphanumeric() || c == '_' || c == '$'
    }
}

impl Filter {
    pub fn parse(text: &str) -> Result<Filter> {
        ensure!(text.len() <= MAX_TEXT, Invalid, "the filter is longer than {} MiB", MAX_TEXT >> 20);
        let malformed =
            |error: &dyn std::fmt::Display| err!(Invalid, "the filter '{text:.200}' is malformed: {error:.500}");
        let tokens = Tokenizer::new(&Conditions, text).tokenize_with_location().map_err(|error| malformed(&error))?;
        let is_data = |token: &Token| {
            matches!(
                token,
                Token::Whitespace(_)
                    | Token::Comma
                    | Token::Number(..)
                    | Token::SingleQuotedString(_)
                    | Token::HexStringLiteral(_)
            )
        };
        let structure = tokens.iter().filter(|token| !is_data(&token.token)).count();
        ensure!(structure <= MAX_TESTS, Invalid, "the filter has more than {MAX_TESTS} names and operators");
        let parse = || {
            let mut parser =
                Parser::new(&Conditions).with_recursion_limit(MAX_NESTING).with_tokens_with_locations(tokens);
            let sql = parser.parse_expr().and_then(|sql| parser.expect_token(&Token::EOF).map(|_| sql));
            condition(&sql.map_err(|error| malformed(&error))?)
        };
        let stack = (1 << 20) + structure.min(MAX_NESTING) * (256 << 10) + structure * STACK_PER_TOKEN;
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(stack).spawn_scoped(scope, || contain(parse));
            let thread =
                thread.map_err(|error| err!(Unavailable, "cannot start a thread to parse the filter: {error}"))?;
            thread.join().unwrap_or_else(|_| Err(err!(Internal, "the filter's parser failed")))
        })
    }
}

fn unsupported<T>(sql: &Sql) -> Result<T> {
    Err(err!(
        Invalid,
        "a filter tests columns against constants or each other, and cannot hold {:.200}",
        sql.to_string()
    ))
}

fn condition(sql: &Sql) -> Result<Filter> {
    let negated_if = |negated: bool, filter: Filter| if negated { filter.negate() } else { Ok(filter) };
    match sql {
        Sql::Nested(inner) => condition(inner),
        Sql::BinaryOp { op: op @ (Binary::And | Binary::Or), .. } => {
            let (mut parts, mut rest) = (Vec::new(), sql);
            while let Sql::BinaryOp { left, op: next, right } = rest
                && next == op
            {
                parts.push(condition(right)?);
                rest = left;
            }
            parts.push(condition(rest)?);
            parts.reverse();
            if *op == Binary::And { Filter::and(parts) } else { Filter::or(parts) }
        }
        Sql::BinaryOp { left, op, right } => match op {
            Binary::Eq => comparison(left, Op::Eq, right),
            Binary::NotEq => comparison(left, Op::Ne, right),
            Binary::Lt => comparison(left, Op::Lt, right),
            Binary::LtEq => comparison(left, Op::Le, right),
            Binary::Gt => comparison(left, Op::Gt, right),
            Binary::GtEq => comparison(left, Op::Ge, right),
            _ => unsupported(sql),
        },
        Sql::UnaryOp { op: Unary::Not, expr } => condition(expr)?.negate(),
        Sql::IsNull(inner) | Sql::IsNotNull(inner) => {
            negated_if(matches!(sql, Sql::IsNotNull(_)), Filter::is_null(column(inner)?))
        }
        Sql::IsTrue(inner) | Sql::IsNotTrue(inner) | Sql::IsFalse(inner) | Sql::IsNotFalse(inner) => {
            let value = Literal::Bool(matches!(sql, Sql::IsTrue(_) | Sql::IsNotTrue(_)));
            negated_if(matches!(sql, Sql::IsNotTrue(_) | Sql::IsNotFalse(_)), is_same(column(inner)?, value)?)
        }
        Sql::IsDistinctFrom(left, right) | Sql::IsNotDistinctFrom(left, right) => {
            negated_if(matches!(sql, Sql::IsDistinctFrom(..)), is_same(column(left)?, literal(right)?)?)
        }
        Sql::In { expr, target: InTarget::List(list), negated, global: false } => {
            negated_if(*negated, Filter::is_in(column(expr)?, list.iter().map(literal).collect::<Result<_>>()?))
        }
        Sql::Between { expr, negated, low, high } => {
            negated_if(*negated, Filter::and(vec![comparison(expr, Op::Ge, low)?, comparison(expr, Op::Le, high)?])?)
        }
        Sql::Like { negated, any: false, expr, pattern, escape_char } => {
            let Literal::Text(pattern) = literal(pattern)? else { return unsupported(sql) };
            let escape = match escape_char.as_deref().map(literal).transpose()? {
                None => '\\',
                Some(Literal::Text(escape)) => escape.parse().or_else(|_| unsupported(sql))?,
                Some(_) => return unsupported(sql),
            };
            negated_if(*negated, Filter::like(column(expr)?, &with_backslashes(&pattern, escape)))
        }
        Sql::Identifier(name) => Ok(Filter::compare(&name.value, Op::Eq, Literal::Bool(true))),
        _ => match literal(sql)? {
            Literal::Bool(value) => Ok(Filter::leaf(Node::Constant(Some(value)))),
            Literal::Null => Ok(Filter::leaf(Node::Constant(None))),
            _ => Err(err!(Invalid, "{:.200} is no condition", sql.to_string())),
        },
    }
}

/// Equality that is never unknown.
fn is_same(column: &str, value: Literal) -> Result<Filter> {
    match value {
        Literal::Null => Ok(Filter::is_null(column)),
        _ => Filter::and(vec![Filter::is_null(column).negate()?, Filter::compare(column, Op::Eq, value)]),
    }
}

fn with_backslashes(pattern: &str, escape: char) -> String {
    let (mut text, mut escaped) = (String::new(), false);
    for c in pattern.chars() {
        let starts_escape = c == escape && !escaped;
        if starts_escape || c == '\\' && !escaped {
            text.push('\\');
        }
        text.extend((!starts_escape).then_some(c));
        escaped = starts_escape;
    }
    text
}

fn comparison(left: &Sql, op: Op, right: &Sql) -> Result<Filter> {
    Ok(match (column(left), column(right)) {
        (Ok(left), Ok(right)) => Filter::leaf(Node::Columns(left.into(), op, right.into())),
        (Ok(name), _) => Filter::compare(name, op, literal(right)?),
        (_, Ok(name)) => Filter::compare(name, op.mirrored(), literal(left)?),
        _ => Filter::leaf(Node::Constant(match (literal(left)?, literal(right)?) {
            (Literal::Null, _) | (_, Literal::Null) => None,
            (Literal::Number(a), Literal::Number(b)) => Some(op.holds(parse_number(&a).cmp(&parse_number(&b)))),
            (Literal::Text(a), Literal::Text(b)) => Some(op.holds(a.cmp(&b))),
            _ => return unsupported(left),
        })),
    })
}

fn column(sql: &Sql) -> Result<&str> {
    match sql {
        Sql::Identifier(name) => Ok(&name.value),
        Sql::Nested(inner) => column(inner),
        _ => unsupported(sql),
    }
}

fn literal(sql: &Sql) -> Result<Literal> {
    let value = match sql {
        Sql::Nested(inner) => return literal(inner),
        Sql::UnaryOp { op: op @ (Unary::Minus | Unary::Plus), expr } => {
            let Literal::Number(digits) = literal(expr)? else { return unsupported(sql) };
            return Ok(Literal::Number(match (op, digits.strip_prefix('-')) {
                (Unary::Plus, _) => digits,
                (_, Some(positive)) => positive.into(),
                (_, None) => format!("-{digits}"),
            }));
        }
        Sql::Value(value) => &value.value,
        Sql::TypedString(typed) => &typed.value.value,
        _ => return unsupported(sql),
    };
    Ok(match value {
        Value::Null => Literal::Null,
        Value::Boolean(value) => Literal::Bool(*value),
        Value::Number(digits, _) => Literal::Number(digits.clone()),
        Value::SingleQuotedString(text) => Literal::Text(text.clone()),
        Value::HexStringLiteral(digits) => Literal::Binary(
            hex::decode(digits).map_err(|error| err!(Invalid, "X'{digits:.100}' is malformed: {error}"))?,
        ),
        _ => return unsupported(sql),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_and_deep_filters_never_overflow_the_stack() {
        assert!(Filter::parse(&vec!["a = 1"; 30_000].join(" OR ")).is_ok());
        assert!(Filter::parse(&format!("a IN ({})", vec!["1"; 200_000].join(","))).is_ok());
        assert!(Filter::parse(&format!("a = {}", vec!["1"; 50_000].join("+"))).is_err());
        assert!(Filter::parse(&format!("{}a = 1{}", "(".repeat(40_000), ")".repeat(40_000))).is_err());
        assert!(Filter::parse(&vec!["a = 1"; 200_000].join(" OR ")).is_err());
    }
}
