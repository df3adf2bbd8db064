#!/usr/bin/env bash
# Usage: cargo xtask exec -- tests/peers/petsc_cg.sh [SIDE...]
#
# Times an iteration of conjugate gradients with a Jacobi preconditioner in Granum and in PETSc, on
# one MPI rank and on two, with one thread for each rank. It needs PETSc (on Debian,
# libpetsc-real-dev and pkg-config).
#
# In each of ROUNDS rounds, the two programs run alternately RUNS times. The script takes the median
# of each round, and prints each program's lowest median. Set PROGRAM to use a `granum` that is
# already built.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
(($#)) || set -- 16 48
built=${CARGO_TARGET_DIR:-target}/release
export KOKKOS_NUM_THREADS=1 OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1

[[ -n ${PROGRAM-} ]] || cargo build --quiet --release --package granum-cli --features mpi
read -ra flags <<<"$(pkg-config --cflags --libs petsc)"
mpicc -O2 -Wall -Werror tests/peers/petsc_cg.c -o "$built/petsc_cg" "${flags[@]}"

# Prints the microseconds per iteration, and the number of iterations.
measure() {
    mpirun --allow-run-as-root --use-hwthread-cpus --bind-to hwthread -np "$@" |
        sed -E 's/.*"iterations":([0-9]+).*"seconds":([-0-9.e]+).*/\1 \2/' |
        awk '{ printf "%.1f\t%d\n", 1e6 * $2 / $1, $1 }'
}
median() { printf '%s\n' "$@" | sort -n | sed -n "$((($# + 1) / 2))p"; }
least() { printf '%s\n' "$@" | sort -n | sed -n 1p; }

printf 'side\tranks\tGranum µs\titerations\tPETSc µs\titerations\n'
for side; do
    for ranks in 1 2; do
        our_medians=() their_medians=()
        for ((round = 0; round < ${ROUNDS:-3}; round++)); do
            ours=() theirs=()
            for ((run = 0; run < ${RUNS:-3}; run++)); do
                ours+=("$(measure "$ranks" "${PROGRAM:-$built/granum}" solve --backend threads --poisson "$side" --json)")
                theirs+=("$(measure "$ranks" "$built/petsc_cg" "$side")")
            done
            our_medians+=("$(median "${ours[@]}")") their_medians+=("$(median "${theirs[@]}")")
        done
        printf '%s\t%s\t%s\t%s\n' "$side" "$ranks" "$(least "${our_medians[@]}")" "$(least "${their_medians[@]}")"
    done
done
