#!/usr/bin/env bash
# Usage: compare_start.sh FOLDER BACKEND [COMMAND...]
# Times whole runs of the application kernels in four ways: with an empty cache, with a tuned cache,
# from a kernel pack with the device compiler hidden, and in Kokkos. Each line of output has the
# kind of run, a row's name and a figure. The row `process` has the seconds of the whole run. FOLDER
# must contain granum-applications and kokkos_applications. COMMAND is a prefix for the run from the
# pack, such as `runuser -u nobody --` to run it as another user.
set -euo pipefail
folder=${1:?name the folder of the programs} backend=${2:?name a backend}
granum=("$folder/granum-applications" "$backend")

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
chmod 755 "$scratch"
mkdir -m 555 "$scratch/home"

timed() {
    local start=$EPOCHREALTIME output
    output=$("${@:2}")
    awk -v start="$start" -v end="$EPOCHREALTIME" -v run="$1" \
        '{ print run "\t" $1 "\t" $2 } END { printf "%s\tprocess\t%.3f\n", run, end - start }' <<<"$output"
}

tuned=(env GRANUM_CACHE_DIR="$scratch/cache")
for ((run = 0; run < 10; run++)); do
    "${tuned[@]}" GRANUM_TUNE=eager GRANUM_SAVE_PACK="$scratch/pack" "${granum[@]}" >/dev/null
done
printf 'pack\tbytes\t%s\n' "$(stat -c %s "$scratch/pack")"
for ((round = 0; round < 5; round++)); do
    timed empty env GRANUM_CACHE_DIR="$scratch/empty-$round" "${granum[@]}"
    timed cache "${tuned[@]}" "${granum[@]}"
    timed pack "${@:3}" env HOME="$scratch/home" GRANUM_NVRTC=/absent GRANUM_HIPRTC=/absent \
        GRANUM_PACK="$scratch/pack" "${granum[@]}"
    timed kokkos "$folder/kokkos_applications"
done
