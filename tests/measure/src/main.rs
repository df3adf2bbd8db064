//! Makes the measurements that `granum bench` does not include.
//!
//! `granum-measure BACKEND [PART]` prints a *row* `name<TAB>figure` for each measurement. Each
//! module is one part, and all parts run unless one is named.

mod applications;
mod binning;
mod launches;
mod map;
mod sweep;
mod timing;
mod tuning;
mod unchecked;

use granum::{BackendName, ExecutionSpace, Result, Visitor};

use self::timing::row;

struct Measure(Option<String>);

impl Visitor for Measure {
    type Output = Result<()>;

    fn visit<E: ExecutionSpace>(self, exec: E) -> Result<()> {
        let parts = [
            ("launches", launches::run as fn(&E) -> _),
            ("applications", applications::run),
            ("binning", binning::run),
            ("unchecked", unchecked::run),
            ("map", map::run),
            ("sweep", sweep::run),
            ("tuning", tuning::run),
        ];
        let wanted = |name: &str| self.0.as_ref().is_none_or(|only| only == name);
        parts.into_iter().filter(|(name, _)| wanted(name)).try_for_each(|(_, run)| run(&exec))
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let backend: BackendName = arguments.next().ok_or("name a backend")?.parse()?;
    Ok(backend.visit(Measure(arguments.next()))??)
}
