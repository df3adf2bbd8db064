#!/usr/bin/env bash
# Runs Granum's bundled tests and benchmarks on a GPU machine. A step that fails does not stop the
# later steps.
set -uo pipefail

usage() {
    cat <<'END'
usage: run [--backend cuda|hip|omptarget] [COMMAND]
The backend is cuda unless one is named. With no command, all four are run.
  test [FILTER]       the tests named BACKEND::FILTER..., large ones included; with no filter,
                      also the tests on real matrices if GRANUM_TEST_MATRICES is set
  sanitize [TOOL...]  the backend's tests but the large ones, under compute-sanitizer's memcheck,
                      racecheck, initcheck and synccheck, or the tools named;
                      GRANUM_SANITIZER_FLAGS adds options
  bench [ARGS...]     granum bench, on the backend unless ARGS name another
  applications [small] [ROW]
                      the application kernels, which fail if a checksum is not Kokkos's
END
}

bundle=$(cd -- "$(dirname -- "${BASH_SOURCE[0]}")" && pwd) || exit 1
backend=cuda
if [[ $# -ge 2 && $1 == --backend ]]; then
    backend=$2
    shift 2
fi
if [[ $backend == hip && ! -e /dev/kfd && -z ${GRANUM_HIP_RUNTIME-} ]]; then
    echo "There is no AMD GPU, so hip runs on the stand-in over CUDA."
    export GRANUM_HIP_RUNTIME=$bundle/libgranum_hip_stand_in.so
    export GRANUM_HIPRTC=$GRANUM_HIP_RUNTIME GRANUM_HIP_STAND_IN=cuda
fi
export GRANUM_TEST_PROGRAM=$bundle/granum
failures=()

step() {
    local name=$1
    shift
    printf '\n== %s\n' "$name"
    "$@" || failures+=("$name")
}

# Succeeds if the given test program, with the given arguments, selects at least one test.
has_tests() {
    [[ $("$@" --list) == *": test"* ]]
}

run_tests() {
    local filter=$backend::${1-} binary
    if has_tests "$bundle/drivers" "$filter"; then
        step "$backend, driver" "$bundle/drivers" "$filter"
    elif ! has_tests "$bundle/suite" "$filter"; then
        failures+=("no test's name starts with $filter")
        return
    fi
    step "$backend" "$bundle/suite" "$filter"
    step "$backend, large" "$bundle/suite" --ignored --test-threads=1 "$filter"
    if has_tests "$bundle/solvers" "$filter"; then
        step "$backend, solvers" "$bundle/solvers" "$filter"
    fi

    if [[ -z ${GRANUM_TEST_MATRICES-} || -n ${1-} ]]; then
        echo "real matrices: not run; they need GRANUM_TEST_MATRICES and no filter"
        return
    fi
    for binary in "$bundle"/real_matrices_*; do
        if has_tests "$binary" "$filter"; then
            step "${binary##*/}" "$binary" --include-ignored "$filter"
        else
            failures+=("${binary##*/} has no $filter tests")
        fi
    done
}

run_sanitizers() {
    local sanitizer tool flags
    (($#)) || set -- memcheck racecheck initcheck synccheck
    if ! sanitizer=$(PATH=$PATH:${CUDA_PATH:-/usr/local/cuda}/bin:/opt/cuda/bin command -v compute-sanitizer); then
        failures+=("compute-sanitizer is neither on PATH nor in a CUDA toolkit")
        return
    fi
    if ! has_tests "$bundle/suite" "$backend::"; then
        failures+=("the suite has no $backend:: tests to sanitize")
        return
    fi
    read -r -a flags <<<"${GRANUM_SANITIZER_FLAGS-}"
    # API errors are not reported, because some tests run out of memory on purpose, and Granum
    # checks the result of every call itself.
    for tool in "$@"; do
        step "$tool" "$sanitizer" --tool "$tool" --error-exitcode 1 --report-api-errors no "${flags[@]}" \
            "$bundle/suite" --test-threads=1 "$backend::"
    done
}

run_benchmarks() {
    # Name the backend, because otherwise the program would measure the CPU when the GPU is
    # unavailable.
    [[ " $*" == *" --backend"* ]] || set -- --backend "$backend" "$@"
    step bench "$bundle/granum" bench "$@"
}

run_applications() {
    step applications "$bundle/granum-applications" "$backend" "$@"
}

case $#:${1-} in
0:)
    run_tests
    run_sanitizers
    run_benchmarks
    run_applications
    ;;
[12]:test) run_tests "${2-}" ;;
*:sanitize) run_sanitizers "${@:2}" ;;
*:bench) run_benchmarks "${@:2}" ;;
*:applications) run_applications "${@:2}" ;;
1:-h | 1:--help) usage ;;
*)
    usage >&2
    exit 2
    ;;
esac

if ((${#failures[@]})); then
    printf 'FAILED: %s\n' "${failures[@]}" >&2
    exit 1
fi
