//! The `main` function that the examples share.

/// Defines a `main` that calls `$run(&exec)` on the backend that the first command-line argument
/// names, or on the best available backend if there is no argument.
macro_rules! main {
    ($run:ident) => {
        fn main() -> std::process::ExitCode {
            struct Run;

            impl granum::Visitor for Run {
                type Output = granum::Result<()>;

                fn visit<E: granum::ExecutionSpace>(self, exec: E) -> Self::Output {
                    println!("on {} ({})", E::NAME, exec.device().name);
                    $run(&exec)
                }
            }

            let run = || -> Result<(), Box<dyn std::error::Error>> {
                let named = std::env::args().nth(1).map(|name| name.parse()).transpose()?;
                Ok(named.unwrap_or_else(granum::BackendName::best_available).visit(Run)??)
            };
            run().map_err(|error| eprintln!("error: {error}")).map_or(2.into(), |()| 0.into())
        }
    };
}
pub(crate) use main;
