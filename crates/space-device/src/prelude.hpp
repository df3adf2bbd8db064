#define GRANUM_FUNCTION static __device__ __forceinline__
#define GRANUM_OUTLINED static __device__ __attribute__((noinline))
#if defined(__CUDACC_RTC__) && GRANUM_LEAST_GROUPS
#define GRANUM_KERNEL extern "C" __global__ void __launch_bounds__(GRANUM_GROUP_SIZE, GRANUM_LEAST_GROUPS)
#else
#define GRANUM_KERNEL extern "C" __global__ void __launch_bounds__(GRANUM_GROUP_SIZE)
#endif
#define GRANUM_THREAD threadIdx.x
#define GRANUM_GROUP blockIdx.x
#define GRANUM_GROUPS gridDim.x
#define GRANUM_CONSTANT __constant__
#define GRANUM_LOCAL(type, name, count) __shared__ type name[count]

#ifdef __CUDACC_RTC__
#define GRANUM_RSQRT
#define GRANUM_EXACT_PRODUCT
GRANUM_FUNCTION f32 granum_product(f32 left, f32 right) { return __fmul_rn(left, right); }
GRANUM_FUNCTION f64 granum_product(f64 left, f64 right) { return __dmul_rn(left, right); }
#endif

GRANUM_FUNCTION void granum_barrier() { __syncthreads(); }
GRANUM_FUNCTION void granum_device_fence() { __threadfence(); }
GRANUM_FUNCTION void granum_system_fence() { __threadfence_system(); }

template <class T> GRANUM_FUNCTION T granum_fetch_add(T* place, T value) { return atomicAdd(place, value); }
template <class T> GRANUM_FUNCTION T granum_compare_exchange(T* place, T expected, T wanted) {
  return atomicCAS(place, expected, wanted);
}

