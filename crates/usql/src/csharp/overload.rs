//! Overload resolution: named arguments, `params`, type inference, and the choice of the best member.

use std::cmp::Ordering;

use towada_ir::{Diagnostic, Expr, Kind, Op, Result, Span};
use towada_kernels::csharp::{CONSTRUCTOR, Form, INDEXER, Member, Mode, TypeRef, exists_in_dotnet, members};

use super::conversion::{boxed, converts, mismatch, widens};
use super::creation::array_of;
use super::lambda::Callable;
use super::name::{Method, Operand};
use super::ty::Substitution;
use super::{Binder, Ty, Typed, converted, needs_dotnet};
use crate::syntax::ast::{self, ExprKind, Name, TypeKind};

pub(super) struct Argument {
    name: Option<Name>,
    passed: Passed,
    span: Span,
}

enum Passed {
    Value(Typed),
    Callable(Callable),
    /// The variable of an `out` argument, whether it is declared there, and its type unless that is `var`.
    Out {
        name: Name,
        declares: bool,
        ty: Option<Ty>,
    },
}

impl Argument {
    pub(super) fn of(value: Typed) -> Self {
        Self { name: None, span: value.span(), passed: Passed::Value(value) }
    }

    pub(super) fn value(&self) -> Option<&Typed> {
        if let Passed::Value(value) = &self.passed { Some(value) } else { None }
    }

    fn described(&self) -> String {
        match &self.passed {
            Passed::Value(value) => value.ty.to_string(),
            Passed::Callable(_) => "a lambda".to_owned(),
            Passed::Out { name, .. } => format!("out {name}"),
        }
    }
}

/// A member that the arguments fit.
struct Candidate {
    member: &'static Member,
    /// For each argument, its parameter's place and the type that it converts to.
    targets: Vec<(usize, Ty)>,
    /// Whether the `params` array is made from the arguments.
    expanded: bool,
    given: Substitution,
}

/// Why a member does not fit.
enum Misfit {
    Shape,
    Argument(Diagnostic),
    /// An argument has an error of its own, such as one in a lambda's body.
    Own(Diagnostic),
}

/// The types whose members a value of `ty` has, nearest first.
pub(super) fn owners(ty: &Ty) -> Vec<Ty> {
    let mut owners = ty.lineage();
    owners.push(Ty::named("object", Vec::new()));
    owners
}

impl Binder<'_> {
    pub(super) fn arguments(&mut self, written: &[ast::Argument]) -> Result<Vec<Argument>> {
        let mut arguments = Vec::new();
        for (index, ast::Argument { name, value }) in written.iter().enumerate() {
            if let Some(items) = object_array(value).filter(|_| index + 1 == written.len()) {
                for item in items {
                    arguments.push(Argument::of(self.bind_as(item, &Ty::named("object", Vec::new()))?));
                }
                break;
            }
            let passed = match &value.without_parentheses().kind {
                ExprKind::Lambda(lambda) => Passed::Callable(Callable::lambda(lambda.clone(), value.span)),
                ExprKind::Out(ty, name) => {
                    let stated = ty
                        .as_ref()
                        .filter(|ty| !matches!(&ty.kind, TypeKind::Named(path, _) if &*path.last().text == "var"));
                    let existing =
                        self.local(&name.text).filter(|_| ty.is_none()).map(|local| self.locals[local].1.ty.clone());
                    Passed::Out {
                        name: name.clone(),
                        declares: ty.is_some(),
                        ty: stated.map(|ty| self.type_of(ty)).transpose()?.or(existing),
                    }
                }
                _ => match self.operand(value)? {
                    Operand::Method(method) => Passed::Callable(Callable::group(*method, value.span)),
                    operand => {
                        let mut bound = self.value_of(operand, value.span)?;
                        bound.expr.span = value.span;
                        Passed::Value(bound)
                    }
                },
            };
            arguments.push(Argument { name: name.clone(), passed, span: value.span });
        }
        Ok(arguments)
    }

    /// Calls a static method of the library, or a constructor, with values.
    pub(crate) fn call_static(&mut self, owner: &Ty, name: &str, values: Vec<Typed>, span: Span) -> Result<Typed> {
        let method = Method {
            owner: owner.clone(),
            receiver: None,
            name: Name { text: name.into(), span },
            type_arguments: Vec::new(),
        };
        self.resolve(method, &[Form::Method, Form::Operator], values.into_iter().map(Argument::of).collect(), span)
    }

    pub(super) fn call_operator(&mut self, symbol: &str, operands: Vec<Typed>) -> Option<Typed> {
        let (owner, span) = (operands[0].ty.clone(), operands[0].span().to(operands[operands.len() - 1].span()));
        self.call_static(&owner, symbol, operands, span).ok()
    }

    /// Calls the best overload of the nearest type that has one which fits.
    pub(super) fn resolve(
        &mut self,
        method: Method,
        forms: &[Form],
        mut arguments: Vec<Argument>,
        span: Span,
    ) -> Result<Typed> {
        let (mut tried, mut misfits) = (Vec::new(), Vec::new());
        for owner in owners(&method.owner) {
            let mut best: Option<Candidate> = None;
            for member in members(owner.name(), &method.name.text) {
                let signature = &member.signature;
                if !forms.contains(&signature.form) {
                    continue;
                }
                tried.push(member);
                if signature.is_static == method.receiver.is_some() {
                    continue;
                }
                let expandable = signature.parameters.last().is_some_and(|last| last.mode == Mode::Params);
                let mut fit = self.fit(member, &owner, &method, &mut arguments, false);
                if fit.is_err() && expandable {
                    fit = self.fit(member, &owner, &method, &mut arguments, true);
                }
                match fit {
                    Ok(candidate) if best.as_ref().is_none_or(|best| is_better(&candidate, best, &arguments)) => {
                        best = Some(candidate)
                    }
                    Ok(_) => {}
                    Err(misfit) => misfits.push(misfit),
                }
            }
            if let Some(best) = best {
                return self.emit(best, method.receiver, arguments, span).map_err(|error| error.at(span));
            }
        }
        Err(self.no_overload(&method, &tried, misfits, &arguments).at(span))
    }

    fn fit(
        &mut self,
        member: &'static Member,
        owner: &Ty,
        method: &Method,
        arguments: &mut [Argument],
        expanded: bool,
    ) -> Result<Candidate, Misfit> {
        let signature = &member.signature;
        let places = places(member, arguments, expanded).ok_or(Misfit::Shape)?;
        if passes_as_objects(member, arguments) {
            return Err(Misfit::Own(needs_dotnet("a `string[]` passed as `params object[]`")));
        }
        let mut given = Substitution::new();
        infer(&signature.owner, owner, &mut given, 0);
        if !signature.is_static && Ty::substituted(&signature.owner, &given).as_ref() != Some(owner) {
            return Err(Misfit::Shape);
        }
        // An extension method's type arguments begin with those that its receiver gives.
        let stated = &method.type_arguments;
        if !stated.is_empty() {
            let own = stated
                .len()
                .checked_sub(signature.generics.len())
                .filter(|&skipped| skipped == 0 || skipped == given.len());
            given.extend(signature.generics.iter().copied().zip(stated[own.ok_or(Misfit::Shape)?..].iter().cloned()));
        }
        let fixed = given.len();
        let pattern = |place: usize| match &signature.parameters[place].ty {
            TypeRef::Array(item) if expanded && signature.parameters[place].mode == Mode::Params => &**item,
            ty => ty,
        };
        for (argument, &place) in arguments.iter().zip(&places) {
            if let Some(value) = argument.value() {
                infer(pattern(place), &value.ty, &mut given, fixed);
            }
        }
        for (argument, &place) in arguments.iter_mut().zip(&places) {
            if let (Passed::Callable(callable), TypeRef::Func(inputs, result)) = (&mut argument.passed, pattern(place))
            {
                let inputs = inputs.iter().map(|input| Ty::substituted(input, &given)).collect::<Option<Vec<_>>>();
                let inputs = inputs.filter(|inputs| callable.takes(inputs.len())).ok_or(Misfit::Shape)?;
                if let Some(ty) = self.body_of(callable, &inputs).map_err(Misfit::Own)?.result_type() {
                    infer(result, &ty, &mut given, fixed);
                }
            }
        }
        let mut targets = Vec::new();
        for (argument, place) in arguments.iter_mut().zip(places) {
            let target = Ty::substituted(pattern(place), &given).ok_or(Misfit::Shape)?;
            match (&mut argument.passed, &target, signature.parameters[place].mode == Mode::Out) {
                (Passed::Value(value), _, false) if converts(value, &target) => {}
                (Passed::Value(value), _, false) => {
                    return Err(Misfit::Argument(mismatch(&value.ty, &target).at(argument.span)));
                }
                (Passed::Callable(callable), Ty::Func(inputs, result), _) => {
                    self.body_of(callable, inputs)
                        .map_err(Misfit::Own)?
                        .check_result(result)
                        .map_err(Misfit::Argument)?;
                }
                (Passed::Out { ty, .. }, _, true) if ty.as_ref().is_none_or(|ty| *ty == target) => {}
                _ => return Err(Misfit::Shape),
            }
            targets.push((place, target));
        }
        Ty::substituted(&signature.result, &given).ok_or(Misfit::Shape)?;
        Ok(Candidate { member, targets, expanded, given })
    }

    fn emit(
        &mut self,
        chosen: Candidate,
        receiver: Option<Typed>,
        arguments: Vec<Argument>,
        span: Span,
    ) -> Result<Typed> {
        let signature = &chosen.member.signature;
        let resolved =
            |pattern: &TypeRef| Ty::substituted(pattern, &chosen.given).expect("a member that fits has all its types");
        let mut args = Vec::new();
        if let Some(receiver) = receiver {
            args.push(if signature.owner.name() == "object" { boxed(receiver)? } else { receiver.expr });
        }
        let mut ordered: Vec<_> = chosen.targets.iter().zip(arguments).collect();
        ordered.sort_by_key(|((place, _), _)| *place);
        let (mut spread, mut out) = (Vec::new(), None);
        for ((place, target), argument) in ordered {
            let is_spread = chosen.expanded && signature.parameters[*place].mode == Mode::Params;
            let arg = match (argument.passed, target) {
                (Passed::Callable(mut callable), Ty::Func(inputs, result)) => {
                    self.body_of(&mut callable, inputs)?.clone().lambda(result)?
                }
                (Passed::Value(value), _) if target.name() == "IEnumerable" && value.ty != Ty::Null && !is_spread => {
                    value.expr
                }
                (Passed::Value(value), _) => converted(value, target)?.expr,
                (Passed::Out { name, declares, .. }, _) => {
                    out = Some((name, declares, target));
                    continue;
                }
                (Passed::Callable(_), _) => unreachable!("a lambda fits only a delegate"),
            };
            if is_spread && !target.is_object() { spread.push(arg) } else { args.push(arg) }
        }
        if let Some(last) = signature.parameters.last().filter(|last| last.mode == Mode::Params) {
            let ty = resolved(&last.ty);
            if chosen.expanded && !ty.item().is_some_and(|item| item.is_object()) {
                args.push(array_of(spread, &ty, span)?.expr);
            }
        }
        let call = Op::Call(chosen.member.function());
        match out {
            Some((name, declares, ty)) => {
                self.try_parse(Expr::new(call, args, ty.or_null().ir()?, span), &name, declares, ty)
            }
            None => Typed::operation(call, args, resolved(&signature.result).within_limit()?, span),
        }
    }

    fn no_overload(
        &self,
        method: &Method,
        tried: &[&Member],
        misfits: Vec<Misfit>,
        arguments: &[Argument],
    ) -> Diagnostic {
        let Method { owner, name, .. } = method;
        let shown = match &*name.text {
            CONSTRUCTOR => format!("new {owner}"),
            INDEXER => format!("{owner}[]"),
            _ => format!("{owner}.{name}"),
        };
        if tried.is_empty() {
            return if &*name.text == CONSTRUCTOR {
                needs_dotnet(format!("`{shown}`"))
            } else {
                self.unknown_member(method, true)
            };
        }
        if tried.iter().all(|member| member.signature.is_static == method.receiver.is_some()) {
            return match method.receiver {
                Some(_) => Diagnostic::error(format!("`{shown}` is static")).help(format!(
                    "write `{shown}`, with the type's namespace if a column has its name, as in `System.DateTime`"
                )),
                None => Diagnostic::error(format!("`{shown}` is not static")).help(format!("write `value.{name}`")),
            };
        }
        let mut faults = Vec::new();
        for misfit in misfits {
            match misfit {
                Misfit::Own(error) => return error,
                Misfit::Argument(error) => faults.push(error),
                Misfit::Shape => {}
            }
        }
        let call = format!(
            "`{shown}` with ({})",
            arguments.iter().take(8).map(Argument::described).collect::<Vec<_>>().join(", ")
        );
        // We know every overload of the types whose members we can list. Another type may have more in .NET.
        let is_open = exists_in_dotnet(tried[0].signature.owner.name(), "any other").is_none();
        if faults.is_empty() && is_open
            || arguments.iter().filter_map(Argument::value).any(|value| value.ty.is_object())
        {
            return needs_dotnet(call);
        }
        let help = match faults.iter().position(|fault| fault.help.is_some()) {
            _ if faults.len() == 1 => return faults.remove(0),
            Some(index) if faults.iter().all(|fault| fault.span == faults[0].span) => {
                faults.swap_remove(index).help.unwrap_or_default()
            }
            _ => {
                let lists = tried.iter().take(6).map(|member| {
                    let types: Vec<_> =
                        member.signature.parameters.iter().map(|parameter| parameter.ty.to_string()).collect();
                    format!("({})", types.join(", "))
                });
                format!(
                    "it takes {}{}",
                    lists.collect::<Vec<_>>().join(" or "),
                    if tried.len() > 6 { ", and more" } else { "" }
                )
            }
        };
        Diagnostic::error(format!("cannot call {call}")).help(help)
    }
}

/// The items of `new object[] { ... }`, which stand for themselves as `params` arguments.
fn object_array(expr: &ast::Expr) -> Option<&[ast::Expr]> {
    let ExprKind::New(new) = &expr.kind else { return None };
    let TypeKind::Array(item, 1) = &new.ty.as_ref()?.kind else { return None };
    let TypeKind::Named(path, _) = &item.kind else { return None };
    new.items.as_deref().filter(|_| matches!(&*path.last().text, "object" | "Object"))
}

/// Whether C# would pass the last argument, an array of strings, as the `params object[]` itself. No kernel takes that.
fn passes_as_objects(member: &Member, arguments: &[Argument]) -> bool {
    let parameters = &member.signature.parameters;
    let is_strings = |value: &Typed| matches!(&value.ty, Ty::Array(item) if **item == Ty::STRING);
    arguments.len() == parameters.len()
        && parameters.last().is_some_and(|last| matches!(&last.ty, TypeRef::Array(item) if item.name() == "object"))
        && arguments.last().and_then(Argument::value).is_some_and(is_strings)
}

/// The parameter that each argument goes to, if every parameter gets one.
fn places(member: &Member, arguments: &[Argument], expanded: bool) -> Option<Vec<usize>> {
    let parameters = &member.signature.parameters;
    let required = parameters.len() - usize::from(expanded);
    if arguments.len() < required || (!expanded && arguments.len() > required) {
        return None;
    }
    let place = |(index, argument): (usize, &Argument)| match &argument.name {
        Some(name) => parameters.iter().position(|parameter| parameter.name == &*name.text),
        None => Some(index.min(parameters.len() - 1)),
    };
    let places: Vec<usize> = arguments.iter().enumerate().map(place).collect::<Option<_>>()?;
    (0..required).all(|parameter| places.contains(&parameter)).then_some(places)
}

/// Learns type parameters from a value's type. Those after the first `fixed` may still widen.
fn infer(pattern: &TypeRef, ty: &Ty, given: &mut Substitution, fixed: usize) {
    match (pattern, ty) {
        (_, Ty::Null) => {}
        (TypeRef::Generic(name), _) => match given.iter().position(|entry| entry.0 == *name) {
            Some(index) if index >= fixed && widens(&given[index].1, ty) => given[index].1 = ty.clone(),
            Some(_) => {}
            None => given.push((name, ty.clone())),
        },
        (TypeRef::Array(item), Ty::Array(actual)) => infer(item, actual, given, fixed),
        (TypeRef::Nullable(plain), _) => infer(plain, ty.plain(), given, fixed),
        (TypeRef::Func(inputs, result), Ty::Func(actual_inputs, actual_result)) => {
            let actual = actual_inputs.iter().chain([&**actual_result]);
            inputs.iter().chain([&**result]).zip(actual).for_each(|(pattern, ty)| infer(pattern, ty, given, fixed));
        }
        (TypeRef::Named(name, patterns), _) if !patterns.is_empty() => {
            let actual = ty.arguments_for(name).unwrap_or_default();
            patterns.iter().zip(&actual).for_each(|(pattern, ty)| infer(pattern, ty, given, fixed));
        }
        _ => {}
    }
}

/// C#'s "better function member": no conversion is worse and one is better, or else it is the more specific.
fn is_better(candidate: &Candidate, other: &Candidate, arguments: &[Argument]) -> bool {
    let orders =
        arguments.iter().zip(candidate.targets.iter().zip(&other.targets)).map(|(argument, ((_, own), (_, rival)))| {
            match (&argument.passed, own, rival) {
                (Passed::Callable(callable), Ty::Func(inputs, own), Ty::Func(_, rival)) => {
                    closer(callable.result_for(inputs).as_ref(), own, rival)
                }
                _ => closer(argument.value().map(|value| &value.ty), own, rival),
            }
        });
    let orders: Vec<Ordering> = orders.collect();
    if orders.iter().any(|order| order.is_ne()) {
        return !orders.contains(&Ordering::Greater);
    }
    let generality = |candidate: &Candidate| (candidate.given.len(), candidate.expanded);
    generality(candidate) < generality(other)
}

/// `Less` if `from` converts better to the first type than to the second.
fn closer(from: Option<&Ty>, first: &Ty, second: &Ty) -> Ordering {
    let beats = |one: &Ty, other: &Ty| {
        let signed_first = one.numeric().is_some_and(Kind::is_signed) && other.numeric().is_some_and(Kind::is_unsigned);
        from != Some(other) && (from == Some(one) || widens(one, other) || (signed_first && !widens(other, one)))
    };
    beats(second, first).cmp(&beats(first, second))
}
