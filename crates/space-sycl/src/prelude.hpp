// Including SYCL's header would add seconds to every compilation. So this prelude directly uses the
// attributes and the SPIR-V builtins on which that header is built.

#define GRANUM_FUNCTION static inline __attribute__((always_inline))
#define GRANUM_OUTLINED static __attribute__((noinline))
#define GRANUM_BUILTIN __attribute__((sycl_device))
#define GRANUM_KERNEL \
  extern "C" __attribute__((sycl_device)) [[__sycl_detail__::add_ir_attributes_function("sycl-nd-range-kernel", 1)]] void
// These indices stay 64 bits wide, because a narrower index turns a CPU's vector loads into
// gathers.
#define GRANUM_THREAD __spirv_BuiltInLocalInvocationId(0)
#define GRANUM_GROUP __spirv_BuiltInWorkgroupId(0)
#define GRANUM_GROUPS __spirv_BuiltInNumWorkgroups(0)

GRANUM_BUILTIN unsigned long __spirv_BuiltInLocalInvocationId(int);
GRANUM_BUILTIN unsigned long __spirv_BuiltInWorkgroupId(int);
GRANUM_BUILTIN unsigned long __spirv_BuiltInNumWorkgroups(int);

template <class T, u32 Count> struct [[__sycl_detail__::wg_scope]] GranumLocal { T items[Count]; };
#define GRANUM_LOCAL(type, name, count) \
  static GranumLocal<type, count> name##_local; \
  type* const name = name##_local.items

// SPIR-V's scopes and memory semantics. GRANUM_ORDERED is sequential consistency (0x10) for
// work-group memory (0x100) and cross-work-group memory (0x200).
constexpr int GRANUM_IN_DEVICE = 1, GRANUM_IN_GROUP = 2;
constexpr int GRANUM_RELAXED = 0, GRANUM_ORDERED = 0x10 | 0x100 | 0x200;

GRANUM_FUNCTION void granum_barrier() { __spirv_ControlBarrier(GRANUM_IN_GROUP, GRANUM_IN_GROUP, GRANUM_ORDERED); }
GRANUM_FUNCTION void granum_device_fence() { __spirv_MemoryBarrier(GRANUM_IN_DEVICE, GRANUM_ORDERED); }
// Device scope is enough, because the host reads a kernel's writes only after the kernel has
// finished. Not every device supports a wider scope.
GRANUM_FUNCTION void granum_system_fence() { granum_device_fence(); }

#define GRANUM_GLOBAL __attribute__((opencl_global))
#define GRANUM_ATOMIC_ACCESS(T) \
  GRANUM_BUILTIN T __spirv_AtomicLoad(GRANUM_GLOBAL T*, int, int) noexcept; \
  GRANUM_BUILTIN void __spirv_AtomicStore(GRANUM_GLOBAL T*, int, int, T) noexcept;
GRANUM_ATOMIC_ACCESS(u32)
GRANUM_ATOMIC_ACCESS(u64)

#define GRANUM_ATOMIC_EXCHANGE(T, prefix, space, scope) \
  GRANUM_BUILTIN T __spirv_AtomicCompareExchange(space T*, int, int, int, T, T) noexcept; \
  GRANUM_FUNCTION T prefix##compare_exchange(T* place, T expected, T wanted) { \
    return __spirv_AtomicCompareExchange((space T*)place, scope, GRANUM_RELAXED, GRANUM_RELAXED, wanted, expected); \
  }
#define GRANUM_ATOMIC_ADD(T, builtin, prefix, space, scope) \
  GRANUM_BUILTIN T builtin(space T*, int, int, T) noexcept; \
  GRANUM_FUNCTION T prefix##fetch_add(T* place, T value) { return builtin((space T*)place, scope, GRANUM_RELAXED, value); }
#define GRANUM_ATOMICS(...) \
  GRANUM_ATOMIC_EXCHANGE(u32, __VA_ARGS__) \
  GRANUM_ATOMIC_EXCHANGE(u64, __VA_ARGS__) \
  GRANUM_ATOMIC_ADD(u32, __spirv_AtomicIAdd, __VA_ARGS__) \
  GRANUM_ATOMIC_ADD(u64, __spirv_AtomicIAdd, __VA_ARGS__) \
  GRANUM_ATOMIC_ADD(f32, __spirv_AtomicFAddEXT, __VA_ARGS__) \
  GRANUM_ATOMIC_ADD(f64, __spirv_AtomicFAddEXT, __VA_ARGS__)
GRANUM_ATOMICS(granum_, GRANUM_GLOBAL, GRANUM_IN_DEVICE)
GRANUM_ATOMICS(granum_local_, __attribute__((opencl_local)), GRANUM_IN_GROUP)
#define GRANUM_LOCAL_ATOMICS

template <int Bytes> struct GranumWord { typedef u32 Type; };
template <> struct GranumWord<8> { typedef u64 Type; };

template <class T> GRANUM_FUNCTION T granum_load_constant(const T* place) { return *place; }

// SPIR-V has no atomics narrower than 32 bits. A volatile access replaces them, because at those
// sizes it is a single instruction.
template <class T> GRANUM_FUNCTION T granum_load_relaxed(const T* place) {
  typedef typename GranumWord<sizeof(T)>::Type Word;
  if constexpr (sizeof(T) < 4) return *(const volatile T*)place;
  else return __builtin_bit_cast(T, __spirv_AtomicLoad((GRANUM_GLOBAL Word*)(Word*)place, GRANUM_IN_DEVICE, GRANUM_RELAXED));
}

template <class T> GRANUM_FUNCTION void granum_store_relaxed(T* place, T value) {
  typedef typename GranumWord<sizeof(T)>::Type Word;
  if constexpr (sizeof(T) < 4) *(volatile T*)place = value;
  else __spirv_AtomicStore((GRANUM_GLOBAL Word*)(Word*)place, GRANUM_IN_DEVICE, GRANUM_RELAXED, __builtin_bit_cast(Word, value));
}

// C's math functions, implemented by OpenCL's. They are templates, so that an unused one costs
// nothing.
#define GRANUM_MATH(name) \
  template <class... T> GRANUM_FUNCTION f64 name(T... x) { return __spirv_ocl_##name((f64)x...); } \
  template <class... T> GRANUM_FUNCTION f32 name##f(T... x) { return __spirv_ocl_##name((f32)x...); }
GRANUM_MATH(fabs) GRANUM_MATH(floor) GRANUM_MATH(ceil) GRANUM_MATH(round) GRANUM_MATH(trunc)
GRANUM_MATH(sqrt) GRANUM_MATH(cbrt) GRANUM_MATH(hypot) GRANUM_MATH(pow) GRANUM_MATH(fma)
GRANUM_MATH(exp) GRANUM_MATH(exp2) GRANUM_MATH(expm1)
GRANUM_MATH(log) GRANUM_MATH(log1p) GRANUM_MATH(log2) GRANUM_MATH(log10)
GRANUM_MATH(sin) GRANUM_MATH(cos) GRANUM_MATH(tan) GRANUM_MATH(sinh) GRANUM_MATH(cosh) GRANUM_MATH(tanh)
GRANUM_MATH(asin) GRANUM_MATH(acos) GRANUM_MATH(atan) GRANUM_MATH(atan2)
GRANUM_MATH(erf) GRANUM_MATH(erfc) GRANUM_MATH(tgamma) GRANUM_MATH(lgamma)
GRANUM_MATH(fmin) GRANUM_MATH(fmax) GRANUM_MATH(fmod) GRANUM_MATH(copysign)
