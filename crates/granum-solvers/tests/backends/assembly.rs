//! Tests sparsity patterns, and the assembly of matrices by kernels.

use granum::prelude::*;
use granum_solvers::{AssembledMatrix, Coloring, Dirichlet, Error, SparsityPattern};

use crate::products::assert_holds;
use crate::support::listed;
use crate::support::problems::hash;

/// The last node is in no element, and some triangles repeat a node.
pub(crate) fn elements_sum_to_the_matrix_of_their_triplets(
    exec: &impl ExecutionSpace,
) -> Result<(), Error> {
    const NODES: usize = 40;
    let corners: Vec<_> = (0..3 * 300).map(|k| hash(k) % (NODES as u32 - 1)).collect();
    let elements = View::builder("triangles", [300, 3]).on(exec).copied_from(&corners)?;
    let term = |e: usize, k: usize| {
        let [a, b] = [k / 12, k / 4 % 3].map(|corner| corners[3 * e + corner] as usize);
        (2 * a + k / 2 % 2, 2 * b + k % 2, (e + k) as f64)
    };
    let diagonal = (0..4 * NODES).map(|k| (k / 2, k / 4 * 2 + k % 2, 0.0));
    let terms = (0..300).flat_map(|e| (0..36).map(move |k| term(e, k)));
    let expected = listed([2 * NODES; 2], terms.chain(diagonal));

    let blocked = SparsityPattern::from_elements(exec, NODES, &elements, 2)?;
    assert_eq!(blocked.block_size(), 2);
    let coloring = Coloring::new(exec, NODES, &elements)?;
    for (searches, is_exclusive) in [(false, false), (false, true), (true, false)] {
        let mut matrix = AssembledMatrix::new(exec, &blocked)?;
        for _ in 0..2 {
            matrix.zero(exec)?;
            for color in coloring.colors() {
                let sums =
                    if is_exclusive { matrix.exclusive_assembler() } else { matrix.assembler() };
                let add = kernel!(|group| {
                    for e in color.elements(group) {
                        for pair in 0..9 {
                            let first = (e + 4 * pair) as f64;
                            let block = [[first, first + 1.0], [first + 2.0, first + 3.0]];
                            let a = pair / 3;
                            let b = pair % 3;
                            if searches {
                                let row = 2 * elements[[e, a]];
                                let column = 2 * elements[[e, b]];
                                for k in 0..4u32 {
                                    sums.sum_into(
                                        row + k / 2,
                                        column + k % 2,
                                        first + f64::from(k),
                                    );
                                }
                            } else {
                                sums.sum_block_into(e, a, b, block);
                            }
                        }
                    }
                });
                exec.parallel_for("triangles", color.groups(), add)?;
            }
            assert_holds(matrix.pattern(), matrix.values(), &expected);
        }
    }

    let mut matrix = AssembledMatrix::new(exec, &blocked)?;
    let local = Scratch::<f64, 2>::level_0("element matrix", [6, 6])?;
    for color in coloring.colors() {
        let sums = matrix.exclusive_assembler();
        let add = kernel!(|team| {
            for e in color.elements(Team::league_rank(team)) {
                team.vector_for(0..36, |k: usize| {
                    local[[k / 12 * 2 + k / 2 % 2, k / 4 % 3 * 2 + k % 2]] = (e + k) as f64
                });
                sums.sum_in_lanes::<3, 2>(team, e, local);
            }
        });
        exec.parallel_for(
            "triangles",
            TeamPolicy::new(color.groups().len()).team_size(1).vector_length(32),
            add,
        )?;
    }
    assert_holds(matrix.pattern(), matrix.values(), &expected);
    Ok(())
}

pub(crate) fn an_entry_outside_the_pattern_is_a_fault(
    exec: &impl ExecutionSpace,
) -> Result<(), Error> {
    let rows = exec.view_from_slice("i", &[0, 0, 2])?;
    let columns = exec.view_from_slice("j", &[0, 2, 1])?;
    let mut matrix = AssembledMatrix::new(
        exec,
        &SparsityPattern::from_positions(exec, [3, 3], &rows, &columns)?,
    )?;
    for (row, column, message) in [
        (0, 1, "entry (0, 1) is not in the matrix's pattern"),
        (1, 1, "entry (1, 1) is not in the matrix's pattern"),
        (3, 0, "row 3 is outside a matrix of 3 rows"),
    ] {
        let sums = matrix.assembler();
        let launched =
            exec.parallel_for("stray", 0..1, kernel!(|_| sums.sum_into(row, column, 1.0f64)));
        let error = launched.and_then(|()| exec.fence("stray")).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
    let sums = matrix.assembler();
    let launched =
        exec.parallel_for("stray", 0..1, kernel!(|_| sums.sum_block_into(0, 0, 0, [[1.0]])));
    let error = launched.and_then(|()| exec.fence("stray")).unwrap_err().to_string();
    assert!(error.contains("the pattern was made from 0 elements"), "{error}");
    assert_eq!(matrix.values().to_vec()?, [0.0; 3]);
    Ok(())
}

/// The mesh is a chain of three springs, plus a fifth node that has no spring.
pub(crate) fn dirichlet_rows_keep_symmetry_and_give_their_values(
    exec: &impl ExecutionSpace,
) -> Result<(), Error> {
    let springs = exec.view_from_slice("springs", &[0, 1, 1, 2, 2, 3])?.reshape([3, 2])?;
    let pattern = SparsityPattern::from_elements(exec, 5, &springs, 1)?;
    let mut matrix = AssembledMatrix::new(exec, &pattern)?;
    let sums = matrix.assembler();
    let add =
        kernel!(|e| sums
            .sum_element_into([springs[[e, 0]], springs[[e, 1]]], [[2.0, -2.0], [-2.0, 2.0]]));
    exec.parallel_for("springs", 0..3, add)?;

    let held = Dirichlet::new(exec, &pattern, &*exec.view_from_slice("rows", &[3, 0, 4, 3])?)?;
    let values = exec.view_from_slice("values", &[9.0, 1.0, 5.0, 7.0])?;
    let mut b = exec.view_from_slice("b", &[0.5; 5])?;
    held.apply(exec, &values, &mut matrix, &mut b)?;
    assert_eq!(
        matrix.values().to_vec()?,
        [2.0, 0.0, 0.0, 4.0, -2.0, -2.0, 4.0, 0.0, 0.0, 2.0, 1.0]
    );
    assert_eq!(b.to_vec()?, [2.0, 2.5, 14.5, 14.0, 5.0]);

    let refused =
        Dirichlet::new(exec, &pattern, &*exec.view_from_slice("rows", &[1, 5])?).unwrap_err();
    assert_eq!(refused.to_string(), "a Dirichlet row must be below 5, not 5");
    Ok(())
}

pub(crate) fn patterns_are_made_from_views_and_checked(
    exec: &impl ExecutionSpace,
) -> Result<(), Error> {
    let from_csr = |starts: &[u32], columns: &[u32]| {
        let starts = exec.view_from_slice("starts", starts)?;
        let columns = exec.view_from_slice("columns", columns)?;
        SparsityPattern::from_csr(exec, [2, 3], &starts, &columns)
    };
    assert_eq!(
        from_csr(&[0, 2, 3], &[0, 2, 1])?.transpose(exec)?.column_indices().to_vec()?,
        [0, 1, 0]
    );
    for (starts, columns, message) in [
        (&[0, 3][..], [0, 1, 2], "2 rows need 3 row starts"),
        (&[0, 4, 3], [0, 1, 2], "row 1 ends before it starts"),
        (&[1, 2, 3], [0, 1, 2], "run from 1 to 3"),
        (&[0, 2, 3], [1, 1, 2], "column 1 follows column 1"),
        (&[0, 2, 3], [0, 1, 3], "entry (1, 3)"),
    ] {
        let error = from_csr(starts, &columns).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
    let elements = exec.view_from_slice("elements", &[0, 1, 1, 3])?.reshape([2, 2])?;
    let message = "element 1 has node 3, counted from 0, but there are 3 nodes";
    assert_eq!(
        SparsityPattern::from_elements(exec, 3, &elements, 1).unwrap_err().to_string(),
        message
    );
    assert_eq!(Coloring::new(exec, 3, &elements).unwrap_err().to_string(), message);
    Ok(())
}
