//! The state that all Krylov methods share, and the trait that each method implements.

use granum::prelude::*;

use super::log::Log;
use crate::vector::axpby;
use crate::{Error, Field, Operator, Partition, Preconditioner};

/// The residual equation `A correction = residual`, which a method solves from a zero initial
/// guess.
pub(super) struct System<'a, T: Field, E: ExecutionSpace> {
    pub(super) matrix: Box<dyn Operator<T, E> + 'a>,
    pub(super) preconditioner: Box<dyn Preconditioner<T, E> + 'a>,
    pub(super) partition: Partition,
    /// The right-hand side, scaled so that its norm is near one when a method starts. The method
    /// may overwrite it.
    pub(super) residual: View<T, 1, E::Memory>,
    /// The solution, which is zero when a method starts.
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

    /// Sets `residual` to `b - A x`, and returns its norm. If `x` is `None`, `correction` is used
    /// as `x`.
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

/// One Krylov method, with its work vectors and scalars. Its steps do not wait for the device,
/// unless ranks must communicate or [`waits`](Self::waits) returns true.
pub(super) trait Recurrence<T: Field, E: ExecutionSpace> {
    /// The restart length, if the method has one. A method without a restart length launches the
    /// same kernels in every step.
    fn cycle(&self) -> Option<usize> {
        None
    }

    /// Whether each step waits for the device, and passes its result to [`Log::tell`].
    fn waits(&self) -> bool {
        false
    }

    /// Whether the method minimises the residual, so that no step increases it in exact arithmetic.
    /// [`finish`](Self::finish) may then be called again with fewer steps.
    fn minimises_residual(&self) -> bool {
        false
    }

    /// Initializes the method from the system's residual.
    fn start(&mut self, exec: &E, system: &mut System<'_, T, E>) -> Result<(), Error>;

    /// Runs step `number`, counted from the last start, and writes its residual norm to `slot` of
    /// the log.
    ///
    /// Once the log has stopped, a step must change nothing that the correction depends on.
    fn step(
        &mut self,
        exec: &E,
        system: &mut System<'_, T, E>,
        number: usize,
        slot: usize,
    ) -> Result<(), Error>;

    /// Completes the correction, using the first `steps` steps since the last start.
    fn finish(
        &mut self,
        _exec: &E,
        _system: &mut System<'_, T, E>,
        _steps: usize,
    ) -> Result<(), Error> {
        Ok(())
    }
}
