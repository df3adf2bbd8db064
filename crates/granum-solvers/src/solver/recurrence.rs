//! What all methods work on, and what each of them does.

use granum::prelude::*;

use super::log::Log;
use crate::vector::axpby;
use crate::{Error, Field, Operator, Partition, Preconditioner};

/// The equation `A correction = residual`.
pub(super) struct System<'a, T: Field, E: ExecutionSpace> {
    pub(super) matrix: Box<dyn Operator<T, E> + 'a>,
    pub(super) preconditioner: Box<dyn Preconditioner<T, E> + 'a>,
    pub(super) partition: Partition,
    /// Its norm is near one at the start. A method may overwrite it.
    pub(super) residual: View<T, 1, E::Memory>,
    /// It is zero at the start.
    pub(super) correction: View<T, 1, E::Memory>,
    pub(super) log: Log<T::Real, E>,
}

impl<'a, T: Field, E: ExecutionSpace> System<'a, T, E> {
    pub(super) fn new(
        exec: &E,
        matrix: Box<dyn Operator<T, E> + 'a>,
        preconditioner: Box<dyn Preconditioner<T, E> + 'a>,
    ) -> Result<Self, Error> {
        matrix.check_square()?;
        let rows = matrix.rows();
        let found = preconditioner.rows();
        if found != rows {
            let expected = format!("the matrix's, {rows}");
            return Err(Error::parameter("the preconditioner's number of rows", &expected, found));
        }
        Ok(Self {
            partition: matrix.partition(),
            residual: exec.new_view("residual", rows)?,
            correction: exec.new_view("correction", rows)?,
            log: Log::new(exec)?,
            matrix,
            preconditioner,
        })
    }

    pub(super) fn rows(&self) -> usize {
        self.residual.len()
    }

    /// Sets the residual to `b - A x`, and gives its norm. Without an `x`, `correction` is taken for it.
    pub(super) fn measure(
        &mut self,
        exec: &E,
        b: &ConstView<T, 1, E::Memory>,
        x: Option<&ConstView<T, 1, E::Memory>>,
    ) -> Result<f64, Error> {
        self.matrix.apply(exec, x.unwrap_or(&self.correction), &mut self.residual)?;
        axpby(exec, T::one(), b, -T::one(), &mut self.residual)?;
        Ok(self.partition.norm(exec, &self.residual)?.cast())
    }

    /// Divides the residual by `unit`, and zeroes the correction.
    pub(super) fn begin(&mut self, exec: &E, unit: T::Real) -> Result<()> {
        let Self { residual, correction, .. } = self;
        let rows = 0..residual.len();
        let begin = kernel!(|i| {
            residual[i] = residual[i].divided_by(unit);
            correction[i] = T::zero();
        });
        exec.parallel_for("scale the residual", rows, begin)
    }
}

/// A method's own vectors and scalars. Nothing here waits for the device, unless ranks communicate
/// or the method says that it does.
pub(super) trait Recurrence<T: Field, E: ExecutionSpace> {
    /// The most steps from one start, if there is a limit. Without one, all steps are alike.
    fn cycle(&self) -> Option<usize> {
        None
    }

    /// Whether each step waits for the device, and [tells](Log::tell) the log its result.
    fn waits(&self) -> bool {
        false
    }

    /// Whether each step lowers the residual in exact arithmetic. [`finish`](Self::finish) may then
    /// be called again, with fewer steps.
    fn minimises_residual(&self) -> bool {
        false
    }

    fn start(&mut self, exec: &E, system: &mut System<'_, T, E>) -> Result<(), Error>;

    /// The step with this `number` since the start, which reports to this `slot` of the log.
    ///
    /// Once the log has stopped, a step changes nothing that the correction depends on.
    fn step(
        &mut self,
        exec: &E,
        system: &mut System<'_, T, E>,
        number: usize,
        slot: usize,
    ) -> Result<(), Error>;

    /// Completes the correction, after this many steps that counted.
    fn finish(
        &mut self,
        _exec: &E,
        _system: &mut System<'_, T, E>,
        _steps: usize,
    ) -> Result<(), Error> {
        Ok(())
    }
}
