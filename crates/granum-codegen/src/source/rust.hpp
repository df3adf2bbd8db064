// Helpers that keep Rust's semantics where those of C++ differ.

// The compiler must not fuse products with sums. Granum has already written `fma` wherever it wants
// one.
#ifdef __clang__
#pragma clang fp contract(off)
#endif
#ifndef GRANUM_EXACT_PRODUCT
template <class T> GRANUM_FUNCTION T granum_product(T left, T right) { return left * right; }
#endif

#if defined(GRANUM_RSQRT) && !GRANUM_STRICT
template <class T> GRANUM_FUNCTION T granum_rsqrt(T x) { if constexpr (sizeof(T) == 4) return rsqrtf(x); else return rsqrt(x); }
#else
template <class T> GRANUM_FUNCTION T granum_rsqrt(T x) { if constexpr (sizeof(T) == 4) return 1 / sqrtf(x); else return 1 / sqrt(x); }
#endif

template <class To, class From> GRANUM_FUNCTION To granum_from_bits(From bits) {
  union { From from; To to; } both;
  both.from = bits;
  return both.to;
}

// Hides a value from the optimiser, so that arithmetic on it is not narrowed to 16 bits. In 16
// bits, ptxas 13.0 wrongly treats -(-32768) as a positive number.
GRANUM_FUNCTION u32 granum_opaque(u32 value) {
#if defined(__NVPTX__) || defined(__CUDACC_RTC__)
  asm("" : "+r"(value));
#endif
  return value;
}

// Rust's `as` from a float to an integer: rounds towards zero, saturates at the limits of the type,
// and turns NaN into zero.
template <class To, class From>
GRANUM_FUNCTION To granum_saturate(From value, To lowest, To highest) {
  const bool is_low = value <= (From)lowest, is_high = value >= (From)highest;
  const To inside = (To)(value != value || is_low || is_high ? (From)0 : value);
  return is_low ? lowest : is_high ? highest : inside;
}

// Rust's `powi`, by exponentiation by squaring.
template <class T> GRANUM_FUNCTION T granum_powi(T base, i32 exponent) {
  T power = 1;
  for (u32 rest = exponent < 0 ? 0u - (u32)exponent : (u32)exponent; rest != 0; rest >>= 1) {
    if (rest & 1) power = GRANUM_STRICT ? granum_product(power, base) : power * base;
    base = GRANUM_STRICT ? granum_product(base, base) : base * base;
  }
  return exponent < 0 ? 1 / power : power;
}
