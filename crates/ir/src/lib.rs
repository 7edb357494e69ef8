//! The typed job graph that every front end lowers to, and its rewrites.
//!
//! A [`Job`] is a DAG of rowsets and the outputs that they feed. It is plain serialisable data that names no
//! language and no engine: each language's rules for null, overflow and order are spelt out in its nodes.

mod aggregate;
pub mod catalog;
mod diagnostic;
pub mod explain;
mod expr;
mod files;
mod format;
mod host;
mod job;
pub mod limits;
mod node;
mod predicate;
mod rewrite;
mod set_operation;
mod table_access;
mod types;
mod value;
mod window;

pub use aggregate::{AggregateCall, AggregateFunction};
pub use diagnostic::{Cause, Diagnostic, Result, Severity, Span, closest, excerpt};
pub use expr::{Arithmetic, Comparison, Expr, Function, LocalId, Op, Overflow};
pub use files::{DatePart, PathPart, PathPattern, Scan, ScanColumn, ScanSource, VirtualColumn, VirtualSource};
pub use format::{
    CharFormat, CodePage, Codec, ColumnOptions, ColumnarOutput, InputFormat, OutputFormat, TextDialect, TextInput,
    TextOutput, TimeUnit,
};
pub use host::{FileInfo, Host};
pub use job::{Destination, Job, NodeId, Output, Settings};
pub use node::{Explode, Join, JoinKind, Limit, Node, Operator, SortKey};
pub use predicate::{Bounds, Predicate, Test};
pub use rewrite::optimise;
pub use set_operation::{Duplicates, SetOperation};
pub use table_access::TableWrite;
pub use types::{Column, Kind, Type};
pub use value::{Real, Value};
pub use window::{Frame, Window, WindowCall, WindowFunction};
