//! The `--backend` option, which `solve` and `bench` share.

use clap::Args;
use granum::BackendName;

#[derive(Args)]
pub(crate) struct BackendChoice {
    #[arg(long, value_name = "NAME", help = help())]
    backend: Option<BackendName>,
}

impl BackendChoice {
    /// Returns the backend that the user named, even if it is unavailable. If the user named none,
    /// returns the best available backend.
    pub(crate) fn resolve(&self) -> BackendName {
        self.backend.unwrap_or_else(BackendName::best_available)
    }

    /// Describes the backend and its device for the user, and says so if the program chose the
    /// backend.
    pub(crate) fn describe(&self, backend: BackendName, device: &str) -> String {
        let reason = if self.backend.is_none() { ", the best available" } else { "" };
        format!("{backend} ({device}){reason}")
    }
}

fn help() -> String {
    let names: Vec<_> = BackendName::nameable().map(BackendName::as_str).collect();
    format!("Where to run: {} [default: the first that is available]", names.join(", "))
}
