//! What a file's footer says, for people.

use std::collections::BTreeSet;

use towada_ir::{Diagnostic, Kind};

use super::footer::Footer;
use super::{Gauge, explain, fetcher_of};
use crate::InputFile;
use crate::columnar::declared_type;
use crate::description::{Description, LeafDescription};
use crate::parquet::metadata::{Encoding, Group};
use crate::parquet::schema::{Leaf, Logical, Physical};
use crate::parquet::{Result, codec};

pub(crate) fn describe(file: &InputFile) -> Result<Description, Diagnostic> {
    let mut fetcher = fetcher_of(file)?;
    let footer = Footer::read(&mut fetcher).map_err(|flaw| explain(flaw, &fetcher))?;
    let groups = (0..footer.groups.len()).map(|index| footer.group(index, &|_| true));
    let groups = groups.collect::<Result<Vec<_>>>().map_err(|flaw| explain(flaw, &fetcher))?;
    let schema = &footer.schema;
    let column =
        |field: &arrow_schema::FieldRef| (field.name().clone(), declared_type(field.data_type(), field.is_nullable()));
    Ok(Description {
        writer: footer.writer.clone(),
        rows: footer.groups.iter().map(|group| group.rows).sum(),
        groups: groups.len(),
        columns: schema.fields().iter().map(column).collect(),
        leaves: (0..schema.leaves.len()).map(|index| describe_leaf(&footer, index, &groups)).collect(),
    })
}

fn describe_leaf(footer: &Footer, index: usize, groups: &[Group]) -> LeafDescription {
    let (leaf, chunks) = (&footer.schema.leaves[index], || groups.iter().map(|group| &group.chunks[index]));
    let kind = declared_type(&leaf.data_type, false).map_or(Kind::Bytes, |ty| ty.kind);
    let gauge = Gauge { index, leaf: leaf.clone(), kind, is_ordered: footer.trusts_order(index), losses: None };
    // The list has those of levels and of a dictionary's own page too.
    let of_values = |all: &[Encoding]| {
        let is_special =
            |encoding: &Encoding| ![Encoding::PLAIN, Encoding::RLE, Encoding::BIT_PACKED].contains(encoding);
        let special: Vec<String> = all.iter().copied().filter(is_special).map(Encoding::name).collect();
        let usual = if all.contains(&Encoding::PLAIN) { Encoding::PLAIN } else { Encoding::RLE };
        if special.is_empty() { vec![usual.name()] } else { special }
    };
    let joined = |names: BTreeSet<String>| Vec::from_iter(names).join(", ");
    let has = |name: &str, has: bool| has.then(|| name.to_owned());
    let indexes = chunks()
        .flat_map(|chunk| [has("pages", chunk.column_index.is_some()), has("bloom", chunk.bloom_filter.is_some())]);
    LeafDescription {
        path: leaf.path.join("."),
        stored_type: stored_type(leaf),
        encodings: joined(chunks().flat_map(|chunk| of_values(&chunk.encodings)).collect()),
        codec: joined(chunks().map(|chunk| codec::name_of(chunk.codec).to_owned()).collect()),
        indexes: joined(indexes.flatten().collect()),
        bytes: chunks().fold(0, |sum, chunk| sum.saturating_add(chunk.bytes)),
        nulls: chunks().try_fold(0u64, |sum, chunk| sum.checked_add(chunk.statistics.nulls?)),
        bounds: gauge.file_bounds(groups),
        kind: gauge.kind,
    }
}

fn stored_type(leaf: &Leaf) -> String {
    let physical = match leaf.physical {
        Physical::Fixed => format!("fixed({})", leaf.width),
        other => format!("{other:?}").to_lowercase(),
    };
    let unit = |unit: i64| ["?", "ms", "us", "ns"].get(unit as usize).unwrap_or(&"?");
    match leaf.logical {
        Logical::None | Logical::Opaque => physical,
        Logical::Decimal { precision, scale } => format!("decimal({precision},{scale})"),
        Logical::Time { unit: own } => format!("time({})", unit(own)),
        Logical::Timestamp { unit: own, is_utc } => {
            format!("timestamp({}{})", unit(own), if is_utc { ", UTC" } else { "" })
        }
        Logical::Integer { bits, is_signed } => format!("{}int{bits}", if is_signed { "" } else { "u" }),
        other => format!("{other:?}").to_lowercase(),
    }
}
