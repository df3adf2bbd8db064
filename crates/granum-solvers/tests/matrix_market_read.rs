//! Tests the parsing of Matrix Market text, and the error messages for malformed text.

use std::io::{self, BufReader};

use granum::Complex;
use granum_solvers::matrix_market::Reader;
use granum_solvers::{Error, Triplets};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

const GENERAL: &str = "coordinate real general";

fn text(kind: &str, body: &str) -> String {
    format!("%%MatrixMarket matrix {kind}\n{body}")
}

fn read_matrix_from(text: impl io::BufRead, name: &str) -> Result<Triplets, Error> {
    Reader::new(text, name)?.matrix()
}

fn dense(kind: &str, body: &str) -> Vec<Vec<f64>> {
    let matrix = read_matrix_from(text(kind, body).as_bytes(), "a.mtx").unwrap();
    let mut dense = vec![vec![0.0; matrix.columns()]; matrix.rows()];
    for (row, column, value) in matrix.entries() {
        dense[row][column] += value;
    }
    dense
}

fn vector(kind: &str, body: &str) -> Result<Vec<f64>, String> {
    Reader::new(text(kind, body).as_bytes(), "b.mtx")
        .and_then(Reader::vector)
        .map_err(|error| error.to_string())
}

fn message(text: &str) -> String {
    read_matrix_from(text.as_bytes(), "a.mtx").unwrap_err().to_string()
}

#[track_caller]
fn assert_refused(kind: &str, body: &str, line: u64, problem: &str) {
    let message = message(&text(kind, body));
    assert!(
        message.starts_with(&format!("a.mtx, line {line}: ")) && message.contains(problem),
        "{message}"
    );
}

#[test]
fn files_as_people_save_them_give_the_clean_result() {
    let clean = text(GENERAL, "% note\n2 3 2\n1 3 1.5e2\n2 1 -4\n");
    let (before, after) = clean.split_once("note").unwrap();
    let variants: [Vec<u8>; _] = [
        clean.clone().into(),
        clean.replace('\n', "\r\n").into(),
        format!("\u{feff}{clean}").into(),
        clean.to_uppercase().into(),
        clean.to_lowercase().into(),
        clean.replace("%%", "%").into(),
        clean.replace(' ', "\t").into(),
        format!("\n{}% end", clean.replace('\n', " \n\n  ")).into(),
        clean.replace("note", "Poincaré").into(),
        [before.as_bytes(), b"Poincar\xe9", after.as_bytes()].concat(),
        clean.trim_end().into(),
        clean.replace("1.5e2", "0.15D+03").replace("-4", "-40.d-1").into(),
        clean.replace("1 3 1.5e2", "+1 +3 +150").into(),
    ];
    for variant in variants {
        let matrix = read_matrix_from(&variant[..], "a.mtx").unwrap();
        assert_eq!((matrix.rows(), matrix.columns()), (2, 3));
        assert_eq!(Vec::from_iter(matrix.entries()), [(0, 2, 150.0), (1, 0, -4.0)]);
    }
}

#[test]
fn repeated_entries_add_up() {
    assert_eq!(dense(GENERAL, "1 1 2\n1 1 2\n1 1 0.5"), [[2.5]]);
}

#[test]
fn either_triangle_is_mirrored_and_the_diagonal_is_not() {
    for kind in ["coordinate integer symmetric", "coordinate real hermitian"] {
        for body in ["2 2 2\n1 1 4\n2 1 3", "2 2 2\n1 1 4\n1 2 3"] {
            assert_eq!(dense(kind, body), [[4.0, 3.0], [3.0, 0.0]]);
        }
    }
}

#[test]
fn skew_symmetry_negates_the_mirror_image() {
    assert_eq!(
        dense("coordinate real skew-symmetric", "2 2 2\n1 1 0\n2 1 3"),
        [[0.0, -3.0], [3.0, 0.0]]
    );
}

#[test]
fn pattern_entries_are_one() {
    assert_eq!(dense("coordinate pattern symmetric", "2 2 1\n2 1"), [[0.0, 1.0], [1.0, 0.0]]);
}

#[test]
fn arrays_run_down_the_columns() {
    assert_eq!(
        dense("array real general", "2 3\n1\n2\n3\n4\n5\n6"),
        [[1.0, 3.0, 5.0], [2.0, 4.0, 6.0]]
    );
    assert_eq!(
        dense("array real symmetric", "3 3\n1\n2\n3\n4\n5\n6"),
        [[1.0, 2.0, 3.0], [2.0, 4.0, 5.0], [3.0, 5.0, 6.0]]
    );
    assert_eq!(
        dense("array real skew-symmetric", "3 3\n1\n2\n3"),
        [[0.0, -1.0, -2.0], [1.0, 0.0, -3.0], [2.0, 3.0, 0.0]]
    );
}

#[test]
fn zeros_are_entries_only_in_coordinate_files() {
    let count = |kind, body| {
        read_matrix_from(text(kind, body).as_bytes(), "a.mtx").unwrap().entries().len()
    };
    assert_eq!(count(GENERAL, "1 1 1\n1 1 0"), 1);
    assert_eq!(count("array real general", "1 1\n0"), 0);
}

#[test]
fn a_vector_is_a_row_or_a_column_in_either_format() {
    for (kind, body) in [
        ("array real general", "3 1\n1\n0\n5"),
        ("array integer general", "1 3\n1\n0\n5"),
        (GENERAL, "3 1 3\n3 1 2\n1 1 1\n3 1 3"),
        (GENERAL, "1 3 2\n1 3 5\n1 1 1"),
    ] {
        assert_eq!(vector(kind, body).unwrap(), [1.0, 0.0, 5.0]);
    }
}

#[test]
fn a_matrix_is_not_a_vector() {
    assert_eq!(
        vector(GENERAL, "2 2 0").unwrap_err(),
        r#"b.mtx, line 2: expected a vector, with one row or one column, in "2 2 0""#
    );
}

#[test]
fn a_vector_element_whose_sum_overflows_is_refused() {
    let message = vector(GENERAL, "2 1 2\n2 1 1e308\n2 1 1e308").unwrap_err();
    assert!(message.ends_with("element 2 sum to inf"), "{message}");
}

#[test]
fn an_error_names_the_file_the_line_and_the_text() {
    assert_eq!(
        message(&text(GENERAL, "% note\n\n2 2 1\n1 2 three\n")),
        r#"a.mtx, line 5: "three" is not a number, in "1 2 three""#
    );
}

#[test]
fn empty_cut_off_and_overlong_files_are_refused() {
    assert_eq!(message(""), "a.mtx, line 1: the file is empty");
    assert_refused(GENERAL, "% note\n", 2, "ends before its size line");
    assert_refused(GENERAL, "2 2 3\n1 1 1\n", 3, "ends after 1 of its 3 entries");
    assert_refused(GENERAL, "2 2 3\n1 1 1\n2 2", 4, "a column and a value");
    assert_refused(GENERAL, "2 2 1\n1 1 1\n2 2 1", 4, "more entries than the 1");
}

#[test]
fn bad_banners_are_refused() {
    assert!(message("2 2 0").starts_with("a.mtx, line 1: expected a banner"));
    assert_refused("coordinate complex general", "1 1 0", 1, "the values are complex");
    assert_refused("sparse real general", "", 1, r#""sparse" is not"#);
    assert_refused("array text general", "", 1, r#""text" is not"#);
    assert_refused("array real upper", "", 1, r#""upper" is not"#);
    assert_refused("array pattern general", "", 1, "has no values");
}

#[test]
fn lines_that_end_in_a_carriage_return_alone_are_named_as_the_cause() {
    assert!(message(&text(GENERAL, "1 1 0").replace('\n', "\r")).contains("CR alone"));
}

#[test]
fn bad_entries_are_refused() {
    for (entry, problem) in [
        ("0 1 1", "row 0 is out of range"),
        ("3 1 1", "row 3 is out of range"),
        ("1 4 1", "column 4 is out of range"),
        ("-1 1 1", r#""-1" is not an unsigned integer"#),
        ("1 1 1,5", r#""1,5" is not a number"#),
        ("1 1 NaN", r#""NaN" is not a finite"#),
        ("1 1 -inf", r#""-inf" is not a finite"#),
        ("1 1 1D999", r#""1D999" is not a finite"#),
        ("1 1 1 0", "expected a row, a column and a value"),
    ] {
        assert_refused(GENERAL, &format!("2 3 1\n{entry}"), 3, problem);
    }
}

#[test]
fn data_that_contradicts_the_banner_is_refused() {
    let symmetric = "coordinate real symmetric";
    assert_refused(symmetric, "2 3 0", 2, "not square");
    assert_refused(symmetric, "2 2 2\n2 1 5\n1 2 5", 4, "both sides");
    assert_refused("coordinate real skew-symmetric", "1 1 1\n1 1 5", 3, "zero");
    assert_refused("array integer general", "1 1\n1.5", 3, "has a fraction");
}

#[test]
fn extents_are_limited_by_the_number_of_entries() {
    let largest = (1 << 20) + 16;
    let body = |rows: usize| format!("{rows} 1 1\n1 1 1");
    assert!(read_matrix_from(text(GENERAL, &body(largest)).as_bytes(), "a.mtx").is_ok());
    assert_refused(GENERAL, &body(largest + 1), 2, "too large");
    assert_refused(GENERAL, "1 2000000000 1\n1 1 1", 2, "too large");
    assert_refused(GENERAL, "4294967296 1 4294967296", 2, "too large");
    assert_refused(GENERAL, "1 1 99999999999999999999", 2, "too large");
    assert_refused("array real general", "0 2000000000", 2, "too large");
}

#[test]
fn a_claimed_size_is_not_allocated() {
    assert_refused(GENERAL, "9 9 18446744073709551615\n1 1 1", 3, "after 1 of");
    for kind in ["array real general", "array real symmetric"] {
        assert_refused(kind, "4294967295 4294967295\n1", 3, "after 1 of");
    }
    let message = vector("array real general", "4294967295 1\n1").unwrap_err();
    assert!(message.contains("after 1 of"), "{message}");
}

#[test]
fn an_endless_line_gets_a_short_error() {
    let error = read_matrix_from(BufReader::new(io::repeat(b'x')), "a.mtx").unwrap_err();
    let message = error.to_string();
    assert!(message.contains("longer than 1 MiB") && message.len() < 200);
}

#[test]
fn complex_values_are_mirrored_as_the_symmetry_says() {
    let read = |kind: &str, body| {
        let matrix = Reader::new(text(kind, body).as_bytes(), "a.mtx")?.matrix::<Complex<f64>>()?;
        Ok::<_, Error>(matrix.entries().map(|(_, _, z)| (z.re, z.im)).collect::<Vec<_>>())
    };
    for (symmetry, mirrored) in
        [("symmetric", (3.0, 4.0)), ("hermitian", (3.0, -4.0)), ("skew-symmetric", (-3.0, -4.0))]
    {
        let entries = read(&format!("coordinate complex {symmetry}"), "2 2 1\n2 1 3 4D0");
        assert_eq!(entries.unwrap(), [(3.0, 4.0), mirrored]);
    }
    assert_eq!(read("array complex general", "2 1\n0 0\n0 1").unwrap(), [(0.0, 1.0)]);
    assert_eq!(read(GENERAL, "1 1 1\n1 1 2").unwrap(), [(2.0, 0.0)]);
    for (body, cause) in [("1 1 1\n1 1 2 1", "must be real"), ("1 1 1\n1 1 2", "two parts")] {
        let message = read("coordinate complex hermitian", body).unwrap_err().to_string();
        assert!(message.starts_with("a.mtx, line 3") && message.contains(cause), "{message}");
    }
}

#[test]
fn a_value_too_large_for_f32_is_refused_at_its_line() {
    let text = text(GENERAL, "1 1 1\n1 1 1e100");
    let error = Reader::new(text.as_bytes(), "a.mtx").unwrap().matrix::<f32>().unwrap_err();
    assert!(error.to_string().starts_with("a.mtx, line 3: the value is too large"), "{error}");
}

const SEEDS: [(&str, &str); 4] = [
    (GENERAL, "3 2 3\n1 1 1e308\n3 2 -4\n1 1 2\n"),
    ("coordinate pattern symmetric", "3 3 2\n2 1\n3 3\n"),
    ("array complex hermitian", "2 2\n1 0\n2 3\n4 0\n"),
    ("array integer skew-symmetric", "3 3\n1\n2\n3\n"),
];

const WORDS: [&str; 14] = [
    "",
    "0",
    "1",
    "2",
    "-",
    " ",
    "\n",
    "\r",
    "%",
    "D",
    "é",
    "\0",
    "4294967295",
    "18446744073709551615",
];

proptest! {
    #![proptest_config(Config { cases: 4000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn damaged_text_is_a_small_matrix_or_an_error_at_one_of_its_lines(
        (kind, body) in select(&SEEDS[..]),
        edits in prop::collection::vec((any::<Index>(), 0..3usize, select(&WORDS[..])), 1..4),
    ) {
        let mut bytes = text(kind, body).into_bytes();
        for (place, length, word) in edits {
            // Only the end of the banner can be damaged, so that most cases get past the banner.
            let start = bytes.len().saturating_sub(1 + place.index(body.len() + 3));
            bytes.splice(start..bytes.len().min(start + length), word.bytes());
        }
        let lines = bytes.split(|byte| *byte == b'\n').count();
        let open = || Reader::new(&bytes[..], "a.mtx");
        let entries = open().and_then(Reader::matrix::<Complex<f64>>).map(|matrix| matrix.entries().len());
        let elements = open().and_then(Reader::vector::<f64>).map(|_| 0);
        for result in [entries, elements] {
            match result {
                Ok(entries) => prop_assert!(entries <= 2 * lines),
                Err(Error::MatrixMarket { line, .. }) => prop_assert!((1..=lines as u64).contains(&line)),
                Err(other) => prop_assert!(false, "{other}"),
            }
        }
    }
}

#[test]
fn unsigned_integers_are_read() {
    let text = "%%MatrixMarket matrix coordinate unsigned-integer general\n1 2 1\n1 2 4294967295\n";
    let matrix = Reader::new(text.as_bytes(), "a").unwrap().matrix::<f64>().unwrap();
    assert_eq!(matrix.entries().collect::<Vec<_>>(), [(0, 1, 4294967295.0)]);
}

#[test]
fn compressed_input_is_named_as_that() {
    for (bytes, format) in [
        (&b"\x1f\x8b\x08\0\r\0"[..], "gzip"),
        (b"BZh91AY&SY", "bzip2"),
        (b"\xfd7zXZ\0\0", "xz"),
        (b"\x28\xb5\x2f\xfd\x04", "Zstandard"),
        (b"PK\x03\x04\x14", "zip"),
    ] {
        let error = Reader::new(bytes, "a").unwrap_err().to_string();
        assert!(error.contains(&format!("is compressed with {format}: decompress it")), "{error}");
    }
}
