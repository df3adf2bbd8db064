#!/usr/bin/env bash
# Usage: compare.sh FOLDER BACKEND [ROUNDS]
# Runs Granum's benchmarks and their counterparts alternately. Each line of output has a program's
# name, a row's name and a figure, followed by a checksum for the rows of the applications. FOLDER
# must contain granum, granum-applications, kokkos_suite and kokkos_applications. For a GPU it must
# also contain granum-measure, kokkos_examples and cuda_limits.
set -euo pipefail
folder=${1:?name the folder of the programs} backend=${2:?name a backend} rounds=${3:-3}

as() {
    "$folder/$2" "${@:3}" | sed "s/^/$1\t/"
}

if [[ $backend == threads ]]; then
    for ((round = 0; round < rounds; round++)); do
        as granum granum bench --backend threads --small
        OMP_PROC_BIND=spread OMP_PLACES=threads as kokkos kokkos_suite small
        as granum-applications granum-applications threads small
        OMP_PROC_BIND=spread OMP_PLACES=threads as kokkos-applications kokkos_applications small
    done
    exit
fi

GRANUM_CACHE_DIR=$(mktemp -d)
export GRANUM_CACHE_DIR
trap 'rm -r "$GRANUM_CACHE_DIR"' EXIT
as compiling granum-measure "$backend" launches
# One run calls each application kernel only 22 times, so the tuner needs several runs to finish.
for ((run = 0; run < 10; run++)); do
    GRANUM_TUNE=eager "$folder/granum-applications" "$backend" >/dev/null
done
for ((round = 0; round < rounds; round++)); do
    as granum granum bench --backend "$backend"
    as kokkos kokkos_suite
    as granum-applications granum-applications "$backend"
    GRANUM_TUNE=off as granum-untuned granum-applications "$backend"
    as kokkos-applications kokkos_applications
done
as measure granum-measure "$backend"
as examples kokkos_examples
as limit cuda_limits
