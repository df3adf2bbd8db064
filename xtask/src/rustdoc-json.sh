#!/bin/sh
# Rustdoc, with JSON for its output. If GRANUM_DOCUMENT_ONLY names a folder, it skips the packages
# outside it. See api/mod.rs.
case ${CARGO_MANIFEST_DIR-} in
"${GRANUM_DOCUMENT_ONLY-}"*) RUSTC_BOOTSTRAP=1 exec rustdoc -Z unstable-options --output-format json "$@" ;;
esac
