//! Distinguishes the user's code from Granum's own while a kernel is traced.

/// Who wrote the code that is being traced.
///
/// An integer overflow in the user's code is a mistake, which the `Checked` space can report. The
/// tracing versions of Granum's own functions rely on wrapping arithmetic.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Author {
    /// The code is the user's.
    User,
    /// The code is Granum's, in a function that the user's code called directly.
    CalledByUser,
    /// The code is any other code of Granum's.
    #[default]
    Library,
}

impl Author {
    /// Returns the author at the start of a function that code by `self` calls. If the callee is
    /// the user's, its first `enter_line` then changes the author to [`Author::User`].
    pub(super) fn of_callee(self) -> Self {
        if self == Self::User { Self::CalledByUser } else { Self::Library }
    }
}
