//! The `Checked` execution space and its memory spaces.

use space_core::Checks;

use crate::device::CheckedRuntime;

space_core::declare_spaces! {
    /// An execution space that interprets kernels as a GPU would run them, and reports their bugs.
    ///
    /// It needs no GPU and no vendor toolkit. Like a GPU, it has memory that the host cannot
    /// access, a left (column-major) default layout, and teams of many threads and lanes. A launch
    /// returns [`Error::Finding`](space_core::Error::Finding) if it has a data race, reads
    /// uninitialised memory, overflows an integer, or computes a different result than on the host.
    /// [`with_checks`](Checked::with_checks) selects the checks.
    ///
    /// ```
    /// # use space_checked::Checked;
    /// # use space_core::*;
    /// let exec = Checked::new()?;
    /// let mut nodes = exec.new_view::<f64, 1>("nodes", 11)?;
    /// let out = nodes.shared();
    /// let launched = exec.parallel_for("assemble", 0..10, kernel!(|e| {
    ///     out[e] += 1.0;
    ///     out[e + 1] += 1.0;
    /// }));
    /// assert!(launched.unwrap_err().to_string().contains(r#"has a data race on "nodes" at index 1"#));
    /// # Ok::<(), Error>(())
    /// ```
    pub Checked = unsafe(space_core::BackendId::CHECKED, &CheckedRuntime);
    /// The device memory of [`Checked`], which the host cannot access.
    device CheckedSpace = "Checked";
    /// Memory that both the host and [`Checked`] can access, in place of a GPU's managed memory.
    shared CheckedSharedSpace = "CheckedShared";
    /// Host memory that [`Checked`] can also access, in place of a GPU's pinned host memory.
    pinned CheckedPinnedSpace = "CheckedHostPinned";
}

impl Checked {
    /// Returns a handle to the same instance that applies exactly these `checks` to its kernels,
    /// regardless of the environment variable `GRANUM_CHECKS`. Instances and graphs that are
    /// created from the handle inherit the checks.
    ///
    /// ```
    /// # use space_checked::Checked;
    /// # use space_core::*;
    /// let exec = Checked::new()?.with_checks(Checks::DEFAULT | Checks::NON_FINITE);
    /// let mut x = exec.view_from_slice("x", &[4.0f64, -1.0])?;
    /// let launched = exec.parallel_for("root", 0..2, kernel!(|i| x[i] = x[i].sqrt()));
    /// assert!(launched.unwrap_err().to_string().contains(r#"wrote NaN to "x" at index 1"#));
    /// # Ok::<(), Error>(())
    /// ```
    #[must_use]
    pub fn with_checks(&self, checks: Checks) -> Self {
        Self(self.0.with_checks(checks))
    }
}
