//! The operators that decide which rows their operands run on.

use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder, NullBuffer};
use towada_ir::LocalId;

use super::call::Pending;
use super::frame::{Frame, Name};
use super::node::Node;
use crate::column::booleans;
use crate::datum::{Datum, Picks, merge, picks_of};
use crate::fault::Result;

pub(super) fn bind(locals: &[LocalId], args: &[Node], frame: &Frame, pending: &mut Pending) -> Result<Datum> {
    let frame = frame.nest();
    for (&local, value) in locals.iter().zip(args) {
        frame.bind(Name::Local(local), value.eval(&frame)?);
    }
    args[locals.len()].eval_lazily(&frame, pending)
}

/// A node's value on the picked rows, which are in order and not none.
fn eval_on(node: &Node, picks: &Picks, frame: &Frame) -> Result<Datum> {
    if picks.len() == frame.rows { node.eval(frame) } else { node.eval(&frame.select(picks.clone())) }
}

/// Evaluates a `bool` on the `open` rows. Gives which of them are true, and which are null if any is.
fn test(node: &Node, open: &BooleanBuffer, frame: &Frame) -> Result<(BooleanBuffer, Option<BooleanBuffer>)> {
    let rows = frame.rows;
    if node.cheap || open.count_set_bits() == rows {
        let value = node.eval(frame)?;
        return Ok((&value.truth(rows) & open, value.nulls(rows).map(|nulls| &!nulls.inner() & open)));
    }
    let picks = picks_of(open);
    let value = eval_on(node, &picks, frame)?;
    let scatter = |bits: BooleanBuffer| {
        let mut all = BooleanBufferBuilder::new(rows);
        all.append_n(rows, false);
        bits.set_indices().for_each(|index| all.set_bit(picks[index] as usize, true));
        all.finish()
    };
    Ok((scatter(value.truth(picks.len())), value.nulls(picks.len()).map(|nulls| scatter(!nulls.inner()))))
}

/// `And` when a false operand decides, `Or` when a true one does.
pub(super) fn junction(operands: &[Node], decider: bool, frame: &Frame) -> Result<Datum> {
    let mut open = BooleanBuffer::new_set(frame.rows);
    let mut unknown: Option<BooleanBuffer> = None;
    for operand in operands {
        let (truth, nulls) = test(operand, &open, frame)?;
        open = match (decider, &nulls) {
            (true, _) => &open ^ &truth,
            (false, Some(nulls)) => &truth | nulls,
            (false, None) => truth,
        };
        unknown = unknown.into_iter().chain(nulls).reduce(|a, b| &a | &b);
        if open.count_set_bits() == 0 {
            break;
        }
    }
    let nulls = unknown.map(|unknown| NullBuffer::new(!&(&unknown & &open)));
    Ok(booleans(if decider { !&open } else { open }, nulls).into())
}

pub(super) fn case(args: &[Node], frame: &Frame) -> Result<Datum> {
    let mut open = BooleanBuffer::new_set(frame.rows);
    let mut parts = Vec::new();
    for branch in args.chunks(2) {
        let (taken, value) = match branch {
            [condition, value] => (test(condition, &open, frame)?.0, value),
            _ => (open.clone(), &branch[0]),
        };
        match taken.count_set_bits() {
            0 => continue,
            count if count == frame.rows => return value.eval(frame),
            _ => {}
        }
        let picks = picks_of(&taken);
        parts.push((picks.clone(), eval_on(value, &picks, frame)?));
        open = &open ^ &taken;
        if open.count_set_bits() == 0 {
            break;
        }
    }
    Ok(merge(&parts, frame.rows)?.into())
}

pub(super) fn coalesce(operands: &[Node], frame: &Frame) -> Result<Datum> {
    let first = operands[0].eval(frame)?;
    let mut missing = first.nulls(frame.rows);
    if missing.is_none() {
        return Ok(first);
    }
    let mut open: Picks = (0..frame.rows as u32).collect();
    let mut parts = vec![(open.clone(), first)];
    for operand in &operands[1..] {
        let Some(nulls) = missing else { break };
        open = (!nulls.inner()).set_indices().map(|index| open[index]).collect();
        let value = eval_on(operand, &open, frame)?;
        missing = value.nulls(open.len());
        parts.push((open.clone(), value));
    }
    Ok(merge(&parts, frame.rows)?.into())
}
