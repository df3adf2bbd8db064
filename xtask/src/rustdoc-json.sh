#!/bin/sh
# Runs rustdoc with JSON output. If GRANUM_DOCUMENT_ONLY names a folder, packages outside that
# folder are skipped. api/mod.rs has Cargo use this script in place of rustdoc.
case ${CARGO_MANIFEST_DIR-} in
"${GRANUM_DOCUMENT_ONLY-}"*) RUSTC_BOOTSTRAP=1 exec rustdoc -Z unstable-options --output-format json "$@" ;;
esac
