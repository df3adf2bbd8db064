#!/usr/bin/env bash
# Usage: compare_library.sh FOLDER BACKEND [ROUNDS]
# Alternately runs one application kernel as written with loops and as written with iterators. On a
# GPU it also compares the hash map and the binning with those of Kokkos. The output has the format
# of compare.sh. FOLDER must contain granum-applications, and for a GPU also granum-measure,
# kokkos_binning and kokkos_map.
set -euo pipefail
folder=${1:?name the folder of the programs} backend=${2:?name a backend} rounds=${3:-5}

as() {
    "$folder/$2" "${@:3}" | sed "s/^/$1\t/"
}

GRANUM_CACHE_DIR=$(mktemp -d)
export GRANUM_CACHE_DIR
trap 'rm -r "$GRANUM_CACHE_DIR"' EXIT
size=()
if [[ $backend == threads ]]; then
    size=(small)
else
    for part in map binning; do
        as granum granum-measure "$backend" "$part"
        as kokkos "kokkos_$part"
    done
fi
for ((round = 0; round < rounds; round++)); do
    for row in fem_hex_stiffness fem_hex_iterators; do
        as granum-applications granum-applications "$backend" "${size[@]}" "$row"
    done
done
