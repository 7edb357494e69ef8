//! Picks the kernel for a call, and joins it with the call that feeds it where that saves building a value.

use std::borrow::Cow;

use towada_ir::{Comparison, Expr, LocalId, Op};

use super::split::{self, Missing, Piece};
use super::{INDEXER, Member, member_by_id, ordering, regex};
use crate::eval::Kernel;
use crate::fault::{Fault, Result};
use crate::operators::cast_is_free;

pub(crate) struct Plan<'e> {
    /// The member whose parameters name the leading arguments.
    pub(crate) member: &'static Member,
    pub(crate) kernel: Kernel,
    pub(crate) args: Vec<Cow<'e, Expr>>,
}

/// A call, seen through casts that change nothing.
#[derive(Clone, Copy)]
struct Called<'e> {
    member: &'static Member,
    expr: &'e Expr,
}

fn bare(mut expr: &Expr) -> &Expr {
    while matches!(expr.op, Op::Cast(_)) && cast_is_free(&expr.args[0].ty, &expr.ty) {
        expr = &expr.args[0];
    }
    expr
}

impl<'e> Called<'e> {
    fn of(expr: &'e Expr) -> Option<Self> {
        let expr = bare(expr);
        let Op::Call(function) = &expr.op else { return None };
        Some(Self { member: member_by_id(&function.id)?, expr })
    }

    fn name(self) -> &'static str {
        self.member.signature.name
    }

    fn is(self, owner: &str, name: &str) -> bool {
        self.name() == name && self.member.signature.owner.name() == owner
    }

    /// The call that gives the first argument.
    fn source(self) -> Option<Self> {
        Self::of(self.expr.args.first()?)
    }

    /// Another kernel over this call's arguments and some more.
    fn extended(self, kernel: Kernel, more: &'e [Expr]) -> Plan<'e> {
        Plan { member: self.member, kernel, args: self.expr.args.iter().chain(more).map(Cow::Borrowed).collect() }
    }
}

pub(crate) fn plan(expr: &Expr) -> Result<Plan<'_>> {
    let call = Called::of(expr).ok_or_else(|| Fault::unsupported(format!("the function {:?}", expr.op)))?;
    if call.name().starts_with("ThenBy") {
        return sort_keys(call);
    }
    let fused = call.source().and_then(|source| match source.is("string", "Split") {
        true => one_piece(call, source).or_else(|| searched_pieces(call, source)),
        false => group_of_match(call, source),
    });
    Ok(fused.unwrap_or_else(|| call.extended(call.member.definition.kernel, &[])))
}

/// `s.Split(..)[k]`, `.First()`, `.Last()` and `.Length` scan the text and build no list.
fn one_piece<'e>(call: Called<'e>, split: Called<'e>) -> Option<Plan<'e>> {
    let more = &call.expr.args[1..];
    let kernel: Kernel = match (call.name(), more.len()) {
        (INDEXER, 1) => |c| split::piece(c, Piece::Numbered, Missing::Index),
        ("ElementAt", 1) => |c| split::piece(c, Piece::Numbered, Missing::Range),
        ("ElementAtOrDefault", 1) => |c| split::piece(c, Piece::Numbered, Missing::Default),
        ("First", 0) => |c| split::piece(c, Piece::First, Missing::Empty),
        ("FirstOrDefault", 0) => |c| split::piece(c, Piece::First, Missing::Default),
        ("Last", 0) => |c| split::piece(c, Piece::Last, Missing::Empty),
        ("LastOrDefault", 0) => |c| split::piece(c, Piece::Last, Missing::Default),
        ("Length" | "Count", 0) => split::count,
        _ => return None,
    };
    Some(split.extended(kernel, more))
}

/// In `s.Split(' ').Where(w => w.StartsWith("@"))` only a piece that holds `@` can pass. The split is given that text
/// as one more argument and searches for it, so the predicate sees few pieces.
fn searched_pieces<'e>(call: Called<'e>, split: Called<'e>) -> Option<Plan<'e>> {
    let filters = ["Where", "Count", "LongCount", "Any", "First", "Last", "Single"];
    let [_, predicate] = call.expr.args.as_slice() else { return None };
    let Op::Lambda(parameters) = &predicate.op else { return None };
    if parameters.len() != 1 || !filters.contains(&call.name().trim_end_matches("OrDefault")) {
        return None;
    }
    let mut narrowed = split.expr.clone();
    narrowed.args.push(required_text(&predicate.args[0], parameters[0])?.clone());
    let args = vec![Cow::Owned(narrowed), Cow::Borrowed(predicate)];
    Some(Plan { member: call.member, kernel: call.member.definition.kernel, args })
}

/// A constant that `piece` must hold for the predicate to be true, or to do anything but give false.
fn required_text(predicate: &Expr, piece: LocalId) -> Option<&Expr> {
    let searches =
        |call: Called| ["StartsWith", "EndsWith", "Contains", "Equals"].iter().any(|name| call.is("string", name));
    let tests = match &predicate.op {
        Op::And => {
            let (index, text) = predicate
                .args
                .iter()
                .enumerate()
                .find_map(|(index, test)| Some((index, required_text(test, piece)?)))?;
            return (!predicate.args[..index].iter().any(Expr::can_throw)).then_some(text);
        }
        Op::Compare(Comparison::Equal) => true,
        _ => Called::of(predicate).is_some_and(searches),
    };
    let [subject, text] = bare(predicate).args.as_slice() else { return None };
    let is_text = bare(text).as_literal()?.as_str().is_some_and(|text| !text.is_empty());
    (tests && is_text && bare(subject).op == Op::Local(piece)).then(|| bare(text))
}

/// `Regex.Match(s, p).Groups[k]` searches once.
fn group_of_match<'e>(call: Called<'e>, groups: Called<'e>) -> Option<Plan<'e>> {
    let search = groups.source().filter(|search| search.is("Regex", "Match") && call.is("GroupCollection", INDEXER))?;
    Some(search.extended(|c| regex::first(c, Some(c.args.len() - 1)), &call.expr.args[1..]))
}

/// `xs.OrderBy(a).ThenByDescending(b)` is one sort. Its arguments are `xs`, then a selector, a comparer and a
/// direction for each key.
fn sort_keys(last: Called) -> Result<Plan> {
    let mut chain = vec![last];
    while let Some(call) = chain.last().filter(|call| call.name().starts_with("ThenBy")) {
        let earlier = call.source().filter(|earlier| earlier.name().contains("By") && earlier.name() != "GroupBy");
        chain.push(earlier.ok_or_else(|| Fault::unsupported("ThenBy that does not directly follow OrderBy"))?);
    }
    let mut args = vec![Cow::Borrowed(&chain[chain.len() - 1].expr.args[0])];
    for call in chain.iter().rev() {
        let (comparer, descending) = ordering::key_constants(call.name(), call.expr.span);
        let comparer = call.expr.args.get(2).map_or(Cow::Owned(comparer), Cow::Borrowed);
        args.extend([Cow::Borrowed(&call.expr.args[1]), comparer, Cow::Owned(descending)]);
    }
    Ok(Plan { member: last.member, kernel: last.member.definition.kernel, args })
}
