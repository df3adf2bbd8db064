// CPU versions of the GPU instructions that AMD's math library is built on. Where the GPU's
// instruction is only an approximation, the version here has full precision.

#include <math.h>
#include <stdint.h>

float amdgcn_rcp_f32(float x) { return 1 / x; }
double amdgcn_rcp_f64(double x) { return 1 / x; }
float amdgcn_rsq_f32(float x) { return 1 / sqrt(x); }
double amdgcn_rsq_f64(double x) { return 1 / sqrt(x); }
float amdgcn_sqrt_f32(float x) { return sqrtf(x); }
float amdgcn_exp2_f32(float x) { return exp2f(x); }
float amdgcn_log_f32(float x) { return log2f(x); }
double amdgcn_fract_f64(double x) { return isnan(x - x) ? NAN : fmin(x - floor(x), 0x1.fffffffffffffp-1); }

double amdgcn_frexp_mant_f64(double x) { return frexp(x, &(int){0}); }
float amdgcn_frexp_mant_f32(float x) { return frexpf(x, &(int){0}); }
int amdgcn_frexp_exp_i32_f64(double x) { return isfinite(x) && x != 0 ? ilogb(x) + 1 : 0; }
int amdgcn_frexp_exp_i32_f32(float x) { return amdgcn_frexp_exp_i32_f64(x); }

// The binary digits of 2 / pi after the point, most significant first.
static const uint64_t TWO_OVER_PI[] = {
    0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561, 0xb7246e3a424dd2e0,
    0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4,
    0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
};

// Returns a 53-bit segment of 2 / pi for Payne-Hanek range reduction. Segment 0 starts at the first
// bit that matters for reducing the angle `x`.
double amdgcn_trig_preop_f64(double x, uint32_t segment) {
  const int exponent = amdgcn_frexp_exp_i32_f64(x) + 1022;
  const int first = 53 * (segment & 31) + (exponent > 1077 ? exponent - 1077 : 0);
  uint64_t bits = 0;
  for (int bit = first; bit < first + 53; ++bit) {
    bits = bits << 1 | (bit < 1201 && TWO_OVER_PI[bit / 64] >> (63 - bit % 64) & 1);
  }
  return ldexp(bits, -53 - first + (exponent >= 1968 ? 128 : 0));
}
