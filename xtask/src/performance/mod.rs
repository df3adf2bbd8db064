//! `cargo xtask performance`: generates the tables and the chart of `docs/performance.md` from the
//! raw results in `docs/performance`, which the scripts in `tests/peers` produce. A *peer* is a
//! program that runs the same benchmark with another library, such as Kokkos.

mod applications;
mod chart;
mod library;
mod results;
mod scaling;
mod solvers;
mod start;
mod tables;

use anyhow::{Context, Result, ensure};

use self::applications::Applications;
use self::results::Results;
use crate::workspace::Workspace;

const PAGE: &str = "docs/performance.md";
const CHART: &str = "docs/performance/chart.svg";

/// Writes the page and the chart. With `check`, writes nothing, and fails if either is out of date.
pub(crate) fn run(workspace: &Workspace, check: bool) -> Result<()> {
    let text = |name: &str| workspace.shell.read_file(format!("docs/performance/{name}.tsv"));
    let read = |name: &str| Results::parse(&text(name)?).with_context(|| format!("{name}.tsv"));
    let gpu = read("h100")?;
    let cpu = read("cpu")?;
    let on_gpu = Applications::compare(&gpu).context("the applications in h100.tsv")?;
    let on_cpu = Applications::compare(&cpu).context("the applications in cpu.tsv")?;
    let library = read("library-h100")?;
    let machines = [("H100", &library), ("Two CPU cores", &read("library-cpu")?)];
    let solvers_gpu = read("solvers-h100")?;
    let solvers_cpu = read("solvers-cpu")?;
    let mut page = workspace.shell.read_file(PAGE)?;
    for (name, table) in [
        ("applications-h100", on_gpu.table()?),
        ("applications-cpu", on_cpu.table()?),
        ("h100", tables::rows(&gpu)?),
        ("kernels", tables::kernels(&gpu)?),
        ("tuning", tables::tuning(&gpu)?),
        ("start", start::table(&read("start-h100")?)?),
        ("scaling", scaling::table(&text("scaling-cpu")?, &text("scaling-h100")?)?),
        ("sweep", tables::sweep(&gpu)?),
        ("map", library::beside(&library, "Kokkos", "map")?),
        ("binning", library::beside(&library, "Kokkos", "binning")?),
        ("wordings", library::wordings(&machines)?),
        ("multigrid-iterations", solvers::iterations(&solvers_cpu)?),
        ("multigrid-cpu", solvers::times(&solvers_cpu)?),
        ("multigrid-gpu", solvers::poisson(&solvers_gpu)?),
        ("product", library::beside(&solvers_gpu, "cuSPARSE", "product")?),
        (
            "reassembly",
            solvers::reassembly(&[("H100", &solvers_gpu), ("Two CPU cores", &solvers_cpu)])?,
        ),
        ("cpu", tables::rows(&cpu)?),
    ] {
        page = replace_between_markers(&page, name, &table)?;
    }
    for (path, text) in [(PAGE, page), (CHART, chart::draw(&on_gpu.ratios())?)] {
        if check {
            ensure!(
                workspace.shell.read_file(path)? == text,
                "{path} is stale: run `cargo xtask performance`"
            );
        } else {
            workspace.shell.write_file(path, text)?;
        }
    }
    Ok(())
}

/// Replaces the text between the markers `<!-- name -->` and `<!-- /name -->` by `table`.
fn replace_between_markers(page: &str, name: &str, table: &str) -> Result<String> {
    let start = format!("<!-- {name} -->\n");
    let end = format!("<!-- /{name} -->");
    let (before, rest) =
        page.split_once(&start).with_context(|| format!("{PAGE} lacks {start}"))?;
    let (_, after) = rest.split_once(&end).with_context(|| format!("{PAGE} lacks {end}"))?;
    Ok([before, &start, table, &end, after].concat())
}
