//! Times the reader, and then the writer, on one thread and without the engine.
//!
//! `throughput FILE COLUMNS [OUTPUT]`. `COLUMNS` is a list such as `id:int,-skipped:string,at:DateTime?`, where a
//! minus marks a column that is not wanted. The names give the formats; nothing is written to `OUTPUT`.
//! `INSTRUCTIONS` and `BLOCK_BYTES` in the environment override the reader's choices.

use std::env;
use std::error::Error;
use std::sync::Arc;
use std::time::{Duration, Instant};

use towada_formats::{Encoder, InputFile, InstructionSet, ReadError, ReadPlan};
use towada_ir::{
    CodePage, Column, InputFormat, Kind, OutputFormat, Settings, TextDialect, TextInput, TextOutput, Type,
};

const RANGE_BYTES: u64 = 4 << 20;
const RUNS: usize = 5;

fn column(text: &str) -> Option<Column> {
    let (name, ty) = text.trim_start_matches('-').split_once(':')?;
    let kinds = [Kind::String, Kind::I32, Kind::I64, Kind::F64, Kind::Decimal, Kind::DateTime, Kind::Bool, Kind::Guid];
    let kind = kinds.into_iter().find(|kind| kind.to_string() == ty.trim_end_matches('?'))?;
    Some(Column::new(name, Type { nullable: ty.ends_with('?') || kind.is_reference(), kind }))
}

fn dialect(name: &str) -> Option<TextDialect> {
    match name {
        _ if name.contains(".json") => None,
        _ if name.contains(".csv") => Some(TextDialect::new(',')),
        _ => Some(TextDialect { quoting: false, ..TextDialect::new('\t') }),
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [name, columns, output @ ..] = &arguments[..] else {
        return Err("usage: throughput FILE COLUMNS [OUTPUT]".into());
    };
    let fields: Vec<Column> = columns.split(',').map(column).collect::<Option<_>>().ok_or("unknown column type")?;
    let wanted: Vec<usize> =
        columns.split(',').zip(0..).filter(|(text, _)| !text.starts_with('-')).map(|(_, index)| index).collect();
    let settings = Settings::default();

    let format =
        dialect(name).map_or(InputFormat::JsonLines(CodePage::UTF8), |text| InputFormat::Text(TextInput::new(text)));
    let mut plan = ReadPlan::new(&format, &fields, &wanted, &settings)?;
    if let Ok(name) = env::var("INSTRUCTIONS") {
        let set = InstructionSet::available().into_iter().find(|set| format!("{set:?}").contains(&name));
        plan = plan.with_instructions(set.ok_or("this processor lacks those instructions")?);
    }
    if let Ok(bytes) = env::var("BLOCK_BYTES") {
        plan = plan.with_block_bytes(bytes.parse()?);
    }
    let plan = Arc::new(plan);
    let written: Vec<Column> = wanted.iter().map(|&index| fields[index].clone()).collect();
    let encoder = output.first().map(|name| {
        let format = dialect(name).map_or(OutputFormat::JsonLines, |text| OutputFormat::Text(TextOutput::new(text)));
        Encoder::new(&format, &written, name, &settings)
    });
    let mut encoder = encoder.transpose()?;

    let location = towada_storage::Location::Local(name.into());
    let file = InputFile { status: location.status()?, location, name: name.clone() };
    let step = if plan.splittable(&file) { RANGE_BYTES } else { file.status.length.max(1) };
    let explain = |error: ReadError| format!("{error:?}");
    let (mut best_read, mut best_write, mut rows, mut text) = (Duration::MAX, Duration::MAX, 0, Vec::new());
    for _ in 0..RUNS {
        let (start, mut writing) = (Instant::now(), Duration::ZERO);
        rows = 0;
        for offset in (0..file.status.length).step_by(step as usize) {
            let mut reader = plan.open(&file, offset..offset + step).map_err(explain)?;
            while let Some(batch) = reader.next_batch().map_err(explain)? {
                rows += batch.rows;
                if let Some(encoder) = &mut encoder {
                    let start = Instant::now();
                    text.clear();
                    encoder.encode(&batch.columns, batch.rows, &mut text)?;
                    writing += start.elapsed();
                }
            }
        }
        (best_read, best_write) = (best_read.min(start.elapsed() - writing), best_write.min(writing));
    }
    println!("{rows} rows, {} MB: read {best_read:.0?}, write {best_write:.0?}", file.status.length / 1_000_000);
    Ok(())
}
