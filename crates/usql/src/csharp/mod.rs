//! Types C# expressions and lowers them to the IR, with every conversion spelt out.
//!
//! The binder knows the language; the members of .NET's types come from [`towada_kernels::csharp`], and columns,
//! variables and aggregates from an [`Environment`]. Whatever is beyond both is refused through [`needs_dotnet`].

mod block;
mod choice;
mod constant;
mod conversion;
mod creation;
mod lambda;
mod member;
mod name;
mod operator;
mod overload;
mod predicate;
mod ty;

pub(crate) use constant::{evaluate, simplify};
pub(crate) use conversion::{cast, common_type, converted};
pub(crate) use member::field;
pub(crate) use name::{Imports, is_known_root};
use towada_ir::{Diagnostic, Expr, Kind, LocalId, Op, Overflow, Result, Settings, Span, Type, Value};
use towada_kernels::csharp::Intrinsic;
pub(crate) use ty::{Record, Ty};

use crate::syntax::ast::{self, ExprKind, Name};

/// What an expression can name beyond C# and its library.
pub(crate) trait Environment {
    fn settings(&self) -> &Settings;
    fn imports(&self) -> &Imports;
    /// Whether `name` is a rowset or an alias in the `FROM` clause.
    fn is_rowset(&self, name: &str) -> bool;
    fn column(&self, rowset: Option<&Name>, name: &Name) -> Result<Option<Expr>>;
    /// The error for a column that is not there. It has help only if the name looks like a misspelling.
    fn unknown_column(&self, rowset: Option<&Name>, name: &Name) -> Diagnostic;
    /// A `@variable` or a `@@variable`.
    fn variable(&self, name: &Name) -> Result<Typed>;
    /// A stand-in for the result of an aggregate or a window function.
    fn aggregate(&self, call: &ast::Aggregate, span: Span) -> Result<Expr>;
    /// `FILE.function(path)`.
    fn file_property(&self, function: &Name, path: &str) -> Result<Expr>;
    /// `PARTITION.EXISTS(table, values)`.
    fn partition_exists(&self, table: &ast::Path, values: &[ast::Expr], span: Span) -> Result<Expr>;
    /// Whether `==` compares the contents of `byte[]`, as a join does.
    fn compares_bytes(&self) -> bool;
}

/// A lowered expression with its C# type, which says more than its IR type does.
#[derive(Clone, Debug)]
pub(crate) struct Typed {
    pub(crate) expr: Expr,
    pub(crate) ty: Ty,
    /// Whether C# counts it as a constant expression. Then it is a literal.
    pub(crate) constant: bool,
}

impl Typed {
    pub(crate) fn new(expr: Expr, ty: Ty) -> Self {
        Self { expr, ty, constant: false }
    }

    /// An expression of a column's type.
    pub(crate) fn of(expr: Expr) -> Self {
        Self { ty: Ty::of(&expr.ty), expr, constant: false }
    }

    fn constant(value: Value, kind: Kind, span: Span) -> Self {
        let ty = Type { nullable: kind.is_reference(), kind };
        Self { constant: true, ..Self::of(Expr::literal(value, ty, span)) }
    }

    pub(crate) fn string(text: &str, span: Span) -> Self {
        Self::constant(Value::string(text), Kind::String, span)
    }

    fn operation(op: Op, args: Vec<Expr>, ty: Ty, span: Span) -> Result<Self> {
        Ok(Self::new(Expr::new(op, args, ty.ir().map_err(|error| error.at(span))?, span), ty))
    }

    pub(crate) fn span(&self) -> Span {
        self.expr.span
    }

    /// The expression, if a column can have its type.
    pub(crate) fn into_column(self) -> Result<Expr> {
        self.ty.column().map_err(|error| error.at(self.span()))?;
        Ok(self.expr)
    }
}

/// Refuses C# that is beyond the native subset. `construct` is a noun phrase.
pub(crate) fn needs_dotnet(construct: impl std::fmt::Display) -> Diagnostic {
    let message = format!("{construct} needs .NET (TOWADA_DOTNET), and this build of towada cannot run .NET code yet");
    Diagnostic::needs(".NET", message)
}

/// An operation that gives a `bool`.
pub(crate) fn test(op: Op, args: Vec<Expr>, span: Span) -> Expr {
    Expr::new(op, args, Type::BOOL, span)
}

pub(crate) fn is_null(value: Expr) -> Expr {
    let span = value.span;
    test(Op::IsNull, vec![value], span)
}

pub(crate) fn not(condition: Expr) -> Expr {
    let (ty, span) = (condition.ty.clone(), condition.span);
    Expr::new(Op::Not, vec![condition], ty, span)
}

pub(crate) fn intrinsic(function: Intrinsic, args: Vec<Expr>, ty: Type, span: Span) -> Expr {
    Expr::new(Op::Call(function.function()), args, ty, span)
}

/// Values that are computed once, in order, before an expression that refers to them.
#[derive(Clone, Default)]
struct Bindings {
    ids: Vec<LocalId>,
    values: Vec<Expr>,
}

impl Bindings {
    fn around(mut self, body: Expr) -> Expr {
        if self.ids.is_empty() {
            return body;
        }
        let (ty, span) = (body.ty.clone(), body.span);
        self.values.push(body);
        Expr::new(Op::Let(self.ids), self.values, ty, span)
    }
}

pub(crate) struct Binder<'e> {
    environment: &'e dyn Environment,
    /// Lambda parameters and declared locals, the innermost last.
    locals: Vec<(Name, Typed)>,
    /// The next free [`LocalId`]. Ids count nesting, so the same text lowers to the same tree wherever it is written,
    /// and `GROUP BY` can match trees.
    level: u32,
    /// Set inside `checked` or `unchecked`.
    overflow: Option<Overflow>,
    /// The statement lambda whose locals may be assigned here.
    block: Option<block::Block>,
}

/// A chain's tree grows a level with each step. After this many, its value so far moves to a local.
const CHAIN_DEPTH: usize = 64;

impl<'e> Binder<'e> {
    pub(crate) fn new(environment: &'e dyn Environment) -> Self {
        Self { environment, locals: Vec::new(), level: 0, overflow: None, block: None }
    }

    pub(crate) fn bind(&mut self, expr: &ast::Expr) -> Result<Typed> {
        let operand = self.operand(expr)?;
        let mut value = self.value_of(operand, expr.span)?;
        value.expr.span = expr.span;
        Ok(value)
    }

    /// Binds an expression that must convert implicitly to `ty`.
    pub(crate) fn bind_as(&mut self, expr: &ast::Expr, ty: &Ty) -> Result<Typed> {
        match (&expr.kind, ty) {
            (_, Ty::Func(parameters, result)) => self.delegate(expr, parameters, result),
            (ExprKind::List(items), Ty::Array(item)) => self.array(items, item, ty, expr.span),
            _ => converted(self.bind(expr)?, ty),
        }
    }

    pub(crate) fn condition(&mut self, expr: &ast::Expr) -> Result<Expr> {
        Ok(self.bind_as(expr, &Ty::BOOL)?.expr)
    }

    /// The value of an expression that must be known at compile time.
    pub(crate) fn value_as(&mut self, expr: &ast::Expr, ty: &Ty) -> Result<Value> {
        evaluate(&self.bind_as(expr, ty)?.expr, self.environment.settings())
    }

    fn operand(&mut self, expr: &ast::Expr) -> Result<name::Operand> {
        let span = expr.span;
        let value = match &expr.kind {
            ExprKind::Name(name, arguments) => return self.simple_name(name, arguments),
            ExprKind::Global(name) => return self.dotted_name(vec![name.clone()], &[]),
            ExprKind::Postfix(head, suffixes) => return self.postfix(head, suffixes),
            ExprKind::Parenthesised(inner) => return self.operand(inner),
            ExprKind::Literal(literal) => constant::literal(literal, span),
            ExprKind::Interpolated(pieces) => self.interpolated(pieces, span),
            ExprKind::Variable(name) | ExprKind::SystemVariable(name) => self.environment.variable(name),
            ExprKind::Prefix(operator, operand) => self.prefix(*operator, operand, span),
            ExprKind::Cast(ty, operand) => self.explicit_cast(ty, operand),
            ExprKind::Chain(first, steps) => self.chain(first, steps),
            ExprKind::And(operands) => self.junction(Op::And, operands, span),
            ExprKind::Or(operands) => self.junction(Op::Or, operands, span),
            ExprKind::Coalesce(operands) => self.without_effects(|binder| binder.coalesce(operands, span)),
            ExprKind::Conditional(arms, otherwise) => self.conditional(arms, otherwise, span),
            ExprKind::Case(case) => self.without_effects(|binder| binder.case(case, span)),
            ExprKind::Assign(target, operator, value) => self.assignment(target, *operator, value),
            ExprKind::New(new) => self.creation(new, span),
            ExprKind::Anonymous(fields) => self.record(Record::Anonymous, fields, span),
            ExprKind::Tuple(fields) => self.record(Record::ValueTuple, fields, span),
            ExprKind::Checked(overflow, inner) => {
                let outer = self.overflow.replace(*overflow);
                let value = self.bind(inner);
                self.overflow = outer;
                value
            }
            ExprKind::Default(ty) => self.type_of(ty).and_then(|ty| ty.default_value(span)),
            ExprKind::Aggregate(call) => self.environment.aggregate(call, span).map(Typed::of),
            ExprKind::PartitionExists(table, values) => {
                self.environment.partition_exists(table, values, span).map(Typed::of)
            }
            ExprKind::Foreign(construct) => Err(needs_dotnet(construct)),
            ExprKind::Lambda(_) => Err(Diagnostic::error("a lambda has no type of its own")
                .help("cast it to a `Func<...>`, or declare it as one")),
            ExprKind::List(_) => Err(Diagnostic::error("a list in braces needs a type").help("write `new[] { ... }`")),
            ExprKind::DefaultArgument => Err(Diagnostic::error("a C# method does not take DEFAULT")),
            ExprKind::Out(..) => Err(Diagnostic::error("`out` marks an argument of a method")),
        };
        value.map(name::Operand::Value).map_err(|error| error.at(span))
    }

    fn type_of(&self, name: &ast::TypeName) -> Result<Ty> {
        self.environment.imports().resolve(name)
    }

    fn fresh_local(&mut self, ty: Type, span: Span) -> (LocalId, Expr) {
        let id = LocalId(self.level);
        self.level += 1;
        (id, Expr::new(Op::Local(id), Vec::new(), ty, span))
    }

    /// Adds `value` to `bindings`, unless it costs nothing to repeat, and gives a reference to it.
    fn share(&mut self, bindings: &mut Bindings, value: Expr) -> Expr {
        if matches!(value.op, Op::Column(_) | Op::Local(_) | Op::Literal(_)) {
            return value;
        }
        let (id, local) = self.fresh_local(value.ty.clone(), value.span);
        bindings.ids.push(id);
        bindings.values.push(value);
        local
    }

    /// Runs `body` with bindings of its own, which it fills through [`Self::share`].
    fn with_bindings(&mut self, body: impl FnOnce(&mut Self, &mut Bindings) -> Result<Typed>) -> Result<Typed> {
        let (level, mut bindings) = (self.level, Bindings::default());
        let result = self.without_effects(|binder| body(binder, &mut bindings));
        self.level = level;
        result.map(|value| Typed {
            constant: value.constant && bindings.ids.is_empty(),
            expr: bindings.around(value.expr),
            ..value
        })
    }

    /// Applies each step to the result of those before it, in a tree of bounded depth.
    fn fold_steps<S>(
        &mut self,
        first: Typed,
        steps: &[S],
        apply: impl Fn(&mut Self, Typed, &S) -> Result<Typed>,
    ) -> Result<Typed> {
        let run = |binder: &mut Self, value: Typed, steps: &[S]| {
            steps.iter().try_fold(value, |value, step| apply(binder, value, step))
        };
        if steps.len() <= CHAIN_DEPTH {
            return run(self, first, steps);
        }
        self.with_bindings(|binder, bindings| {
            steps.chunks(CHAIN_DEPTH).try_fold(first, |mut value, steps| {
                // `ThenBy` reads the keys of the call before it, and a delegate is no value.
                if value.ty.name() != "IOrderedEnumerable" && !matches!(value.ty, Ty::Func(..)) {
                    value.expr = binder.share(bindings, value.expr);
                }
                run(binder, value, steps)
            })
        })
    }
}
