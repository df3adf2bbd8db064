//! Matrix Market files on disk: round trips, gzip, and what a failure leaves behind.

use std::fs;
use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use granum_solvers::matrix_market::{read_matrix, read_vector, write_matrix, write_vector};
use granum_solvers::{Error, Triplets};
use tempfile::tempdir;

const AWKWARD: [f64; 7] = [0.1, -1.0 / 3.0, 0.0, -0.0, 5e-324, f64::MIN_POSITIVE, f64::MAX];

#[test]
fn vectors_come_back_bit_for_bit() {
    let bits = |values: &[f64]| Vec::from_iter(values.iter().map(|value| value.to_bits()));
    let folder = tempdir().unwrap();
    for name in ["x.mtx", "x.mtx.gz"] {
        let path = folder.path().join(name);
        for vector in [&AWKWARD[..], &[2.0], &[]] {
            write_vector(&path, vector).unwrap();
            assert_eq!(bits(&read_vector(&path).unwrap()), bits(vector));
        }
    }
}

#[test]
fn matrices_come_back_entry_for_entry() {
    let mut matrix = Triplets::new(2, 3).unwrap();
    for (index, value) in AWKWARD.into_iter().enumerate() {
        matrix.push(index % 2, index % 3, value).unwrap();
    }
    let folder = tempdir().unwrap();
    let path = folder.path().join("a.mtx");
    write_matrix(&path, &matrix).unwrap();
    assert_eq!(read_matrix(&path).unwrap(), matrix);
}

#[test]
fn a_vector_is_written_as_one_column() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("x.mtx");
    write_vector(&path, &[1.5, -200.0]).unwrap();
    assert_eq!(
        fs::read_to_string(path).unwrap(),
        "%%MatrixMarket matrix array real general\n2 1\n1.5e0\n-2e2\n"
    );
}

#[test]
fn gzip_is_read_whole_and_refused_when_cut_off() {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(b"%%MatrixMarket matrix array real general\n1 1\n7\n").unwrap();
    let bytes = encoder.finish().unwrap();
    let folder = tempdir().unwrap();
    let path = folder.path().join("x.mtx.gz");
    fs::write(&path, &bytes).unwrap();
    assert_eq!(read_vector(&path).unwrap(), [7.0]);
    for length in 0..bytes.len() {
        fs::write(&path, &bytes[..length]).unwrap();
        let error = read_vector(&path).unwrap_err();
        assert!(matches!(error, Error::MatrixMarket { .. }), "cut to {length} bytes: {error}");
    }
}

#[test]
fn a_missing_file_or_folder_is_named() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("absent").join("x.mtx");
    for error in [read_matrix(&path).unwrap_err(), write_vector(&path, &[1.0]).unwrap_err()] {
        assert!(error.to_string().contains(path.to_str().unwrap()), "{error}");
    }
}

#[test]
fn a_failed_write_changes_nothing() {
    let folder = tempdir().unwrap();
    let old = folder.path().join("old.mtx");
    fs::write(&old, "kept").unwrap();
    for path in [&old, &folder.path().join("new.mtx")] {
        let error = write_vector(path, &[1.0, f64::NAN]).unwrap_err();
        assert!(error.to_string().contains("element 1"), "{error}");
    }
    assert_eq!(fs::read_to_string(old).unwrap(), "kept");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn folders_and_read_only_files_are_not_replaced() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("x.mtx");
    fs::write(&path, "kept").unwrap();
    let mut permissions = fs::metadata(&path).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(&path, permissions).unwrap();
    for path in [folder.path(), &path] {
        assert!(matches!(write_vector(path, &[1.0]), Err(Error::Write { .. })));
    }
}

#[test]
fn a_new_file_has_the_usual_permissions() {
    let folder = tempdir().unwrap();
    let [plain, written] = ["plain", "x.mtx"].map(|name| folder.path().join(name));
    fs::write(&plain, "").unwrap();
    write_vector(&written, &[1.0]).unwrap();
    let permissions = |path| fs::metadata(path).unwrap().permissions();
    assert_eq!(permissions(written), permissions(plain));
}

#[cfg(unix)]
#[test]
fn a_replaced_file_keeps_its_permissions_and_symbolic_links() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = tempdir().unwrap();
    let [file, link] = ["x.mtx", "link.mtx"].map(|name| folder.path().join(name));
    fs::write(&file, "").unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&file, &link).unwrap();
    write_vector(&link, &[3.0]).unwrap();
    assert_eq!(read_vector(&file).unwrap(), [3.0]);
    assert_eq!(fs::metadata(file).unwrap().permissions().mode() & 0o777, 0o640);
}

#[cfg(target_os = "linux")]
#[test]
fn entries_past_the_memory_limit_are_an_error() {
    use granum::Complex;
    use granum_solvers::matrix_market::Reader;

    const IS_LIMITED: &str = "GRANUM_TEST_LIMITED";
    if std::env::var_os(IS_LIMITED).is_none() {
        let mut limited = std::process::Command::new("sh");
        limited.args(["-c", "ulimit -d 10000; exec \"$0\" past_the_memory_limit"]);
        let output = limited.arg(std::env::current_exe().unwrap()).env(IS_LIMITED, "1").output();
        let output = output.unwrap();
        return assert!(
            String::from_utf8_lossy(&output.stdout).contains(" 1 passed"),
            "{output:?}"
        );
    }
    let file = |size: &str, lines| {
        let banner = "%%MatrixMarket matrix coordinate pattern general";
        format!("{banner}\n{size} {lines}\n{}", "1 1\n".repeat(lines))
    };
    let many = file("1 1", 400_000);
    let long = file("1000000 1", 1);
    let reader = |text| Reader::new(str::as_bytes(text), "file").unwrap();
    for result in [
        reader(&many).matrix::<Complex<f64>>().map(drop),
        reader(&many).vector::<Complex<f64>>().map(drop),
        reader(&long).vector::<Complex<f64>>().map(drop),
        Triplets::<f64>::new(1 << 30, 1).unwrap().to_csr().map(drop),
    ] {
        assert!(matches!(result, Err(Error::OutOfMemory { .. })), "{result:?}");
    }
}
