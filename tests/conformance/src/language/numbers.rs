//! Tests complex numbers and 16-bit floats, as elements of Views and in generic code.

use granum::prelude::*;
use granum::{Arithmetic, Complex, bf16, f16};

use crate::harness::Case;
use crate::support::{Vector, tabulate};

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        one_kernel_serves_real_and_complex_numbers,
        generic_code_has_the_methods_of_numbers,
        complex_numbers_mix_with_reals,
        scaled_division_survives_a_divisor_whose_square_overflows,
        rsqrt_is_accurate_and_yields_to_a_programs_own,
        every_half_converts_as_on_the_host,
    ]
}

fn scaled_division_survives_a_divisor_whose_square_overflows<E: ExecutionSpace>(
    exec: &E,
) -> Result<()> {
    let z = exec.view_from_slice("z", &[Complex::<f32>::new(1e20, 1e20)])?;
    let mut ones = exec.new_view::<[Complex<f32>; 2], 1>("ones", 1)?;
    exec.parallel_for(
        "divide",
        0..1,
        kernel!(|i| ones[i] = [z[i].fdiv(z[i]), z[i] * z[i].finv()]),
    )?;
    for one in ones.to_vec()?[0] {
        assert!((one - 1.0).norm() < 1e-6, "{one}");
    }
    Ok(())
}

fn one_kernel_serves_real_and_complex_numbers<E: ExecutionSpace>(exec: &E) -> Result<()> {
    fn axpy<E: ExecutionSpace, T: Arithmetic + Element>(exec: &E, a: T, x: T, y: T) -> Result<T> {
        let x = exec.view_from_slice("x", &[x])?;
        let mut y: Vector<T, E> = exec.view_from_slice("y", &[y])?;
        exec.parallel_for("axpy", 0..1, kernel!(|i| y[i] += a * x[i]))?;
        Ok(y.to_vec()?[0])
    }

    let z = Complex::<f32>::new;
    assert_eq!(axpy(exec, z(1.0, 2.0), z(3.0, 4.0), z(0.5, 0.5))?, z(-4.5, 10.5));
    assert_eq!(axpy(exec, 2.0, 3.0, 0.5)?, 6.5);
    Ok(())
}

fn generic_code_has_the_methods_of_numbers<E: ExecutionSpace>(exec: &E) -> Result<()> {
    #[device]
    fn of_a_real<T: Real>(x: T) -> [T; 3] {
        [x.clamp(T::ZERO, T::ONE), T::fract(x), T::from_bits(x.to_bits()).rem_euclid(T::ONE)]
    }

    #[device]
    fn of_an_integer<T: Integer>(n: T) -> [f32; 3] {
        let doubled = n.checked_add(n).unwrap_or(T::ONE);
        [n.leading_zeros().cast(), n.rotate_left(1).cast(), doubled.cast()]
    }

    let results = tabulate!(exec, 1, |i| {
        [of_a_real(i as f32 - 1.25), of_an_integer(i as u8 + 129), of_an_integer(i as i64 + 3)]
    });
    assert_eq!(results, [[[0.0, -0.25, 0.75], [0.0, 3.0, 1.0], [62.0, 6.0, 6.0]]]);
    Ok(())
}

fn complex_numbers_mix_with_reals<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let z = Complex::<f64>::new;
    let x = exec.view_from_slice("x", &[z(3.0, 4.0)])?;
    let results = tabulate!(exec, 1, |i| {
        let mut w = 2.0 * x[i] - Complex::i() + 1.0;
        w.im *= 2.0;
        let Complex { re, im } = x[i].conj() * 0.5;
        [w, Complex::new(im, re), Complex { re: x[i].norm_sqr(), im: x[i].im }]
    });
    assert_eq!(results, [[z(7.0, 14.0), z(-2.0, 1.5), z(25.0, 4.0)]]);
    Ok(())
}

/// Widens every 16-bit pattern, and narrows the floats at, just below and just above every rounding
/// tie.
fn every_half_converts_as_on_the_host<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let all = || 0..=u16::MAX;
    let halves = exec.view_from_slice("halves", &all().map(f16::from_bits).collect::<Vec<_>>())?;
    let brains = exec.view_from_slice("brains", &all().map(bf16::from_bits).collect::<Vec<_>>())?;
    let wide = tabulate!(exec, halves.len(), |i| [
        halves[i].to_f32().into(),
        halves[i].to_f64(),
        brains[i].to_f32().into(),
        brains[i].to_f64(),
    ]);
    let bits = |value: f64| (!value.is_nan()).then(|| value.to_bits());
    for (pattern, wide) in all().zip(wide) {
        let (half, brain) = (f16::from_bits(pattern).to_f64(), bf16::from_bits(pattern).to_f64());
        assert_eq!(wide.map(bits), [half, half, brain, brain].map(bits), "{pattern:#x}");
    }

    let ties = all().flat_map(|pattern| {
        let [this, next] =
            [pattern, pattern.wrapping_add(1)].map(|bits| f16::from_bits(bits).to_f32());
        let top = u32::from(pattern) << 16;
        [this.midpoint(next), f32::from_bits(top), f32::from_bits(top | 0x8000)]
    });
    let floats: Vec<_> =
        ties.chain([65520.0]).flat_map(|tie| [tie.next_down(), tie, tie.next_up()]).collect();
    let x = exec.view_from_slice("x", &floats)?;
    let (mut halves, mut brains) =
        (exec.new_view("halves", x.len())?, exec.new_view("brains", x.len())?);
    let narrow = kernel!(|i| {
        halves[i] = f16::from_f32(x[i]);
        brains[i] = bf16::from_f32(x[i]);
    });
    exec.parallel_for("narrow", 0..x.len(), narrow)?;
    for ((x, half), brain) in floats.into_iter().zip(halves.to_vec()?).zip(brains.to_vec()?) {
        let expected = (f16::from_f32(x).to_bits(), bf16::from_f32(x).to_bits());
        assert_eq!((half.to_bits(), brain.to_bits()), expected, "{x:e}");
    }
    Ok(())
}

fn rsqrt_is_accurate_and_yields_to_a_programs_own<E: ExecutionSpace>(exec: &E) -> Result<()> {
    #[device]
    trait Approximate {
        fn rsqrt(self) -> f64;
    }

    #[device]
    impl Approximate for f64 {
        fn rsqrt(self) -> f64 {
            1.5 - 0.5 * self
        }
    }

    assert_eq!(tabulate!(exec, 1, |i| (i as f64 + 4.0).rsqrt()), [-0.5]);
    for (i, root) in tabulate!(exec, 1000, |i| (i as f32 + 0.5).rsqrt()).into_iter().enumerate() {
        let exact = (i as f64 + 0.5).powf(-0.5) as f32;
        assert!(root.to_bits().abs_diff(exact.to_bits()) <= 8, "{root} is not {exact}");
    }
    Ok(())
}
