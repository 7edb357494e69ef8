//! A file's schema: the flat list in its footer, and the tree of lists, structs and leaves that the list means.

use std::sync::Arc;

use arrow_schema::{DataType, Field, Fields, IntervalUnit, TimeUnit};
use towada_ir::limits;

use super::thrift::{Input, Output};
use super::{Flaw, Result, ensure};

/// In the order of their numbers in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Physical {
    Bool,
    Int32,
    Int64,
    Int96,
    Float,
    Double,
    Bytes,
    Fixed,
}

/// What a physical type stands for. Times have a unit: 1 is milliseconds, 2 microseconds and 3 nanoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Logical {
    #[default]
    None,
    String,
    Map,
    List,
    Decimal {
        precision: i64,
        scale: i64,
    },
    Date,
    Time {
        unit: i64,
    },
    Timestamp {
        unit: i64,
        is_utc: bool,
    },
    Integer {
        bits: i64,
        is_signed: bool,
    },
    Null,
    Uuid,
    Float16,
    /// Read as the physical type, whose order it does not share.
    Opaque,
}

const REQUIRED: i64 = 0;
const OPTIONAL: i64 = 1;
const REPEATED: i64 = 2;

#[derive(Clone, Default)]
pub(super) struct Element {
    name: Arc<str>,
    physical: Option<Physical>,
    fixed_bytes: usize,
    repetition: i64,
    children: usize,
    logical: Logical,
}

pub(super) struct Schema {
    pub columns: Vec<Node>,
    pub leaves: Vec<Leaf>,
}

#[derive(Clone)]
pub(super) struct Node {
    pub name: Arc<str>,
    pub shape: Shape,
    pub place: Place,
}

#[derive(Clone)]
pub(super) enum Shape {
    Leaf(usize),
    Struct(Vec<Node>),
    List { item: Box<Node>, is_map: bool },
}

/// What the levels say of a node.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    /// The number of lists around it.
    pub repetition: u32,
    /// The definition level from which the innermost of those lists has an item.
    pub exists_from: u32,
    /// The definition level from which it is not null.
    pub defined_from: u32,
    pub is_optional: bool,
}

#[derive(Clone)]
pub(super) struct Leaf {
    pub path: Vec<Arc<str>>,
    pub physical: Physical,
    /// The size of a plain value, or 0 if it varies.
    pub width: usize,
    pub logical: Logical,
    pub data_type: DataType,
    pub place: Place,
}

impl Element {
    pub(super) fn read(input: &mut Input) -> Result<Self> {
        use Physical::*;
        let (mut element, mut converted, mut scale, mut precision) = (Self::default(), None, 0, 0);
        input.fields(|input, id| {
            match id {
                1 => {
                    let physical = [Bool, Int32, Int64, Int96, Float, Double, Bytes, Fixed].get(input.size()? as usize);
                    element.physical = Some(*physical.ok_or(Flaw::Corrupt("a column has an unknown type"))?);
                }
                2 => element.fixed_bytes = input.int()?.clamp(0, i32::MAX.into()) as usize,
                3 => element.repetition = input.int()?,
                4 => element.name = input.string()?.into(),
                5 => element.children = input.size()? as usize,
                6 => converted = Some(input.int()?),
                7 => scale = input.int()?,
                8 => precision = input.int()?,
                10 => input.fields(|input, id| Logical::read(input, id).map(|logical| element.logical = logical))?,
                _ => input.skip()?,
            }
            Ok(())
        })?;
        if let (Logical::None | Logical::Opaque, Some(converted)) = (element.logical, converted) {
            element.logical = match converted {
                0 | 4 | 19 => Logical::String,
                1 | 2 => Logical::Map,
                3 => Logical::List,
                5 => Logical::Decimal { precision, scale },
                6 => Logical::Date,
                7 | 8 => Logical::Time { unit: converted - 6 },
                9 | 10 => Logical::Timestamp { unit: converted - 8, is_utc: true },
                11..=18 => Logical::Integer { bits: 8 << ((converted - 11) % 4), is_signed: converted >= 15 },
                _ => Logical::Opaque,
            };
        }
        Ok(element)
    }

    /// Gives each type in both the old way and the new.
    pub(super) fn write(&self, is_root: bool, out: &mut Output) {
        self.physical.inspect(|&physical| out.i32(1, physical as i32));
        if self.physical == Some(Physical::Fixed) {
            out.i32(2, self.fixed_bytes as i32);
        }
        if !is_root {
            out.i32(3, self.repetition as i32);
        }
        out.binary(4, self.name.as_bytes());
        if self.physical.is_none() {
            out.i32(5, self.children as i32);
        }
        let (converted, variant) = match self.logical {
            Logical::String => (Some(0), 1),
            Logical::Map => (Some(1), 2),
            Logical::List => (Some(3), 3),
            Logical::Decimal { .. } => (Some(5), 5),
            Logical::Date => (Some(6), 6),
            Logical::Timestamp { unit, .. } => (Some(8 + unit as i32), 8),
            Logical::Integer { bits, is_signed } => (Some(8 + bits.ilog2() as i32 + 4 * i32::from(is_signed)), 10),
            Logical::Uuid => (None, 14),
            _ => return,
        };
        converted.inspect(|&converted| out.i32(6, converted));
        if let Logical::Decimal { precision, scale } = self.logical {
            out.i32(7, scale as i32);
            out.i32(8, precision as i32);
        }
        out.nested(10, |union| union.nested(variant, |out| self.logical.write_details(out)));
    }

    /// The list for a file with these ordinary columns.
    pub(super) fn list(fields: &[Field]) -> Vec<Self> {
        let mut elements = vec![Self { name: "schema".into(), children: fields.len(), ..Self::default() }];
        fields.iter().for_each(|field| Self::push(field, &mut elements));
        elements
    }

    fn push(field: &Field, elements: &mut Vec<Self>) {
        use Physical::*;
        let repetition = if field.is_nullable() { OPTIONAL } else { REQUIRED };
        let named = Self { name: field.name().as_str().into(), repetition, ..Self::default() };
        let integer = |bits, is_signed| Logical::Integer { bits, is_signed };
        let (physical, fixed_bytes, logical) = match field.data_type() {
            DataType::Struct(fields) => {
                elements.push(Self { children: fields.len(), ..named });
                return fields.iter().for_each(|field| Self::push(field, elements));
            }
            DataType::List(item) => {
                elements.push(Self { children: 1, logical: Logical::List, ..named });
                elements.push(Self { name: "list".into(), children: 1, repetition: REPEATED, ..Self::default() });
                return Self::push(item, elements);
            }
            DataType::Map(entries, _) => {
                elements.push(Self { children: 1, logical: Logical::Map, ..named });
                let at = elements.len();
                Self::push(entries, elements);
                return elements[at].repetition = REPEATED;
            }
            DataType::Boolean => (Bool, 0, Logical::None),
            DataType::Int8 => (Int32, 0, integer(8, true)),
            DataType::UInt8 => (Int32, 0, integer(8, false)),
            DataType::Int16 => (Int32, 0, integer(16, true)),
            DataType::UInt16 => (Int32, 0, integer(16, false)),
            DataType::Int32 => (Int32, 0, Logical::None),
            DataType::UInt32 => (Int32, 0, integer(32, false)),
            DataType::Int64 => (Int64, 0, Logical::None),
            DataType::UInt64 => (Int64, 0, integer(64, false)),
            DataType::Float32 => (Float, 0, Logical::None),
            DataType::Float64 => (Double, 0, Logical::None),
            DataType::Date32 => (Int32, 0, Logical::Date),
            DataType::Timestamp(unit, zone) => {
                let unit = if *unit == TimeUnit::Millisecond { 1 } else { 2 };
                (Int64, 0, Logical::Timestamp { unit, is_utc: zone.is_some() })
            }
            &DataType::Decimal128(precision, scale) => {
                let physical = if precision <= 9 {
                    Int32
                } else if precision <= 18 {
                    Int64
                } else {
                    Fixed
                };
                let bits = 129 - crate::columnar::TENS[usize::from(precision)].leading_zeros() as usize;
                (physical, bits.div_ceil(8), Logical::Decimal { precision: precision.into(), scale: scale.into() })
            }
            DataType::FixedSizeBinary(_) => (Fixed, 16, Logical::Uuid),
            DataType::Utf8View => (Bytes, 0, Logical::String),
            _ => (Bytes, 0, Logical::None),
        };
        elements.push(Self { physical: Some(physical), fixed_bytes, logical, ..named });
    }
}

impl Logical {
    fn read(input: &mut Input, variant: i64) -> Result<Self> {
        let mut details = [0; 3];
        input.fields(|input, id| match (variant, id) {
            (5, 1 | 2) | (10, 1) => input.int().map(|number| details[id as usize] = number),
            (7 | 8, 1) | (10, 2) => input.bool().map(|flag| details[id as usize] = flag.into()),
            (7 | 8, 2) => input.variant().map(|unit| details[2] = unit),
            _ => input.skip(),
        })?;
        let [_, first, second] = details;
        Ok(match variant {
            1 | 4 | 12 => Logical::String,
            2 => Logical::Map,
            3 => Logical::List,
            5 => Logical::Decimal { scale: first, precision: second },
            6 => Logical::Date,
            7 => Logical::Time { unit: second },
            8 => Logical::Timestamp { is_utc: first != 0, unit: second },
            10 => Logical::Integer { bits: first, is_signed: second != 0 },
            11 => Logical::Null,
            14 => Logical::Uuid,
            15 => Logical::Float16,
            _ => Logical::Opaque,
        })
    }

    fn write_details(self, out: &mut Output) {
        match self {
            Logical::Decimal { precision, scale } => {
                out.i32(1, scale as i32);
                out.i32(2, precision as i32);
            }
            Logical::Timestamp { unit, is_utc } => {
                out.bool(1, is_utc);
                out.variant(2, unit as u8);
            }
            Logical::Integer { bits, is_signed } => {
                out.byte(1, bits as u8);
                out.bool(2, is_signed);
            }
            _ => {}
        }
    }
}

impl Schema {
    pub(super) fn new(elements: &[Element]) -> Result<Self> {
        let mut builder = Builder { rest: elements, path: Vec::new(), leaves: Vec::new() };
        let root = builder.next()?;
        let columns = builder.children(root, Place::default(), 0)?;
        Ok(Self { columns, leaves: builder.leaves })
    }

    pub(super) fn fields(&self) -> Fields {
        self.columns.iter().map(|node| self.field(node)).collect()
    }

    fn field(&self, node: &Node) -> Field {
        let data_type = match &node.shape {
            Shape::Leaf(leaf) => self.leaves[*leaf].data_type.clone(),
            Shape::Struct(fields) => DataType::Struct(fields.iter().map(|field| self.field(field)).collect()),
            Shape::List { item, is_map: true } => DataType::Map(self.field(item).into(), false),
            Shape::List { item, .. } => DataType::List(self.field(item).into()),
        };
        Field::new(&*node.name, data_type, node.place.is_optional)
    }
}

struct Builder<'a> {
    rest: &'a [Element],
    path: Vec<Arc<str>>,
    leaves: Vec<Leaf>,
}

impl<'a> Builder<'a> {
    fn next(&mut self) -> Result<&'a Element> {
        self.rest.split_off_first().ok_or(Flaw::Corrupt("the schema ends early"))
    }

    fn children(&mut self, parent: &Element, place: Place, depth: usize) -> Result<Vec<Node>> {
        (0..parent.children).map(|_| self.field(place, depth)).collect()
    }

    fn deeper(depth: usize) -> Result<usize> {
        let refusal = || Flaw::refused(limits::DATA_DEPTH.exceeded("the schema is nested too deeply"));
        Some(depth + 1).filter(|&depth| depth <= limits::DATA_DEPTH.max).ok_or_else(refusal)
    }

    /// The next element. One that repeats, outside a list or map, is a list that cannot be null.
    fn field(&mut self, outer: Place, depth: usize) -> Result<Node> {
        let element = self.next()?;
        let is_optional = element.repetition == OPTIONAL;
        let place = Place { defined_from: outer.defined_from + u32::from(is_optional), is_optional, ..outer };
        if element.repetition != REPEATED {
            return self.value(element, place, depth);
        }
        let item = Box::new(self.value(element, place.of_items(), Self::deeper(depth)?)?);
        Ok(Node { name: element.name.clone(), shape: Shape::List { item, is_map: false }, place })
    }

    fn value(&mut self, element: &Element, place: Place, depth: usize) -> Result<Node> {
        self.path.push(element.name.clone());
        let holds_repeated = element.children == 1 && self.rest.first().is_some_and(|next| next.repetition == REPEATED);
        let shape = match (element.physical, element.logical) {
            (Some(physical), _) if element.children == 0 => {
                self.leaves.push(Leaf::new(element, physical, place, self.path.clone())?);
                Shape::Leaf(self.leaves.len() - 1)
            }
            (_, Logical::List | Logical::Map) if holds_repeated => self.list(element, place, Self::deeper(depth)?)?,
            _ => Shape::Struct(self.children(element, place, Self::deeper(depth)?)?),
        };
        self.path.pop();
        Ok(Node { name: element.name.clone(), shape, place })
    }

    /// By the format's rules for the lists of old writers, in which the repeated element is itself the item.
    fn list(&mut self, list: &Element, place: Place, depth: usize) -> Result<Shape> {
        let (repeated, place) = (self.next()?, place.of_items());
        let is_map = list.logical == Logical::Map && repeated.children == 2;
        let is_item = repeated.children != 1
            || (list.logical == Logical::List
                && (&*repeated.name == "array"
                    || repeated.name.strip_suffix("_tuple") == Some(&list.name)
                    || self
                        .rest
                        .first()
                        .is_some_and(|next| next.repetition == REPEATED && repeated.logical == Logical::List)));
        let item = if is_item {
            // A map and its entries are one level.
            self.value(repeated, place, depth - usize::from(is_map))?
        } else {
            self.path.push(repeated.name.clone());
            let item = self.field(place, depth)?;
            self.path.pop();
            item
        };
        Ok(Shape::List { item: Box::new(item), is_map })
    }
}

impl Node {
    /// The indexes of its leaves, in order.
    pub(super) fn leaves(&self) -> Vec<usize> {
        match &self.shape {
            Shape::Leaf(leaf) => vec![*leaf],
            Shape::List { item, .. } => item.leaves(),
            Shape::Struct(fields) => fields.iter().flat_map(Node::leaves).collect(),
        }
    }
}

impl Place {
    fn of_items(self) -> Self {
        let level = self.defined_from + 1;
        Self { repetition: self.repetition + 1, exists_from: level, defined_from: level, is_optional: false }
    }
}

impl Leaf {
    fn new(element: &Element, physical: Physical, place: Place, path: Vec<Arc<str>>) -> Result<Self> {
        use Physical::*;
        let width = match physical {
            Bool => 1,
            Int32 | Float => 4,
            Int64 | Double => 8,
            Int96 => 12,
            Bytes => 0,
            Fixed => element.fixed_bytes,
        };
        ensure(width > 0 || physical == Bytes, "a column of fixed size has none")?;
        let units = [TimeUnit::Millisecond, TimeUnit::Microsecond, TimeUnit::Nanosecond];
        let data_type = match (physical, element.logical) {
            (_, Logical::Null) => DataType::Null,
            (Int32 | Int64 | Bytes | Fixed, Logical::Decimal { precision, scale: scale @ 0..=76 }) => {
                let (precision, scale) = (precision.clamp(1, 76) as u8, scale as i8);
                match physical {
                    Int32 => DataType::Decimal32(precision, scale),
                    Int64 => DataType::Decimal64(precision, scale),
                    _ if precision <= 38 => DataType::Decimal128(precision, scale),
                    _ => DataType::Decimal256(precision, scale),
                }
            }
            (Int32, Logical::Date) => DataType::Date32,
            (Int32, Logical::Time { unit: 1 }) => DataType::Time32(TimeUnit::Millisecond),
            (Int64, Logical::Time { unit: unit @ 2..=3 }) => DataType::Time64(units[unit as usize - 1]),
            (Int64, Logical::Timestamp { unit: unit @ 1..=3, .. }) => {
                DataType::Timestamp(units[unit as usize - 1], None)
            }
            // No declared type takes this one, and so the column is refused if a script names it.
            (_, Logical::Decimal { .. } | Logical::Time { .. } | Logical::Timestamp { .. } | Logical::Date) => {
                DataType::Interval(IntervalUnit::MonthDayNano)
            }
            (Int32, Logical::Integer { bits: 8, is_signed }) => {
                if is_signed {
                    DataType::Int8
                } else {
                    DataType::UInt8
                }
            }
            (Int32, Logical::Integer { bits: 16, is_signed }) => {
                if is_signed {
                    DataType::Int16
                } else {
                    DataType::UInt16
                }
            }
            (Int32, Logical::Integer { is_signed: false, .. }) => DataType::UInt32,
            (Int64, Logical::Integer { is_signed: false, .. }) => DataType::UInt64,
            (Bool, _) => DataType::Boolean,
            (Int32, _) => DataType::Int32,
            (Int64, _) => DataType::Int64,
            (Int96, _) => DataType::Timestamp(TimeUnit::Nanosecond, None),
            (Float, _) => DataType::Float32,
            (Double, _) => DataType::Float64,
            (Fixed, Logical::Float16) if width == 2 => DataType::Float16,
            (Bytes | Fixed, Logical::String) => DataType::Utf8View,
            (Fixed, Logical::Uuid) if width == 16 => DataType::FixedSizeBinary(16),
            (Bytes | Fixed, _) => DataType::BinaryView,
        };
        Ok(Self { path, physical, width, logical: element.logical, data_type, place })
    }

    pub(super) fn is_unsigned(&self) -> bool {
        matches!(self.logical, Logical::Integer { is_signed: false, .. } | Logical::Uuid)
    }
}
