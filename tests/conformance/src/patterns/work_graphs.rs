//! Tests `granum::tasks::WorkGraph`. All tests use one kernel, which counts the paths in the graph.

use granum::algorithms::Random;
use granum::prelude::*;
use granum::tasks::{Stage, WorkGraph, work};

use crate::harness::Case;
use crate::support::{Vector, failure, message};

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        each_item_runs_once_after_its_dependencies,
        a_reversed_run_follows_the_transposed_graph,
        a_run_can_be_recorded,
        a_fault_amid_narrow_levels_is_reported,
    ]
}

/// For each item, the items that it depends on.
type Lists = Vec<Vec<usize>>;

/// Returns a random graph whose levels have the given widths. The items are numbered in random
/// order.
fn layered(widths: &[usize]) -> Lists {
    let len: usize = widths.iter().sum();
    let mut items: Vec<_> = (0..len).collect();
    items.sort_by_cached_key(|item| Random::new(1, *item as u64).bits());
    let mut random = Random::new(2, 0);
    let mut pick = |among: &[usize]| among[random.below(among.len() as u64) as usize];
    let mut lists = vec![Vec::new(); len];
    let mut start = 0;
    for pair in widths.windows(2) {
        let end = start + pair[0];
        for &item in &items[end..end + pair[1]] {
            lists[item].extend((0..item % 4).map(|_| pick(&items[..end])));
            lists[item].push(pick(&items[start..end]));
        }
        start = end;
    }
    lists
}

/// Returns the number of paths that start at each item, modulo 2^64.
fn expected_paths(lists: &Lists) -> Vec<u64> {
    fn paths(lists: &Lists, item: usize, known: &mut [Option<u64>]) -> u64 {
        let count = known[item].unwrap_or_else(|| {
            lists[item].iter().map(|other| paths(lists, *other, known)).fold(1, u64::wrapping_add)
        });
        *known[item].insert(count)
    }
    let mut known = vec![None; lists.len()];
    (0..lists.len()).map(|item| paths(lists, item, &mut known)).collect()
}

struct Rows<E: ExecutionSpace> {
    offsets: Vector<usize, E>,
    entries: Vector<usize, E>,
}

impl<E: ExecutionSpace> Rows<E> {
    fn new(exec: &E, lists: &Lists) -> Result<Self> {
        let mut offsets = vec![0];
        for (item, list) in lists.iter().enumerate() {
            offsets.push(offsets[item] + list.len());
        }
        Ok(Self {
            offsets: exec.view_from_slice("offsets", &offsets)?,
            entries: exec.view_from_slice("entries", &lists.concat())?,
        })
    }

    fn graph(&self, exec: &E) -> Result<WorkGraph<E>> {
        WorkGraph::from_csr(exec, "graph", &self.offsets, &self.entries)
    }

    /// Adds to each item's count 1 plus the counts of the items that it depends on. Adding instead
    /// of assigning reveals an item that runs twice.
    fn count_paths(&self, paths: &mut Vector<u64, E>, stage: Stage<'_, E>) -> Result<()> {
        let paths = paths.shared();
        let code: &dyn Fn(Stage<'_, E>) -> Result<()> = &work!(|item| {
            let mut sum = 1u64;
            for k in self.offsets[item]..self.offsets[item + 1] {
                sum = sum.wrapping_add(paths[self.entries[k]]);
            }
            paths[item] = paths[item].wrapping_add(sum);
        });
        code(stage)
    }

    fn run(&self, exec: &E, graph: &WorkGraph<E>, paths: &mut Vector<u64, E>) -> Result<()> {
        graph.run(exec, "paths", |stage| self.count_paths(paths, stage))
    }
}

/// Widths of levels both above and below the default grain of 256 items, with runs of narrow levels
/// between the wide ones.
const MIXED: &[usize] = &[3, 256, 1, 257, 700, 40, 255, 2, 513, 1];

fn each_item_runs_once_after_its_dependencies<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let shapes: [(&[usize], _); 5] = [(&[], 0), (&[1], 1), (&[600], 1), (&[2; 150], 1), (MIXED, 6)];
    for (widths, launches) in shapes {
        let lists = layered(widths);
        let rows = Rows::new(exec, &lists)?;
        let graph = rows.graph(exec)?;
        assert_eq!((graph.levels(), graph.launches()), (widths.len(), launches));
        for graph in [graph, rows.graph(exec)?.grain(3)?] {
            let mut paths = exec.new_view("paths", lists.len())?;
            rows.run(exec, &graph, &mut paths)?;
            assert!(paths.to_vec()? == expected_paths(&lists), "{widths:?}");
        }
    }
    Ok(())
}

fn a_reversed_run_follows_the_transposed_graph<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let lists = layered(MIXED);
    let mut transposed = vec![Vec::new(); lists.len()];
    for (item, list) in lists.iter().enumerate() {
        list.iter().for_each(|other| transposed[*other].push(item));
    }
    let graph = WorkGraph::new(exec, "graph", lists.len(), |item| lists[item].iter().copied())?;
    let mut paths = exec.new_view("paths", lists.len())?;
    let rows = Rows::new(exec, &transposed)?;
    graph.run_reversed(exec, "paths", |stage| rows.count_paths(&mut paths, stage))?;
    assert!(paths.to_vec()? == expected_paths(&transposed));
    Ok(())
}

fn a_run_can_be_recorded<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let lists = layered(MIXED);
    let rows = Rows::new(exec, &lists)?;
    let graph = rows.graph(exec)?;
    let mut paths = exec.new_view("paths", lists.len())?;
    let recorded = exec.record("run", |exec| rows.run(exec, &graph, &mut paths))?;
    for _ in 0..2 {
        exec.fill(&mut paths, 0)?;
        recorded.launch()?;
        assert!(paths.to_vec()? == expected_paths(&lists));
    }
    Ok(())
}

fn a_fault_amid_narrow_levels_is_reported<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut lists = layered(&[5; 8]);
    let graph = Rows::new(exec, &lists)?.graph(exec)?;
    lists[17].push(40);
    let mut paths = exec.new_view("paths", 40)?;
    let error = failure(exec, Rows::new(exec, &lists)?.run(exec, &graph, &mut paths));
    assert_eq!(
        message::<E>(&error),
        "kernel \"paths\" read \"paths\" at index 40, but its extent is 40"
    );
    Ok(())
}
