#!/usr/bin/env bash
# Usage: compare_solvers.sh FOLDER BACKEND [ROUNDS]
# Measures multigrid, sparse products and reassembly, and compares the first two with other
# libraries. The output has the format of compare.sh. FOLDER must contain granum-measure-solvers.
# The backend `threads` also needs petsc_amg there, and PyAMG in python3. A GPU also needs granum
# and cusparse_product there.
set -euo pipefail
folder=${1:?name the folder of the programs} backend=${2:?name a backend} rounds=${3:-3}
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1

as() {
    "${@:2}" | sed "s/^/$1\t/"
}
measure() {
    as granum "$folder/granum-measure-solvers" "$backend" "$1"
}

if [[ $backend == threads ]]; then
    measure iterations
    measure elasticity
    as pyamg python3 "$(dirname "${BASH_SOURCE[0]}")/pyamg_elasticity.py"
    for ((round = 0; round < rounds; round++)); do
        KOKKOS_NUM_THREADS=1 measure times
        as gamg "$folder/petsc_amg" -pc_type gamg
        as gamg-threshold "$folder/petsc_amg" -pc_type gamg -pc_gamg_threshold 0.01
        as boomeramg "$folder/petsc_amg" -pc_type hypre
        as boomeramg-hmis "$folder/petsc_amg" -pc_type hypre -pc_hypre_boomeramg_coarsen_type HMIS \
            -pc_hypre_boomeramg_interp_type ext+i -pc_hypre_boomeramg_P_max 4
        for _ in 1 2 3; do measure reassembly; done
    done
    exit
fi

# Runs one solve. Prints the seconds of the whole process, and the main fields of its JSON report.
poisson() {
    local start=$EPOCHREALTIME report
    report=$("$folder/granum" solve --backend "$backend" --poisson "$1" --preconditioner amg --json)
    awk -v start="$start" -v end="$EPOCHREALTIME" "BEGIN { print \"poisson/$1/process\t\" end - start }"
    # The report's multigrid levels have fields with the same names, so sed removes the levels.
    for field in iterations setup_seconds seconds peak_bytes rows entries; do
        printf 'poisson/%s/%s\t%s\n' "$1" "$field" \
            "$(sed -E 's/"levels":\[[^]]*\]//' <<<"$report" | grep -oE "\"$field\":[^,}]*" | cut -d: -f2)"
    done
}

for side in 32 64 128 256 400; do
    # The first solves fill the kernel cache.
    for _ in 1 2; do poisson "$side" >/dev/null; done
    for ((round = 0; round < rounds; round++)); do as granum poisson "$side"; done
done
measure product
as cusparse "$folder/cusparse_product"
measure reassembly
