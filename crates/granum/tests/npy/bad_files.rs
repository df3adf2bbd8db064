//! Files that are damaged, or that hold a different array from the one requested.

use std::fs;
use std::io::ErrorKind;

use granum::interop::npy;
use granum::prelude::*;
use tempfile::{NamedTempFile, tempdir};

use crate::Outcome;

/// Returns a file of format version 1.0 with `text` as its header, followed by `bytes` zero bytes.
fn with_text(text: &str, bytes: usize) -> Vec<u8> {
    let length = u16::try_from(text.len() + 1).unwrap().to_le_bytes();
    [b"\x93NUMPY\x01\x00", &length[..], text.as_bytes(), b"\n", &vec![0; bytes]].concat()
}

fn file(descriptor: &str, shape: &str, bytes: usize) -> Vec<u8> {
    with_text(
        &format!("{{'descr': {descriptor}, 'fortran_order': False, 'shape': {shape}}}"),
        bytes,
    )
}

/// Loads `bytes` as a matrix of `f64`, and returns its extents or the description of the problem.
fn load(bytes: &[u8]) -> Result<[usize; 2], String> {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    match npy::load::<f64, 2, _>(&Serial::new().unwrap(), "a", &file) {
        Ok(view) => Ok(view.extents()),
        Err(Error::File { kind: ErrorKind::InvalidData, problem, .. }) => Err(problem),
        Err(other) => panic!("{other}"),
    }
}

#[test]
fn each_fault_of_a_file_is_named() {
    let deep = format!("{}{}", "[".repeat(4000), "]".repeat(4000));
    let cases = [
        (vec![], "it is empty"),
        (b"1.0,2.0\n3.0,4.0\n".to_vec(), "it is not a `.npy` file"),
        (b"\x93NUMPY\x04\x00\x10\x00".to_vec(), "the unknown version 4.0"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff".to_vec(), "its header claims 4294967295 bytes"),
        (with_text("{'descr': '<f8'}", 0), r#"its header is malformed: "{'descr': '<f8'}""#),
        (file("'<f8'", "(-2, 3)", 48), "its header is malformed"),
        (file(&deep, "(2, 3)", 48), "does not describe an array of plain numbers"),
        (file("'<f4'", "(2, 3)", 24), "it holds float32, but the View holds float64"),
        (file("'<c8'", "(2, 3)", 48), "it holds complex64, but the View holds float64"),
        (file("'<f8'", "(6,)", 48), "its shape is [6], but the View has rank 2"),
        (file("'<f8'", "(2, 3, 1)", 48), "its shape is [2, 3, 1], but the View has rank 2"),
        (
            file("'<f8'", "(2, 3)", 47),
            "it is truncated: the shape [2, 3] of float64 needs 48 bytes, but 47 follow the header",
        ),
        (file("'<f8'", "(2, 3)", 49), "it holds more than one array, or is damaged"),
        (file("'<f8'", "(1000000, 1000000)", 48), "needs 8000000000000 bytes, but 48 follow"),
        (file("'<f8'", "(9223372036854775811, 2)", 48), "is too large for any memory"),
        (file("'<f8'", "(0, 9223372036854775811)", 0), "is too large for any memory"),
    ];
    for (bytes, expected) in cases {
        let problem = load(&bytes).unwrap_err();
        assert!(problem.contains(expected) && problem.len() < 300, "{expected}: {problem}");
    }
}

#[test]
fn a_header_may_be_spelled_as_other_writers_do() {
    let text = r#"{"shape":(2,3,),"fortran_order":True,"descr":"=f8",}   "#;
    assert_eq!(load(&with_text(text, 48)), Ok([2, 3]));
    assert_eq!(load(&file("'f8'", "(1000000000000, 0)", 0)), Ok([1_000_000_000_000, 0]));
}

#[test]
fn no_cut_or_changed_byte_gives_a_panic_or_another_shape() {
    let good = file("'<f8'", "(2, 3)", 48);
    for place in 0..good.len() {
        assert!(load(&good[..place]).is_err(), "cut at {place}");
        for byte in *b"\0\xff9('\\" {
            let mut changed = good.clone();
            changed[place] = byte;
            assert_eq!(load(&changed).unwrap_or([2, 3]), [2, 3], "{byte} at {place}");
        }
    }
}

#[test]
fn a_refused_file_leaves_the_destination_untouched() -> Outcome {
    let folder = tempdir()?;
    let path = folder.path().join("a.npy");
    let mut a = View::<f64, 2, HostSpace>::builder("a", [1, 2]).copied_from(&[1.0, 2.0])?;
    let missing = npy::load_into(&mut a, &path);
    assert!(matches!(missing, Err(Error::File { kind: ErrorKind::NotFound, .. })));
    assert!(npy::load_into(&mut a, &folder).unwrap_err().to_string().ends_with("regular file"));
    fs::write(&path, file("'<f8'", "(1, 2)", 8))?;
    assert!(npy::load_into(&mut a, &path).is_err());
    fs::write(&path, file("'<f8'", "(2, 1)", 16))?;
    assert_eq!(
        npy::load_into(&mut a, &path).unwrap_err().to_string(),
        format!(r#"cannot load {path:?}: its extents are [2, 1], but those of "a" are [1, 2]"#)
    );
    assert_eq!(a.to_vec()?, [1.0, 2.0]);
    Ok(())
}
