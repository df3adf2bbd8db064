//! The text that a View is printed as.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use granum::prelude::*;
use granum::tools::{self, Event};
use granum::{Checked, CheckedSpace, Complex};

use crate::counting;

#[test]
fn each_rank_has_its_brackets_whatever_the_layout() -> Result<()> {
    for layout in [Layout::Left, Layout::Right] {
        let a = counting([2, 2, 2], layout)?;
        assert_eq!(a.to_string(), "[[[0, 1],\n  [2, 3]],\n\n [[4, 5],\n  [6, 7]]]");
        assert_eq!(a.subview((.., 1, ..))?.to_string(), "[[2, 3],\n [6, 7]]");
        assert_eq!(a.subview((.., 0, 1))?.to_string(), "[1, 5]");
        assert_eq!(a.subview((1, 1, 0))?.to_string(), "6");
    }
    assert_eq!(counting([1 << 40, 0], Layout::Right)?.to_string(), "[]");
    assert_eq!(OffsetView::over(counting([2], Layout::Right)?, [-5])?.to_string(), "[0, 1]");
    Ok(())
}

#[test]
fn the_options_of_a_format_apply_to_each_element() -> Result<()> {
    let x = ConstView::borrowed("x", &[1.5, -250.0, f64::NAN])?;
    assert_eq!(format!("{x:+8.2}"), "[   +1.50,  -250.00,      NaN]");
    assert_eq!(format!("{x:_<5}"), "[1.5__, -250_, NaN__]");
    assert_eq!(format!("{x:.1e}"), "[1.5e0, -2.5e2, NaN]");
    let z = View::from_vec("z", vec![Complex::new(1.0f32, -0.5)])?;
    assert_eq!(format!("{z:.1}"), "[1.0-0.5i]");
    Ok(())
}

#[test]
fn above_a_thousand_elements_only_the_ends_of_long_dimensions_are_shown() -> Result<()> {
    let all = |len: usize| format!("{:?}", Vec::from_iter(0..len));
    assert_eq!(counting([1000], Layout::Right)?.to_string(), all(1000));
    let long = counting([1001], Layout::Right)?;
    assert_eq!(long.to_string(), "[0, 1, 2, ..., 998, 999, 1000]");
    assert_eq!(format!("{long:#}"), all(1001));

    let expected = "\
[[0, 1, 2, ..., 97, 98, 99],
 [100, 101, 102, ..., 197, 198, 199],
 [200, 201, 202, ..., 297, 298, 299],
 ...,
 [800, 801, 802, ..., 897, 898, 899],
 [900, 901, 902, ..., 997, 998, 999],
 [1000, 1001, 1002, ..., 1097, 1098, 1099]]";
    assert_eq!(counting([11, 100], Layout::Left)?.to_string(), expected);
    Ok(())
}

#[test]
fn a_high_rank_shows_fewer_elements_at_each_end() -> Result<()> {
    let text = counting([3; 8], Layout::Right)?.to_string();
    let numbers = text.split(|letter: char| !letter.is_ascii_digit()).flat_map(str::parse::<usize>);
    let is_corner = |number: &usize| (0..8).all(|digit| number / 3usize.pow(digit) % 3 != 1);
    assert!(numbers.eq((0..3usize.pow(8)).filter(is_corner)), "{text}");
    Ok(())
}

#[test]
fn only_what_is_shown_leaves_the_device() -> Result<()> {
    let a = Checked::new()?.new_view::<u64, 2>("printed", [300, 200])?;
    let copied = Arc::new(AtomicUsize::new(0));
    let count = Arc::clone(&copied);
    let _tool = tools::attach(move |event: &Event<'_>| match event {
        Event::BeginDeepCopy { from, bytes, .. } if from.label == "printed" => {
            count.fetch_add(*bytes, Relaxed);
        }
        _ => {}
    });
    assert_eq!(a.to_string().matches('0').count(), 36);
    assert_eq!(copied.load(Relaxed), 36 * 8);
    Ok(())
}

#[test]
fn a_view_that_cannot_be_read_shows_why() -> Result<()> {
    let a = counting([2], Layout::Right)?;
    let mut writer = a.clone();
    let guard = writer.write()?;
    let text = a.to_string();
    assert!(text.starts_with(r#"<cannot read "a": "#) && text.contains("guard"), "{text}");
    drop(guard);
    assert_eq!(a.to_string(), "[0, 1]");

    // SAFETY: the caller must not read an element before writing it. This test does so on purpose,
    // which is sound on `Checked`, because it rejects the read with an error.
    let raw = unsafe { View::<u8, 1, CheckedSpace>::builder("raw", 2).uninitialized()? };
    assert!(raw.to_string().contains("uninitialised memory"), "{raw}");
    Ok(())
}
