//! What a kernel is given: its arguments as typed readers, its lambdas, and a place to keep what it has parsed.

use std::any::Any;
use std::cell::{RefCell, RefMut};
use std::collections::BTreeMap;
use std::ops::Range;

use arrow_array::{ArrayRef, NullArray, new_empty_array};
use towada_ir::{Kind, Type};
use towada_values::Clock;

use super::frame::{Frame, Name};
use super::node::Node;
use crate::column::{Input, Output, Reader, collect};
use crate::csharp::Member;
use crate::datum::{Datum, Picks};
use crate::fault::{Class, Fault, Result};
use crate::layout::arrow_type;
use crate::list::Lists;
use crate::memo::Memo;
use crate::text::{Writer, write_texts};

/// Gives an array of [`Call::rows`] rows. It may give lists of bytes for a `byte[]`.
pub(crate) type Kernel = fn(&Call) -> Result<ArrayRef>;

/// How sequences are lazy. A row's sequence stops short of the first item whose lambda threw, and the fault waits here
/// under the row's number. It is raised only if something reads past that end.
pub(crate) type Pending = BTreeMap<usize, Fault>;

/// One call in an expression.
pub(super) struct Site {
    member: &'static Member,
    kernel: Kernel,
    state: RefCell<Option<Box<dyn Any + Send>>>,
}

impl Site {
    pub(super) fn new(member: &'static Member, kernel: Kernel) -> Self {
        Self { member, kernel, state: RefCell::new(None) }
    }

    pub(super) fn run(&self, node: &Node, frame: &Frame, pending: &mut Pending) -> Result<Datum> {
        let mut args = Vec::with_capacity(node.args.len());
        for arg in &node.args {
            args.push(match arg.lambda_parameters() {
                Some(_) => Datum::from(std::sync::Arc::new(NullArray::new(0)) as ArrayRef),
                None if args.is_empty() && self.member.is_lazy() => arg.eval_lazily(frame, pending)?,
                None => arg.eval(frame)?,
            });
        }
        let scalar = args.iter().all(Datum::is_scalar) && !self.member.is_volatile() && pending.is_empty();
        let rows = if scalar { 1 } else { frame.rows };
        let waiting = RefCell::new(std::mem::take(pending));
        let call = Call { args: &args, rows, ty: &node.ty, nodes: &node.args, site: self, frame, pending: waiting };
        let mut array = (self.kernel)(&call)?;
        *pending = call.pending.into_inner();
        if node.ty.kind == Kind::Bytes && array.data_type().is_nested() {
            array = Lists::new(&array.into(), rows)?.into_bytes()?;
        }
        debug_assert_eq!((array.len(), array.data_type()), (rows, &arrow_type(&node.ty)), "{}", self.member.text);
        Ok(if scalar { Datum::scalar(array) } else { array.into() })
    }
}

pub(crate) struct Call<'a> {
    /// A lambda's place holds no value.
    pub(crate) args: &'a [Datum],
    /// At least one.
    pub(crate) rows: usize,
    pub(crate) ty: &'a Type,
    /// At first, the faults that wait at the end of the first argument, if the definition is lazy.
    pub(crate) pending: RefCell<Pending>,
    nodes: &'a [Node],
    site: &'a Site,
    frame: &'a Frame<'a>,
}

/// A parameter that only some overloads have.
pub(crate) struct Optional<'a, T: Input<'a>>(Option<Reader<'a, T>>);

impl<'a, T: Input<'a>> Optional<'a, T> {
    #[inline(always)]
    pub(crate) fn at(&self, row: usize) -> Option<T> {
        self.0.as_ref().map(|reader| reader.at(row))
    }

    pub(crate) fn is_scalar(&self) -> bool {
        self.0.as_ref().is_none_or(Reader::is_scalar)
    }
}

impl<'a> Call<'a> {
    pub(crate) fn member(&self) -> &'static Member {
        self.site.member
    }

    /// An argument's type, or the result type of a lambda.
    pub(crate) fn arg_type(&self, index: usize) -> &'a Type {
        &self.nodes[index].seen
    }

    pub(crate) fn clock(&self) -> Result<&'a Clock> {
        let context = self.frame.context;
        if let Some(clock) = context.clock.get() {
            return Ok(clock);
        }
        let clock = Clock::new(&context.settings.time_zone, context.settings.start_micros)?;
        Ok(context.clock.get_or_init(|| clock))
    }

    /// What this call site keeps between batches.
    pub(crate) fn state<T: Any + Send + Default>(&self) -> RefMut<'a, T> {
        RefMut::map(self.site.state.borrow_mut(), |state| {
            state.get_or_insert_with(|| Box::new(T::default())).downcast_mut().expect("a kernel has one type of state")
        })
    }

    /// The site's state as a [`Memo`] that has begun the batch.
    pub(crate) fn memo<V: Any + Send>(&self, constant: bool) -> RefMut<'a, Memo<V>> {
        let mut memo = self.state::<Memo<V>>();
        memo.begin(constant);
        memo
    }

    /// An argument that must not be null.
    pub(crate) fn required(&self, index: usize) -> Result<&'a Datum> {
        let arg = &self.args[index];
        if arg.nulls(self.rows).is_some() { Err(self.member().null_argument(index)) } else { Ok(arg) }
    }

    /// Throws for a null, unless `T` is an `Option`.
    pub(crate) fn read<T: Input<'a>>(&self, index: usize) -> Result<Reader<'a, T>> {
        Ok(Reader::new(if T::NULLABLE { &self.args[index] } else { self.required(index)? }))
    }

    /// Where the parameter of this name is among the arguments.
    pub(crate) fn position(&self, name: &str) -> Option<usize> {
        self.member().position(name)
    }

    pub(crate) fn optional<T: Input<'a>>(&self, name: &str) -> Result<Optional<'a, T>> {
        Ok(Optional(self.position(name).map(|index| self.read(index)).transpose()?))
    }

    pub(crate) fn lists(&self, index: usize) -> Result<Lists> {
        Lists::new(self.required(index)?, self.rows)
    }

    /// The column of a function of each row's leading arguments.
    #[inline(always)]
    pub(crate) fn map<A: Arguments<'a>, O: Output>(&self, mut value: impl FnMut(A) -> O) -> Result<ArrayRef> {
        let readers = A::readers(self)?;
        collect(self.rows, |row| Ok(value(A::get(&readers, row))))
    }

    #[inline(always)]
    pub(crate) fn try_map<A: Arguments<'a>, O: Output, E: Into<Fault>>(
        &self,
        mut value: impl FnMut(A) -> Result<O, E>,
    ) -> Result<ArrayRef> {
        let readers = A::readers(self)?;
        collect(self.rows, |row| value(A::get(&readers, row)).map_err(Into::into))
    }

    /// The column of the text that `write` gives for each row's leading arguments.
    #[inline(always)]
    pub(crate) fn write<A: Arguments<'a>>(
        &self,
        mut write: impl FnMut(A, &mut Writer) -> Result<()>,
    ) -> Result<ArrayRef> {
        let readers = A::readers(self)?;
        write_texts(self.rows, |row, out| write(A::get(&readers, row), out))
    }

    /// Calls a lambda `count` times. `owners` gives the row that each call belongs to.
    pub(crate) fn apply(
        &self,
        lambda: usize,
        parameters: &[ArrayRef],
        count: usize,
        owners: impl FnOnce() -> Picks,
    ) -> Result<ArrayRef> {
        let node = &self.nodes[lambda];
        if count == 0 {
            return Ok(new_empty_array(&arrow_type(&node.ty)));
        }
        let frame = if node.is_closed() { self.frame.detached(count) } else { self.frame.select(owners()) };
        for (&local, values) in node.lambda_parameters().unwrap_or_default().iter().zip(parameters) {
            frame.bind(Name::Local(local), values.clone().into());
        }
        node.args[0].eval(&frame)?.column(count)
    }

    /// Calls a lambda on each item, and its position if the lambda takes that too. Gives the lists, compact, and a
    /// result for each item. A list is cut before an item that throws, and the fault is left [`Call::pending`].
    pub(crate) fn apply_to_items(&self, lambda: usize, lists: Lists) -> Result<(Lists, ArrayRef)> {
        let lists = lists.compact()?;
        let indexed = self.nodes[lambda].lambda_parameters().is_some_and(|locals| locals.len() > 1);
        let positions = indexed.then(|| i32::array(lists.label(|_, position| position as i32), None));
        self.apply_to_pairs(lambda, lists, positions)
    }

    /// The same for compact lists, with any second parameter for each item.
    pub(crate) fn apply_to_pairs(
        &self,
        lambda: usize,
        lists: Lists,
        second: Option<ArrayRef>,
    ) -> Result<(Lists, ArrayRef)> {
        let parameters: Vec<_> = [lists.items.clone()].into_iter().chain(second).collect();
        let run = |lists: &Lists, values: &[ArrayRef]| self.apply(lambda, values, lists.items.len(), || lists.owners());
        match run(&lists, &parameters) {
            Err(fault) if fault.class() == Class::Thrown => {}
            results => return Ok((lists, results?)),
        }

        // Some item throws. Halve the items until each row's first such item stands alone.
        let owners = lists.owners();
        let mut ends: Vec<_> = (0..lists.rows).map(|row| lists.range(row).end).collect();
        let (mut parts, mut done): (Vec<Range<usize>>, _) = (vec![Range { start: 0, end: owners.len() }], 0);
        while let Some(part) = parts.pop() {
            let (start, count) = (part.start.max(done), part.end.saturating_sub(part.start.max(done)));
            if count == 0 {
                continue;
            }
            let values: Vec<_> = parameters.iter().map(|values| values.slice(start, count)).collect();
            match self.apply(lambda, &values, count, || owners.slice(start, count)) {
                Ok(_) => {}
                Err(fault) if fault.class() != Class::Thrown => return Err(fault),
                Err(fault) if count == 1 => {
                    let row = owners[start] as usize;
                    done = std::mem::replace(&mut ends[row], start);
                    self.pending.borrow_mut().insert(row, fault);
                }
                Err(_) => parts.extend([start + count / 2..part.end, start..start + count / 2]),
            }
        }
        let cut = |values| lists.with(values).narrow(|row, range| Ok(range.start..ends[row]));
        let parameters = parameters.into_iter().map(cut).collect::<Result<Vec<_>>>()?;
        let values: Vec<_> = parameters.iter().map(|lists| lists.items.clone()).collect();
        let results = run(&parameters[0], &values)?;
        let lists = parameters[0].clone();
        Ok((lists, results))
    }

    /// Drops the pending faults of the rows whose consumer stopped in time.
    pub(crate) fn forgive(&self, stopped: impl Fn(usize) -> bool) {
        self.pending.borrow_mut().retain(|&row, _| !stopped(row));
    }

    /// Raises a pending fault, for a consumer that has read to the end.
    pub(crate) fn settle(&self) -> Result<()> {
        self.pending.borrow_mut().pop_first().map_or(Ok(()), |(_, fault)| Err(fault))
    }
}

/// A kernel's first argument, or a tuple of its first few.
pub(crate) trait Arguments<'a> {
    type Readers;

    fn readers(call: &Call<'a>) -> Result<Self::Readers>;
    fn get(readers: &Self::Readers, row: usize) -> Self;
}

impl<'a, T: Input<'a>> Arguments<'a> for T {
    type Readers = Reader<'a, T>;

    fn readers(call: &Call<'a>) -> Result<Self::Readers> {
        call.read(0)
    }

    #[inline(always)]
    fn get(reader: &Self::Readers, row: usize) -> Self {
        reader.at(row)
    }
}

macro_rules! tuples {
    ($(($($T:ident $index:tt),*))*) => {$(
        impl<'a, $($T: Input<'a>),*> Arguments<'a> for ($($T,)*) {
            type Readers = ($(Reader<'a, $T>,)*);

            fn readers(call: &Call<'a>) -> Result<Self::Readers> {
                Ok(($(call.read($index)?,)*))
            }

            #[inline(always)]
            fn get(readers: &Self::Readers, row: usize) -> Self {
                ($(readers.$index.at(row),)*)
            }
        }
    )*};
}

tuples!((A 0, B 1) (A 0, B 1, C 2));
