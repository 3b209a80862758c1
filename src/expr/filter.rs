//! A condition as a host states it.

use std::cmp::Ordering;
use std::sync::Arc;

use super::Literal;
use crate::error::Result;

/// How deep conditions may nest.
pub const MAX_NESTING: usize = 200;
/// How many tests a condition may have. A list of values counts as one.
pub const MAX_TESTS: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Op {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

impl Op {
    pub(super) fn holds(self, order: Ordering) -> bool {
        match self {
            Op::Eq => order.is_eq(),
            Op::Ne => order.is_ne(),
            Op::Lt => order.is_lt(),
            Op::Le => order.is_le(),
            Op::Gt => order.is_gt(),
            Op::Ge => order.is_ge(),
        }
    }

    pub(super) fn negated(self) -> Op {
        match self {
            Op::Eq => Op::Ne,
            Op::Ne => Op::Eq,
            Op::Lt => Op::Ge,
            Op::Le => Op::Gt,
            Op::Gt => Op::Le,
            Op::Ge => Op::Lt,
        }
    }

    /// The same comparison with its sides swapped.
    pub(super) fn mirrored(self) -> Op {
        match self {
            Op::Lt => Op::Gt,
            Op::Le => Op::Ge,
            Op::Gt => Op::Lt,
            Op::Ge => Op::Le,
            same => same,
        }
    }
}

/// Cheap to clone.
#[derive(Clone, Debug)]
pub struct Filter {
    pub(super) node: Arc<Node>,
    depth: usize,
    tests: usize,
}

#[derive(Debug)]
pub(super) enum Node {
    /// `None` is SQL's unknown.
    Constant(Option<bool>),
    And(Vec<Filter>),
    Or(Vec<Filter>),
    Not(Filter),
    IsNull(String),
    Compare(String, Op, Literal),
    Columns(String, Op, String),
    In(String, Vec<Literal>),
    Like(String, String),
}

impl Filter {
    pub(super) fn leaf(node: Node) -> Filter {
        Filter { node: Arc::new(node), depth: 0, tests: 1 }
    }

    fn over(parts: Vec<Filter>, node: impl FnOnce(Vec<Filter>) -> Node) -> Result<Filter> {
        let depth = 1 + parts.iter().map(|part| part.depth).max().unwrap_or(0);
        let tests = parts.iter().map(|part| part.tests).sum::<usize>().max(1);
        ensure!(depth <= MAX_NESTING, Invalid, "the filter nests more than {MAX_NESTING} deep");
        ensure!(tests <= MAX_TESTS, Invalid, "the filter has more than {MAX_TESTS} tests");
        Ok(Filter { node: Arc::new(node(parts)), depth, tests })
    }

    pub fn compare(column: &str, op: Op, value: Literal) -> Filter {
        Filter::leaf(Node::Compare(column.into(), op, value))
    }

    pub fn is_in(column: &str, values: Vec<Literal>) -> Filter {
        Filter::leaf(Node::In(column.into(), values))
    }

    pub fn is_null(column: &str) -> Filter {
        Filter::leaf(Node::IsNull(column.into()))
    }

    /// In `pattern`, `%` is any text, `_` is any character, and a backslash makes the next character plain.
    pub fn like(column: &str, pattern: &str) -> Filter {
        Filter::leaf(Node::Like(column.into(), pattern.into()))
    }

    pub fn and(parts: Vec<Filter>) -> Result<Filter> {
        Filter::over(parts, Node::And)
    }

    pub fn or(parts: Vec<Filter>) -> Result<Filter> {
        Filter::over(parts, Node::Or)
    }

    pub fn negate(self) -> Result<Filter> {
        Filter::over(vec![self], |mut parts| Node::Not(parts.remove(0)))
    }
}
