//! Writes or reads plain Parquet with the parquet crate on every core, and prints what that took as JSON.
//!
//!     bare write DIRECTORY INPUT.arrow ROWS    a file for each core's share of every ROWS rows
//!     bare read FILE...                        the columns that a user would see

use std::fs::{self, File};
use std::time::Instant;

use arrow::ipc::reader::FileReader;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::arrow::{ArrowWriter, ProjectionMask};
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::properties::WriterProperties;
use rayon::prelude::*;

const BATCH_ROWS: usize = 8192;

fn main() {
    match &Vec::from_iter(std::env::args().skip(1))[..] {
        [verb, directory, input, rows] if verb == "write" => write(directory, input, rows.parse().unwrap()),
        [verb, files @ ..] if verb == "read" => timed(|| files.par_iter().for_each(|path| read(path))),
        _ => panic!("unknown arguments"),
    }
}

fn write(directory: &str, input: &str, rows: usize) {
    let all = FileReader::try_new(File::open(input).unwrap(), None).unwrap().next().unwrap().unwrap();
    let share = rows.div_ceil(rayon::current_num_threads());
    let properties = WriterProperties::builder().set_compression(Compression::ZSTD(ZstdLevel::default())).build();
    let write_file = |start: usize| {
        let file = File::create(format!("{directory}/{start}.parquet")).unwrap();
        let mut writer = ArrowWriter::try_new(file, all.schema(), Some(properties.clone())).unwrap();
        let end = all.num_rows().min(start + share);
        (start..end).step_by(BATCH_ROWS).for_each(|at| writer.write(&all.slice(at, BATCH_ROWS.min(end - at))).unwrap());
        writer.close().unwrap();
    };
    timed(|| (0..all.num_rows()).into_par_iter().step_by(share).for_each(write_file));
}

/// Each core takes some of the columns, so that one file keeps them all busy.
fn read(path: &str) {
    let cores = rayon::current_num_threads();
    (0..cores).into_par_iter().for_each(|core| {
        let builder = ParquetRecordBatchReaderBuilder::try_new(File::open(path).unwrap()).unwrap();
        let seen = builder.schema().fields().iter().enumerate().filter(|(_, field)| !field.name().starts_with('_'));
        let own = ProjectionMask::roots(builder.parquet_schema(), seen.map(|(at, _)| at).skip(core).step_by(cores));
        builder
            .with_projection(own)
            .with_batch_size(BATCH_ROWS)
            .build()
            .unwrap()
            .for_each(|batch| drop(batch.unwrap()));
    });
}

fn timed(work: impl FnOnce()) {
    let number = |text: &str| text.split_whitespace().next().unwrap().parse::<u64>().unwrap();
    let peak = || 1024 * number(fs::read_to_string("/proc/self/status").unwrap().split_once("VmHWM:").unwrap().1);
    let cpu = || {
        let threads = fs::read_dir("/proc/self/task").unwrap().map(|thread| thread.unwrap().path().join("schedstat"));
        threads.map(|path| number(&fs::read_to_string(path).unwrap())).sum::<u64>() as f64 / 1e9
    };
    fs::write("/proc/self/clear_refs", "5").unwrap();
    let (memory, used, start) = (peak(), cpu(), Instant::now());
    work();
    let wall = start.elapsed().as_secs_f64();
    println!("{}", serde_json::json!({"wall": wall, "cpu": cpu() - used, "memory": peak() - memory}));
}
