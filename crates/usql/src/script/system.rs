//! System variables, and the functions that ask about files at compile time.

use std::time::{SystemTime, UNIX_EPOCH};

use towada_ir::{Diagnostic, Expr, InputFormat, Job, Kind, Operator, Result, Type, Value, closest, excerpt};

use super::{Compiler, suggesting};
use crate::csharp::{Record, Ty, Typed};
use crate::files::decode_path;
use crate::syntax::ast::{self, Name};

/// Flags that change nothing here, since what they switched on is always on.
#[rustfmt::skip]
const IDLE_FLAGS: [&str; 8] = [
    "FileSetV2Dot5", "AsyncCompilerStoreAccess", "InputFileGrouping", "GZipOutput", "EnableParquetUdos",
    "DataPartitionedOutput", "DIAGNOSTICS", "EnforceMaxTableFileReadThreshold",
];

/// What `SET` has said, which holds for the whole script.
pub(super) struct Switches {
    empty_is_null: bool,
    lax_utf8: bool,
    diagnostics: bool,
    job_id: [u8; 16],
}

impl Switches {
    pub(super) fn new() -> Self {
        Self { empty_is_null: false, lax_utf8: false, diagnostics: false, job_id: fastrand::u128(..).to_le_bytes() }
    }

    pub(super) fn apply(&self, job: &mut Job) {
        for node in &mut job.nodes {
            if let Operator::Scan(scan) = &mut node.operator
                && let InputFormat::Text(text) = &mut scan.format
            {
                (text.empty_is_null, text.lax_utf8) = (self.empty_is_null, self.lax_utf8);
            }
        }
    }
}

impl Compiler<'_> {
    pub(super) fn set(&mut self, name: &Name, value: &ast::Expr) -> Result<()> {
        match &*name.text {
            "@@FeaturePreviews" | "@@InternalDebug" => {
                let flags = self.text(value)?;
                for flag in flags.split([',', ';']).map(str::trim).filter(|flag| !flag.is_empty()) {
                    self.set_flag(flag).unwrap_or_else(|problem| self.report.add(problem.at(value.span)));
                }
            }
            "@@Diagnostics" => {
                // The release notes set it to "on" as well as to true.
                self.switches.diagnostics = match self.text(value).as_deref() {
                    Ok(state @ ("on" | "off")) => state == "on",
                    _ => self.constant(value, &Ty::BOOL)? == Value::Bool(true),
                };
            }
            _ => {
                let near = closest(&name.text, ["@@FeaturePreviews", "@@InternalDebug", "@@Diagnostics"]);
                let error = Diagnostic::error(format!("{name} is not a setting")).at(name.span);
                return Err(suggesting(error, near));
            }
        }
        Ok(())
    }

    fn set_flag(&mut self, flag: &str) -> Result<()> {
        let (name, state) = flag.split_once(':').map_or((flag, ""), |(name, state)| (name.trim(), state.trim()));
        let is = |known: &str| known.eq_ignore_ascii_case(name);
        let on = state.eq_ignore_ascii_case("on");
        if !IDLE_FLAGS.into_iter().chain(["EmptyStringAsNullWhenQuoting", "USQLLaxUtf8Validation"]).any(is) {
            return Err(Diagnostic::warning(format!("the flag `{}` is unknown, and has no effect", excerpt(name))));
        }
        if !on && !state.eq_ignore_ascii_case("off") {
            return Err(Diagnostic::error(format!("the flag `{name}` needs `:on` or `:off`")));
        }
        if is("EmptyStringAsNullWhenQuoting") {
            self.switches.empty_is_null = on;
        } else if is("USQLLaxUtf8Validation") {
            self.switches.lax_utf8 = on;
        }
        Ok(())
    }

    pub(super) fn system_variable(&self, name: &Name) -> Result<Typed> {
        let record = |fields: Vec<(&str, Ty, Value)>| {
            let (types, values): (_, Vec<_>) =
                fields.into_iter().map(|(name, ty, value)| ((name.into(), ty), value)).unzip();
            (Ty::Record(Record::Anonymous, types), Value::List(values.into()))
        };
        let (ty, value) = match &*name.text {
            "@@Diagnostics" => (Ty::BOOL, Value::Bool(self.switches.diagnostics)),
            "@@JobInfo" => {
                let account = record(vec![("Name", Ty::STRING, Value::string("local"))]);
                let date = utc(i128::from(self.options.settings.start_micros) * 1000);
                let submit = record(vec![
                    ("Alias", Ty::STRING, Value::string("user@localhost")),
                    ("Date", Ty::Scalar(Kind::DateTime).or_null(), date),
                ]);
                record(vec![
                    ("Id", Ty::Scalar(Kind::Guid).or_null(), Value::Fixed(self.switches.job_id)),
                    ("Name", Ty::STRING, Value::string(self.options.job_name.as_str())),
                    ("Priority", Ty::INT.or_null(), Value::Int(1000)),
                    ("Allocation", Ty::INT.or_null(), Value::Int(1)),
                    ("Account", account.0, account.1),
                    ("Submit", submit.0, submit.1),
                ])
            }
            _ => return Err(Diagnostic::error(format!("there is no system variable {name} to read"))),
        };
        Ok(Typed::new(Expr::literal(value, ty.ir()?, name.span), ty))
    }

    pub(super) fn file_property(&self, function: &Name, path: &str) -> Result<Expr> {
        let file = self.host.file(&decode_path(path)?)?;
        let time = |time: Option<SystemTime>| (time.map(since_epoch).map(utc), Type::optional(Kind::DateTime));
        let (value, ty) = match &*function.text {
            "EXISTS" => (Some(Value::Bool(file.is_some())), Type::BOOL),
            "LENGTH" => (file.map(|file| Value::Int(file.length.cast_signed())), Type::optional(Kind::I64)),
            "CREATED" => time(file.map(|file| file.created)),
            "MODIFIED" => time(file.map(|file| file.modified)),
            _ => {
                let error = Diagnostic::error(format!("there is no function FILE.{function}")).at(function.span);
                return Err(error.help("FILE has EXISTS, LENGTH, CREATED and MODIFIED"));
            }
        };
        Ok(Expr::literal(value.unwrap_or(Value::Null), ty, function.span))
    }
}

fn since_epoch(time: SystemTime) -> i128 {
    time.duration_since(UNIX_EPOCH)
        .map_or_else(|before| -before.duration().as_nanos().cast_signed(), |after| after.as_nanos().cast_signed())
}

/// The UTC `DateTime` that is nearest to this many nanoseconds after 1970.
pub(super) fn utc(nanos: i128) -> Value {
    const UNIX_EPOCH_TICKS: i128 = 621_355_968_000_000_000;
    const MAX_TICKS: i128 = 3_155_378_975_999_999_999;
    Value::Int((UNIX_EPOCH_TICKS + nanos / 100).clamp(0, MAX_TICKS) as i64 | 1 << 62)
}
