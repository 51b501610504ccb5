//! Tables that are larger than the memory budget.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex, PoisonError};

use phonara_math::{Matrix, Real, all_finite};

use crate::{Error, Result, Rows, require};

/// Finite rows in a temporary file, which is deleted when it is closed.
pub(crate) struct StoredRows {
    file: Mutex<File>,
    pub(crate) rows: usize,
    pub(crate) columns: usize,
    pub(crate) is_double: bool,
}

impl StoredRows {
    /// A row that the disk fails to give back is NaN, which every fit and prediction refuses.
    pub(crate) fn read_row(&self, row: usize, target: &mut [f64]) {
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(target);
        let size = if self.is_double { bytes.len() } else { bytes.len() / 2 };
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let outcome = file
            .seek(SeekFrom::Start(row as u64 * size as u64))
            .and_then(|_| file.read_exact(&mut bytes[..size]));
        drop(file);
        if outcome.is_err() {
            target.fill(f64::NAN);
        } else if !self.is_double {
            // From the back, each wide value only covers narrow ones that have been read.
            (0..target.len())
                .rev()
                .for_each(|j| target[j] = bytemuck::cast_slice::<f64, f32>(target)[j].into());
        }
    }
}

/// Collects a table a block at a time. Once it outgrows its memory, it moves to a temporary file,
/// from which every model can train and predict.
pub struct RowsBuilder<T> {
    memory: usize,
    values: Vec<T>,
    file: Option<File>,
    shape: (usize, usize),
}

impl<T: Real> RowsBuilder<T>
where
    Rows<'static>: From<Matrix<T>>,
{
    /// An empty table that may hold this many bytes in memory.
    pub fn new(memory: usize) -> Self {
        Self { memory, values: Vec::new(), file: None, shape: (0, 0) }
    }

    /// Appends rows.
    ///
    /// # Errors
    /// If they have another width or a value that is not finite, or the file cannot be written.
    pub fn push(&mut self, block: &Matrix<T>) -> Result<()> {
        let ((rows, columns), values) = (self.shape, block.as_slice());
        require::count("columns", if rows == 0 { block.ncols() } else { columns }, block.ncols())?;
        if !all_finite(values) {
            let at = values.iter().position(|value| !value.is_finite()).unwrap_or(0);
            return Err(Error::NotFinite {
                row: rows + at / block.ncols(),
                column: at % block.ncols(),
                value: values[at].wide(),
            });
        }
        self.values.extend_from_slice(values);
        self.shape = (rows + block.nrows(), block.ncols());
        if self.file.is_some() || size_of_val(&self.values[..]) > self.memory {
            self.spill().map_err(|error| Error::from(error).in_file(std::env::temp_dir()))?;
        }
        Ok(())
    }

    fn spill(&mut self) -> std::io::Result<()> {
        let file = self.file.take().map_or_else(tempfile::tempfile, Ok)?;
        self.file.insert(file).write_all(bytemuck::cast_slice(&std::mem::take(&mut self.values)))
    }

    /// The rows.
    pub fn finish(self) -> Rows<'static> {
        let (rows, columns) = self.shape;
        match self.file {
            None => Matrix::from_vec(rows, columns, self.values).into(),
            Some(file) => Rows::stored(Arc::new(StoredRows {
                file: file.into(),
                rows,
                columns,
                is_double: size_of::<T>() == 8,
            })),
        }
    }
}
