//! Choosing the leaves that a declared type needs, and building lists and structs from their levels.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, ListArray, StructArray};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::Field;

use super::column::ColumnReader;
use crate::columnar::Source;
use crate::parquet::schema::{Node, Place, Shape};
use crate::parquet::{Flaw, Result};

const DISAGREE: Flaw = Flaw::Corrupt("its levels disagree");

/// The node without what none of the sources names. A struct keeps one field at least, which says where it is null.
pub(super) fn narrowed(node: &Node, sources: &[&Source]) -> Node {
    let shape = match &node.shape {
        Shape::Leaf(_) => node.shape.clone(),
        Shape::List { item, is_map } => {
            let items =
                sources.iter().filter_map(|source| if let Source::Items(item) = source { Some(&**item) } else { None });
            Shape::List { item: Box::new(narrowed(item, &items.collect::<Vec<_>>())), is_map: *is_map }
        }
        Shape::Struct(fields) => {
            let parts = sources.iter().flat_map(|&source| match source {
                Source::Fields(parts) => parts.as_slice(),
                _ => std::slice::from_ref(source),
            });
            let mut named = std::collections::HashMap::<&str, Vec<&Source>>::new();
            for part in parts {
                if let Source::Member(name, source) = part {
                    named.entry(name).or_default().push(source);
                }
            }
            let mut kept: Vec<Node> =
                fields.iter().filter_map(|field| Some(narrowed(field, &named.remove(&*field.name)?))).collect();
            if kept.is_empty() {
                kept.extend(fields.first().map(|field| narrowed(field, &[])));
            }
            Shape::Struct(kept)
        }
    };
    Node { name: node.name.clone(), shape, place: node.place }
}

/// Builds a node, and takes its leaves from the front of `leaves`: each one's reader, and the values that it just read.
pub(super) fn assemble(node: &Node, leaves: &mut &[(&ColumnReader, ArrayRef)]) -> Result<ArrayRef> {
    let (first, place) = (leaves.first().ok_or(Flaw::Corrupt("a group has no columns"))?, node.place);
    let (repetitions, definitions) = (&first.0.repetitions, &first.0.definitions);
    let levels = || definitions.iter().zip(repetitions.iter().chain(std::iter::repeat(&0)));
    let starts = |place: Place, (&definition, &repetition): (&u32, &u32)| {
        repetition <= place.repetition && definition >= place.exists_from
    };
    let nulls = || {
        let valid = levels().filter(|&levels| starts(place, levels)).map(|(&level, _)| level >= place.defined_from);
        Some(valid.collect::<NullBuffer>()).filter(|nulls| nulls.null_count() > 0)
    };
    match &node.shape {
        Shape::Leaf(_) => {
            *leaves = &leaves[1..];
            Ok(first.1.clone())
        }
        Shape::Struct(fields) => {
            let parts = fields.iter().map(|field| Ok((&*field.name, assemble(field, leaves)?)));
            structure(parts.collect::<Result<_>>()?, nulls())
        }
        Shape::List { item, .. } => {
            let (mut offsets, mut count) = (Vec::new(), 0);
            for levels in levels() {
                offsets.extend(starts(place, levels).then_some(count));
                count += i32::from(starts(item.place, levels));
            }
            offsets.push(count);
            let items = assemble(item, leaves)?;
            let field = Field::new_list_field(items.data_type().clone(), true);
            let list = ListArray::try_new(field.into(), OffsetBuffer::new(offsets.into()), items, nulls());
            Ok(Arc::new(list.map_err(|_| DISAGREE)?))
        }
    }
}

pub(super) fn structure(parts: Vec<(&str, ArrayRef)>, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
    let (fields, parts): (Vec<_>, Vec<_>) =
        parts.into_iter().map(|(name, part)| (Field::new(name, part.data_type().clone(), true), part)).unzip();
    Ok(Arc::new(StructArray::try_new(fields.into(), parts, nulls).map_err(|_| DISAGREE)?))
}
