//! Taking lists and structs apart into leaves, and the levels that say where each value belongs.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};

use super::chunk::ChunkBuilder;
use crate::parquet::schema::{Node, Shape};

/// The levels of one value, or of a null or empty list above it.
#[derive(Clone, Copy)]
pub(super) struct Level {
    pub repetition: u16,
    pub definition: u16,
}

/// Appends a tidy ordinary column to the builders of its leaves.
pub(super) fn shred(node: &Node, array: &ArrayRef, builders: &mut [ChunkBuilder]) {
    match node.shape {
        Shape::Leaf(leaf) => builders[leaf].push_flat(array),
        _ => descend(node, array, vec![Level { repetition: 0, definition: 0 }; array.len()], array.len(), builders),
    }
}

/// `levels` are those that lead to the node. The ones that reach its innermost list have a slot each in `array`.
fn descend(node: &Node, array: &ArrayRef, mut levels: Vec<Level>, rows: usize, builders: &mut [ChunkBuilder]) {
    let place = node.place;
    let has_slot = |level: &Level| u32::from(level.definition) >= place.exists_from;
    if place.is_optional {
        let (slots, nulls) = (levels.iter_mut().filter(|level| has_slot(level)), array.nulls());
        for (_, level) in slots.enumerate().filter(|&(slot, _)| nulls.is_none_or(|nulls| nulls.is_valid(slot))) {
            level.definition = place.defined_from as u16;
        }
    }
    match &node.shape {
        Shape::Leaf(leaf) => builders[*leaf].push_nested(array, &levels, rows),
        Shape::Struct(fields) => {
            let parts = fields.iter().zip(array.as_struct().columns());
            parts.for_each(|(field, part)| descend(field, part, levels.clone(), rows, builders));
        }
        Shape::List { item, .. } => {
            let (offsets, items): (_, ArrayRef) = match array.as_map_opt() {
                Some(map) => (map.offsets(), std::sync::Arc::new(map.entries().clone())),
                None => (array.as_list::<i32>().offsets(), array.as_list::<i32>().values().clone()),
            };
            let later = Level { repetition: item.place.repetition as u16, definition: item.place.exists_from as u16 };
            let (mut lengths, mut inner) = (offsets.lengths(), Vec::with_capacity(levels.len() + items.len()));
            for level in levels {
                match if has_slot(&level) { lengths.next().unwrap_or(0) } else { 0 } {
                    0 => inner.push(level),
                    length => {
                        inner.push(Level { definition: later.definition, ..level });
                        inner.extend(std::iter::repeat_n(later, length - 1));
                    }
                }
            }
            descend(item, &items, inner, rows, builders);
        }
    }
}
