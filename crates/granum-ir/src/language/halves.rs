//! The twins (tracing versions) of the conversions of `f16` and `bf16`. Kernels can store these
//! types, but do not compute in them. Conversions round to nearest, with ties to even.

use granum_macros::device;
use half::{bf16, f16};

#[device(crate = crate, __twins = F16Twins)]
impl f16 {
    fn to_bits(self) -> u16 {
        __bodies!(self.retyped())
    }

    fn from_bits(bits: u16) -> f16 {
        __bodies!(bits.retyped())
    }

    fn to_f32(self) -> f32 {
        let bits = self.to_bits() as u32;
        let sign = bits >> 15 << 31;
        let size = bits & 0x7fff;
        // The arms handle zero and subnormals, normal numbers, infinity, and NaN. 112 is the
        // difference between the exponent biases of the two formats.
        f32::from_bits(
            sign | match size {
                0..0x400 => (size as f32 / 16_777_216.0).to_bits(),
                0x400..0x7c00 => (size << 13) + (112 << 23),
                0x7c00 => 0x7f80_0000,
                _ => size << 13 | 0x7fc0_0000,
            },
        )
    }

    fn to_f64(self) -> f64 {
        self.to_f32() as f64
    }

    fn from_f32(value: f32) -> f16 {
        let sign = value.to_bits() >> 31 << 15;
        let size = value.to_bits() & 0x7fff_ffff;
        let rounded = match size {
            // The result is subnormal. Adding 0.5 shifts its bits to the bottom of the mantissa,
            // and rounds them correctly.
            0..0x3880_0000 => (value.abs() + 0.5).to_bits() - 0x3f00_0000,
            0x3880_0000..=0x7f80_0000 => {
                ((size - (112 << 23) + 0xfff + (size >> 13 & 1)) >> 13).min(0x7c00)
            }
            // A NaN. This reads `value` instead of `size`, because a compiler may compute `size` as
            // a floating-point absolute value, which loses a NaN's payload on a GPU.
            _ => 0x7e00 | value.to_bits() >> 13 & 0x3ff,
        };
        f16::from_bits((sign | rounded) as u16)
    }
}

#[device(crate = crate, __twins = Bf16Twins)]
impl bf16 {
    fn to_bits(self) -> u16 {
        __bodies!(self.retyped())
    }

    fn from_bits(bits: u16) -> bf16 {
        __bodies!(bits.retyped())
    }

    fn to_f32(self) -> f32 {
        let bits = self.to_bits() as u32;
        f32::from_bits((if bits & 0x7fff > 0x7f80 { bits | 0x40 } else { bits }) << 16)
    }

    fn to_f64(self) -> f64 {
        self.to_f32() as f64
    }

    fn from_f32(value: f32) -> bf16 {
        let bits = value.to_bits();
        bf16::from_bits(
            (if value.is_nan() {
                bits >> 16 | 0x40
            } else {
                (bits + 0x7fff + (bits >> 16 & 1)) >> 16
            }) as u16,
        )
    }
}
