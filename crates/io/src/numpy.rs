//! NumPy's NPY and NPZ files.

use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Seek, Write};
use std::path::Path;

use npyz::{DType, Deserialize, NpyFile, Order, TypeChar, TypeStr, WriteOptions, WriterBuilder};
use phonara_core::{Error, Kind, Matrix, Result, Row, Rows, files, require};
use phonara_math::{Real, View};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::{Table, TableSamples, text};

/// Deflate packs at most this many bytes into one, which bounds what a header may claim.
const MAX_COMPRESSION: u64 = 1032;

/// The table in an NPY or NPZ file, or `None` if the file is neither.
pub(crate) fn read_table(path: &Path) -> Result<Option<Table>> {
    let mut file = File::open(path)?;
    let (metadata, mut magic) = (file.metadata()?, Vec::new());
    if !metadata.is_file() {
        return Ok(None);
    }
    (&file).take(6).read_to_end(&mut magic)?;
    file.rewind()?;
    let unlabelled = |rows| Table {
        samples: TableSamples::Rows(rows),
        column_names: None,
        labels: None,
        speakers: None,
    };
    if magic == b"\x93NUMPY" {
        return Ok(Some(unlabelled(Array::open(file, metadata.len())?.rows()?)));
    }
    if !magic.starts_with(b"PK\x03\x04") {
        return Ok(None);
    }
    let mut archive = ZipArchive::new(file)
        .map_err(|error| Error::data(format!("the archive is truncated or damaged: {error}")))?;
    let limit = metadata.len().saturating_mul(MAX_COMPRESSION);
    let rows = member(&mut archive, "x", limit)?
        .ok_or_else(|| {
            Error::data("the archive has no array \"x\"; if it is a spreadsheet, save it as CSV")
        })?
        .rows()?;
    let mut names = |array: &str, what| -> Result<Option<Vec<String>>> {
        let Some(array) = member(&mut archive, array, limit)? else { return Ok(None) };
        let names = array.names()?;
        require::count(what, rows.nrows(), names.len())?;
        Ok(Some(names))
    };
    let (labels, speakers) =
        (names("y", "labels in \"y\"")?, names("speaker", "values in \"speaker\"")?);
    Ok(Some(Table { labels, speakers, ..unlabelled(rows) }))
}

fn member<'a>(
    archive: &'a mut ZipArchive<File>,
    name: &str,
    limit: u64,
) -> Result<Option<Array<impl Read + use<'a>>>> {
    let Some(index) = archive.index_for_name(&format!("{name}.npy")) else { return Ok(None) };
    let member = archive.by_index(index).map_err(Error::data)?;
    let size = member.size().min(limit);
    Array::open(member, size).map(Some)
}

/// An array of plain values whose header agrees with the size of its file.
struct Array<R: Read> {
    file: NpyFile<BufReader<R>>,
    element: TypeStr,
}

impl<R: Read> Array<R> {
    fn open(reader: R, bytes: u64) -> Result<Self> {
        let file = NpyFile::new(BufReader::with_capacity(1 << 16, reader))?;
        let (DType::Plain(element), false) = (file.dtype(), file.uses_pickled_array()) else {
            return Err(Error::data(
                "an array holds Python objects or records; save it with .astype(str) or .astype(float)",
            ));
        };
        let size = element.num_bytes().unwrap_or(0).max(1) as u64;
        if file.shape().iter().fold(size, |total, &length| total.saturating_mul(length.max(1)))
            > bytes
        {
            return Err(Error::data(format!("an array of shape {:?} is truncated", file.shape())));
        }
        Ok(Self { file, element })
    }

    fn values<S: Deserialize, T>(self, convert: impl Fn(S) -> T) -> Result<Vec<T>> {
        let mut values = Vec::with_capacity(self.file.len() as usize);
        for value in self.file.data::<S>().map_err(Error::data)? {
            values.push(convert(value?));
        }
        Ok(values)
    }

    /// Integers and booleans, widened and then converted.
    fn integers<T>(self, convert: impl Fn(i128) -> T) -> Result<Vec<T>> {
        match (self.element.type_char(), self.element.size_field()) {
            (TypeChar::Bool, _) => self.values(|value: bool| convert(value.into())),
            (TypeChar::Int, 1) => self.values(|value: i8| convert(value.into())),
            (TypeChar::Int, 2) => self.values(|value: i16| convert(value.into())),
            (TypeChar::Int, 4) => self.values(|value: i32| convert(value.into())),
            (TypeChar::Int, 8) => self.values(|value: i64| convert(value.into())),
            (TypeChar::Uint, 1) => self.values(|value: u8| convert(value.into())),
            (TypeChar::Uint, 2) => self.values(|value: u16| convert(value.into())),
            (TypeChar::Uint, 4) => self.values(|value: u32| convert(value.into())),
            (TypeChar::Uint, 8) => self.values(|value: u64| convert(value.into())),
            _ => Err(Error::data(format!(
                "an array has the type {}; save features as float32 or float64",
                self.element
            ))),
        }
    }

    fn rows(self) -> Result<Rows<'static>> {
        fn shaped<T: Real>(values: Vec<T>, rows: usize, columns: usize, order: Order) -> Matrix<T> {
            match order {
                Order::C => Matrix::from_vec(rows, columns, values),
                Order::Fortran => View::row_major(&values, columns, rows).t().to_matrix(),
            }
        }
        let &[rows, columns] = self.file.shape() else {
            return Err(Error::data(format!(
                "the features have shape {:?}, not rows × columns",
                self.file.shape()
            )));
        };
        let (rows, columns, order) = (rows as usize, columns as usize, self.file.order());
        let table: Rows<'static> = match (self.element.type_char(), self.element.size_field()) {
            (TypeChar::Float, 4) => {
                shaped(self.values(|value: f32| value)?, rows, columns, order).into()
            }
            (TypeChar::Float, 8) => {
                shaped(self.values(|value: f64| value)?, rows, columns, order).into()
            }
            _ => shaped(self.integers(|value| value as f64)?, rows, columns, order).into(),
        };
        Row::validate(&table)?;
        Ok(table)
    }

    fn names(self) -> Result<Vec<String>> {
        let is_float = self.element.type_char() == TypeChar::Float;
        let names = match (self.element.type_char(), self.element.size_field()) {
            (TypeChar::UnicodeStr | TypeChar::ByteStr, _) => {
                self.values(|value: String| text::name(&value))?
            }
            (TypeChar::Float, 4) => self.values(|value: f32| (value + 0.0).to_string())?,
            (TypeChar::Float, 8) => self.values(|value: f64| (value + 0.0).to_string())?,
            _ => self.integers(|value| value.to_string())?,
        };
        match names.iter().position(|name| name.is_empty() || (is_float && name == "NaN")) {
            Some(row) => {
                Err(Error::data(format!("row {row} (counting from 0) has no label or speaker")))
            }
            None => Ok(names),
        }
    }
}

fn write_matrix(writer: impl Write, matrix: &Matrix<f32>) -> Result<()> {
    let (shape, mut buffered) =
        ([matrix.nrows() as u64, matrix.ncols() as u64], BufWriter::with_capacity(1 << 16, writer));
    let mut array =
        WriteOptions::new().default_dtype().shape(&shape).writer(&mut buffered).begin_nd()?;
    array.extend(matrix.as_slice().iter().copied())?;
    array.finish()?;
    Ok(buffered.flush()?)
}

fn write_names(writer: impl Write, names: &[String]) -> Result<()> {
    let longest = names.iter().map(|name| name.chars().count()).max().unwrap_or(0).max(1);
    let dtype = DType::Plain(format!("<U{longest}").parse().map_err(Error::data)?);
    let mut buffered = BufWriter::new(writer);
    let mut array = WriteOptions::<str>::new()
        .dtype(dtype)
        .shape(&[names.len() as u64])
        .writer(&mut buffered)
        .begin_nd()?;
    names.iter().try_for_each(|name| array.push(name))?;
    array.finish()?;
    Ok(buffered.flush()?)
}

/// Writes a matrix as NPY, replacing `path` in one step.
pub fn write_npy(path: &Path, matrix: &Matrix<f32>) -> Result<()> {
    files::replace(path, |file| write_matrix(file, matrix))
}

/// Writes an NPZ table with arrays `x`, `y` and, if given, `speaker`, replacing `path` in one step.
pub fn write_npz(
    path: &Path,
    x: &Matrix<f32>,
    labels: &[String],
    speakers: Option<&[String]>,
) -> Result<()> {
    files::replace(path, |file| {
        let mut archive = ZipWriter::new(file);
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Stored)
            .large_file(true);
        archive.start_file("x.npy", options).map_err(Error::data)?;
        write_matrix(&mut archive, x)?;
        for (member, names) in [("y.npy", Some(labels)), ("speaker.npy", speakers)] {
            if let Some(names) = names {
                archive.start_file(member, options).map_err(Error::data)?;
                write_names(&mut archive, names)?;
            }
        }
        archive.finish().map(drop).map_err(Error::data)
    })
}
