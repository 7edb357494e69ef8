//! Statement lambdas without loops, lowered to one flat list of bindings.
//!
//! Each assignment binds a new local, which takes the new value on the rows that reach it and the old one elsewhere:
//!
//! ```text
//! s => { int n; if (int.TryParse(s, out n)) return n; return -1; }
//! s => let p = TryParse(s), n = p ?? 0, c = p != null in (c ? n : -1)
//! ```

use towada_ir::{Arithmetic, Diagnostic, Expr, Op, Result};

use super::{Binder, Bindings, Ty, Typed, converted, is_null, needs_dotnet, not, test};
use crate::syntax::ast::{self, Code, CodeKind, ExprKind, Name};

pub(super) struct Block {
    bindings: Bindings,
    reach: Reach,
    returns: Vec<(Reach, Typed)>,
    /// Where the block's own locals start. Those before are captured, and are never assigned.
    own_locals: usize,
}

/// Which rows get to a place in the block.
#[derive(Clone)]
pub(super) enum Reach {
    All,
    Where(Expr),
    None,
}

impl Binder<'_> {
    /// The block's bindings, when each `return` but the last is reached, and what each returns.
    pub(super) fn run_block(&mut self, code: &[Code], own_locals: usize) -> Result<(Bindings, Vec<Expr>, Vec<Typed>)> {
        self.block = Some(Block { bindings: Bindings::default(), reach: Reach::All, returns: Vec::new(), own_locals });
        self.run_all(code)?;
        let block = self.block.take().expect("a block outlives its statements");
        if !matches!(block.reach, Reach::None) {
            return Err(Diagnostic::error("this lambda can end without returning a value"));
        }
        let (reaches, results): (Vec<_>, Vec<_>) = block.returns.into_iter().unzip();
        let conditions = reaches.into_iter().take(results.len() - 1).filter_map(|reach| match reach {
            Reach::Where(condition) => Some(condition),
            Reach::All | Reach::None => None,
        });
        Ok((block.bindings, conditions.collect(), results))
    }

    fn run_all(&mut self, code: &[Code]) -> Result<()> {
        let locals = self.locals.len();
        for statement in code {
            if !matches!(self.reach(), Reach::None) {
                self.run(statement).map_err(|error| error.at(statement.span))?;
            }
        }
        self.locals.truncate(locals);
        Ok(())
    }

    fn run(&mut self, code: &Code) -> Result<()> {
        match &code.kind {
            CodeKind::Block(code) => self.run_all(code)?,
            CodeKind::Declare(ty, locals) => {
                let ty = ty.as_ref().map(|ty| self.type_of(ty)).transpose()?;
                for (name, value) in locals {
                    let value = match (value, &ty) {
                        (Some(value), Some(ty)) => self.bind_as(value, ty)?,
                        (Some(value), None) => self.bind(value)?,
                        (None, Some(ty)) => ty.default_value(name.span)?,
                        (None, None) => return Err(Diagnostic::error("`var` needs a value to take its type from")),
                    };
                    let value = self.settle(value, None)?;
                    self.locals.push((name.clone(), value));
                }
            }
            CodeKind::Expr(expr) => {
                // The value is dropped, but it may throw.
                let value = self.bind(expr)?;
                self.settle(value, None)?;
            }
            CodeKind::If(arms, otherwise) => self.run_branches(arms, otherwise.as_deref())?,
            CodeKind::Return(value) => {
                let value =
                    self.bind(value.as_ref().ok_or_else(|| Diagnostic::error("this `return` needs a value"))?)?;
                let block = self.block.as_mut().expect("a statement is in a block");
                block.returns.push((std::mem::replace(&mut block.reach, Reach::None), value));
            }
            CodeKind::Foreign(construct) => return Err(needs_dotnet(construct)),
        }
        Ok(())
    }

    fn run_branches(&mut self, arms: &[(ast::Expr, Code)], otherwise: Option<&Code>) -> Result<()> {
        let mut exits = Vec::new();
        for (condition, body) in arms {
            let (condition, before) = (self.settled_condition(condition)?, self.reach());
            self.narrow(|| condition.clone());
            self.run(body)?;
            exits.push(self.reach());
            self.set_reach(before);
            self.narrow(|| not(condition));
        }
        otherwise.map(|body| self.run(body)).transpose()?;
        exits.push(self.reach());
        let open = exits
            .into_iter()
            .filter_map(|exit| if let Reach::Where(condition) = exit { Some(condition) } else { None });
        let reach =
            Expr::junction(Op::Or, open.collect()).map_or(Reach::None, |any| Reach::Where(self.bind_in_block(any)));
        self.set_reach(reach);
        Ok(())
    }

    /// Binds code that runs on only some rows, or more than once, where the block's locals cannot be assigned.
    pub(super) fn without_effects<T>(&mut self, bind: impl FnOnce(&mut Self) -> T) -> T {
        let block = self.block.take();
        let result = bind(self);
        self.block = block;
        result
    }

    pub(super) fn reach(&self) -> Reach {
        self.block.as_ref().map_or(Reach::All, |block| block.reach.clone())
    }

    pub(super) fn set_reach(&mut self, reach: Reach) {
        if let Some(block) = &mut self.block {
            block.reach = reach;
        }
    }

    /// In a block, leaves out the rows for which a settled condition is false.
    pub(super) fn narrow(&mut self, condition: impl FnOnce() -> Expr) {
        let reach = match self.block.as_ref().map(|block| block.reach.clone()) {
            Some(Reach::All) => condition(),
            Some(Reach::Where(before)) => {
                let span = before.span;
                self.bind_in_block(test(Op::And, vec![before, condition()], span))
            }
            Some(Reach::None) | None => return,
        };
        self.set_reach(Reach::Where(reach));
    }

    /// A condition that, in a block, is computed once and can be referred to freely.
    pub(super) fn settled_condition(&mut self, expr: &ast::Expr) -> Result<Expr> {
        let condition = self.bind_as(expr, &Ty::BOOL)?;
        Ok(if self.block.is_some() { self.settle(condition, None)?.expr } else { condition.expr })
    }

    /// Computes a value on the rows that reach it. Other rows get `otherwise`, or the type's default.
    fn settle(&mut self, value: Typed, otherwise: Option<Expr>) -> Result<Typed> {
        let (default, span) = (value.ty.default_value(value.span())?.expr, value.span());
        let is_free = otherwise.is_none() && matches!(value.expr.op, Op::Literal(_) | Op::Local(_) | Op::Column(_));
        let expr = match self.reach() {
            Reach::Where(reached) if !is_free => {
                let ty = default.ty.clone();
                Expr::new(Op::Case, vec![reached, value.expr, otherwise.unwrap_or(default)], ty, span)
            }
            _ => value.expr,
        };
        Ok(Typed::new(self.bind_in_block(expr), value.ty))
    }

    fn bind_in_block(&mut self, value: Expr) -> Expr {
        let mut block = self.block.take().expect("only a block settles values");
        let local = self.share(&mut block.bindings, value);
        self.block = Some(block);
        local
    }

    fn assignable(&self, name: &Name) -> Result<usize> {
        let index = self.local(&name.text).ok_or_else(|| {
            Diagnostic::error(format!("`{name}` is not a local, so it cannot be assigned"))
                .at(name.span)
                .help("to compare, write `==`")
        })?;
        match &self.block {
            Some(block) if index >= block.own_locals => Ok(index),
            _ => Err(needs_dotnet(format!("assigning to `{name}` here")).at(name.span)),
        }
    }

    fn assign(&mut self, local: usize, value: Typed) -> Result<Typed> {
        let old = self.locals[local].1.clone();
        self.locals[local].1 = self.settle(converted(value, &old.ty)?, Some(old.expr))?;
        Ok(self.locals[local].1.clone())
    }

    pub(super) fn assignment(
        &mut self,
        target: &ast::Expr,
        operator: Option<Arithmetic>,
        value: &ast::Expr,
    ) -> Result<Typed> {
        let ExprKind::Name(name, _) = &target.kind else {
            return Err(needs_dotnet("assigning to a member or an item"));
        };
        let local = self.assignable(name)?;
        let old = self.locals[local].1.clone();
        let mut value = self.bind(value)?;
        if let Some(operator) = operator {
            // A compound assignment narrows its result only if the right side itself would fit.
            let (ty, narrows) = (old.ty.clone(), super::conversion::converts(&value, &old.ty));
            value = self.arithmetic(operator, old, value)?;
            if narrows {
                value = self.cast_to(value, &ty)?;
            }
        }
        self.assign(local, value)
    }

    /// `TryParse(..., out name)`, given the call that is null where it fails.
    pub(super) fn try_parse(&mut self, call: Expr, name: &Name, declares: bool, ty: &Ty) -> Result<Typed> {
        let (default, span) = (ty.default_value(call.span)?, call.span);
        if self.block.is_none() && declares {
            return Err(needs_dotnet("an `out` variable that is not in a statement lambda"));
        }
        if declares {
            self.locals.push((name.clone(), default.clone()));
        }
        let local = self.assignable(name)?;
        let parsed = self.settle(Typed::new(call, ty.or_null()), None)?.expr;
        self.assign(local, Typed::operation(Op::Coalesce, vec![parsed.clone(), default.expr], ty.clone(), span)?)?;
        Ok(Typed::of(not(is_null(parsed))))
    }
}
