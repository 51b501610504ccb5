//! The prediction path that every linear and kernel model shares.

use std::ops::Range;

use phonara_core::{Part, Persist, Result, Rows, Scaler, Workspace};
use phonara_math::{Matrix, Real, Scratch, product};

use crate::KernelBlock;

/// Several functions `f(x) = Σⱼ wⱼ k(zⱼ, x) + b` over one set of landmarks, so that each kernel
/// value is computed once. Without a kernel they are linear in the scaled row.
#[derive(Clone, Debug)]
pub struct Expansion<T: Real> {
    /// What rows go through first.
    pub scaler: Scaler,
    /// The kernel at the landmarks.
    pub block: Option<KernelBlock<T>>,
    /// One row for each function.
    pub weights: Matrix<T>,
    /// The constant of each function.
    pub intercepts: Vec<f64>,
}

impl<T: Real> Expansion<T> {
    /// The number of functions.
    pub fn outputs(&self) -> usize {
        self.intercepts.len()
    }

    /// Writes the functions' values to the start of each row's run of `width` outputs.
    ///
    /// # Errors
    /// If `x` has the wrong number of columns.
    pub fn evaluate(
        &self,
        x: &Rows<'_>,
        output: &mut [f64],
        width: usize,
        workspace: &mut Workspace,
    ) -> Result<()> {
        x.require_width(self.scaler.width())?;
        workspace.for_each_block(output, width, |rows, output, scratch| {
            self.evaluate_block(x, rows, output, width, scratch)
        });
        Ok(())
    }

    fn evaluate_block(
        &self,
        x: &Rows<'_>,
        rows: Range<usize>,
        output: &mut [f64],
        width: usize,
        scratch: &mut Scratch,
    ) {
        let mut values = scratch.take::<T>(self.outputs(), rows.len());
        let scaled = self.scaler.read::<T>(x, rows, scratch);
        match &self.block {
            Some(block) => {
                let tile = block.tile(&scaled, scratch);
                product(values.view_mut(), self.weights.view(), tile.view());
                scratch.give(tile);
            }
            None => product(values.view_mut(), self.weights.view(), scaled.t()),
        }
        for (function, (values, intercept)) in values.iter_rows().zip(&self.intercepts).enumerate()
        {
            let targets = output[function..].iter_mut().step_by(width);
            targets.zip(values).for_each(|(target, value)| *target = value.wide() + intercept);
        }
        scratch.give(scaled);
        scratch.give(values);
    }
}

impl<T: Real> Persist for Expansion<T> {
    fn store(&self) -> Result<Part> {
        let part = Part::new("expansion")
            .with_matrix("weights", &self.weights)
            .with_setting("intercepts", &self.intercepts)?;
        part.with_part("scaler", &self.scaler)?.with_optional_part("kernel", self.block.as_ref())
    }

    fn restore(part: &Part) -> Result<Self> {
        part.require_kind("expansion")?;
        let (scaler, block): (Scaler, Option<KernelBlock<T>>) =
            (part.part("scaler")?, part.optional_part("kernel")?);
        let (terms, width) = block
            .as_ref()
            .map_or((scaler.width(), scaler.width()), |block| block.landmarks().shape());
        part.require(width == scaler.width(), "landmarks")?;
        let intercepts: Vec<f64> = part.setting("intercepts")?;
        Ok(Self {
            weights: part.matrix("weights", Some(intercepts.len()), Some(terms))?,
            scaler,
            block,
            intercepts,
        })
    }
}
