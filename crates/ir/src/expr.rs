//! Scalar expressions.
//!
//! A front end inserts every conversion, so an operator's operands already have the kinds that it asks for, and
//! nothing downstream coerces. Operands may differ in nullability. An operand is evaluated only on the rows that
//! reach it, so a rewrite may never move one that [can throw](Expr::can_throw) out from behind its guard.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Kind, Span, Type, Value};

/// A tree whose depth is bounded by the script's nesting: a front end lowers a long chain to one wide node, or to a
/// [`Op::Let`] of short ones.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Expr {
    pub op: Op,
    pub args: Vec<Expr>,
    pub ty: Type,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Op {
    /// A column of the input, by position.
    Column(usize),
    Literal(Value),
    /// A value bound by an enclosing [`Op::Let`] or [`Op::Lambda`].
    Local(LocalId),
    /// Binds each local to the argument in its place, in order, then gives the last argument.
    Let(Vec<LocalId>),
    /// An argument of a [`Op::Call`], which binds the locals. Its one argument is the body, and its type the body's.
    Lambda(Vec<LocalId>),
    Call(Function),

    /// Left to right over any number of operands, stopping at the first false. Three-valued if one is nullable.
    And,
    /// The same, stopping at the first true.
    Or,
    /// Null gives null.
    Not,
    /// `condition, value, ..., otherwise`. A null condition is false.
    Case,
    /// The first operand that is not null; later ones are not evaluated.
    Coalesce,
    IsNull,
    /// Two operands of one kind. Never null: null equals only null and is in no order, and NaN is as IEEE 754 has it.
    /// Strings and bytes compare by their bytes.
    Compare(Comparison),
    /// Whether the operand is [`Comparison::Equal`] to one of the constants.
    In(Arc<[Value]>),
    /// Two operands of the result's kind (`I32`, `U32`, `I64`, `U64`, `F32`, `F64` or `Decimal`); a shift's count is
    /// an `I32`. Null gives null. The bitwise operators also take `Bool`, three-valued, and evaluate both sides.
    Arithmetic(Arithmetic, Overflow),
    Negate(Overflow),
    BitNot,
    /// C#'s cast among numbers and `Char`, or a change of nullability alone, which for nested types may lie within.
    /// A null throws where the result is not nullable.
    Cast(Overflow),
    /// An array of the operands.
    MakeArray,
    /// A struct of the operands.
    MakeStruct,
    /// A struct's field. A null struct gives null.
    Field(usize),
    /// The operand as a [key](Type::key): equal values have equal bits, and Arrow's order is the language's.
    /// NaN is one value, below all others.
    Key,
}

/// Names a local. An inner binding of the same id hides the outer one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LocalId(pub u32);

/// A function of the kernel library, with the facts that rewrites need.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Function {
    /// The library's key for the definition.
    pub id: Arc<str>,
    /// Whether some arguments make the function itself fail.
    pub throws: bool,
    /// Whether two calls with the same arguments can differ.
    pub volatile: bool,
}

impl Function {
    /// The bare name in an id that is a signature, such as `Trim` in `string string.Trim()`.
    pub fn name(&self) -> &str {
        let head = self.id.split('(').next().unwrap_or_default();
        let last = head.rsplit('.').next().unwrap_or_default();
        last.split('<').next().and_then(|name| name.rsplit(' ').next()).filter(|name| !name.is_empty()).unwrap_or(head)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    BitAnd,
    BitOr,
    BitXor,
    ShiftLeft,
    ShiftRight,
}

/// What an integer result that does not fit does. Decimals always throw, as does dividing an integer by zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Overflow {
    Wrap,
    Throw,
}

impl Comparison {
    /// The comparison with its operands swapped.
    #[must_use]
    pub fn mirrored(self) -> Self {
        match self {
            Comparison::Less => Comparison::Greater,
            Comparison::LessOrEqual => Comparison::GreaterOrEqual,
            Comparison::Greater => Comparison::Less,
            Comparison::GreaterOrEqual => Comparison::LessOrEqual,
            symmetric => symmetric,
        }
    }
}

impl Expr {
    pub fn new(op: Op, args: Vec<Expr>, ty: Type, span: Span) -> Self {
        Self { op, args, ty, span }
    }

    pub fn column(index: usize, ty: Type, span: Span) -> Self {
        Self::new(Op::Column(index), Vec::new(), ty, span)
    }

    pub fn literal(value: Value, ty: Type, span: Span) -> Self {
        Self::new(Op::Literal(value), Vec::new(), ty, span)
    }

    /// [`Op::And`] or [`Op::Or`] of the operands, or nothing when there are none.
    pub fn junction(op: Op, mut operands: Vec<Expr>) -> Option<Self> {
        if operands.len() <= 1 {
            return operands.pop();
        }
        let ty = Type { kind: Kind::Bool, nullable: operands.iter().any(|operand| operand.ty.nullable) };
        let span = operands[0].span;
        Some(Self::new(op, operands, ty, span))
    }

    /// The operands of nested [`Op::And`]s, in order.
    pub fn conjuncts(self) -> Vec<Expr> {
        match self.op {
            Op::And => self.args.into_iter().flat_map(Expr::conjuncts).collect(),
            _ => vec![self],
        }
    }

    pub fn as_column(&self) -> Option<usize> {
        match self.op {
            Op::Column(index) => Some(index),
            _ => None,
        }
    }

    pub fn as_literal(&self) -> Option<&Value> {
        match &self.op {
            Op::Literal(value) => Some(value),
            _ => None,
        }
    }

    /// Whether `test` holds for this node or one below it.
    pub fn any(&self, test: &mut impl FnMut(&Expr) -> bool) -> bool {
        test(self) || self.args.iter().any(|arg| arg.any(test))
    }

    pub fn for_each_column(&self, visit: &mut impl FnMut(usize)) {
        self.any(&mut |expr| {
            expr.as_column().into_iter().for_each(&mut *visit);
            false
        });
    }

    pub fn all_columns(&self, test: impl Fn(usize) -> bool) -> bool {
        !self.any(&mut |expr| expr.as_column().is_some_and(|index| !test(index)))
    }

    /// Visits each column reference, to renumber it.
    pub fn for_each_column_mut(&mut self, visit: &mut impl FnMut(&mut usize)) {
        if let Op::Column(index) = &mut self.op {
            visit(index);
        }
        self.args.iter_mut().for_each(|arg| arg.for_each_column_mut(visit));
    }

    /// The number of nodes.
    pub fn size(&self) -> usize {
        1 + self.args.iter().map(Expr::size).sum::<usize>()
    }

    pub fn is_volatile(&self) -> bool {
        self.any(&mut |expr| matches!(&expr.op, Op::Call(function) if function.volatile))
    }

    /// Whether some row could make the expression fail.
    pub fn can_throw(&self) -> bool {
        self.any(&mut Expr::throws_here)
    }

    fn throws_here(&self) -> bool {
        let decimal = self.ty.kind == Kind::Decimal;
        let integer = self.ty.kind.is_integer() || self.ty.kind == Kind::Char;
        match &self.op {
            Op::Call(function) => function.throws,
            Op::Arithmetic(Arithmetic::Divide | Arithmetic::Remainder, _) => {
                let safe_divisor = self.args[1].as_literal().and_then(Value::as_i64).is_some_and(|divisor| divisor > 0);
                decimal || (integer && !safe_divisor)
            }
            Op::Arithmetic(_, overflow) | Op::Negate(overflow) => decimal || (integer && *overflow == Overflow::Throw),
            Op::Cast(overflow) => {
                let from = &self.args[0].ty;
                let narrows = (from.kind == Kind::Decimal && integer)
                    || (from.kind.is_real() && decimal)
                    || (integer && *overflow == Overflow::Throw);
                (from.nullable && !self.ty.nullable)
                    || (from.kind != self.ty.kind && (narrows || from.kind.is_nested()))
            }
            _ => false,
        }
    }
}

/// Two expressions are equal when they compute the same thing, wherever they were written.
impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        self.op == other.op && self.ty == other.ty && self.args == other.args
    }
}

impl Eq for Expr {}

impl std::hash::Hash for Expr {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (&self.op, &self.args).hash(state);
    }
}
