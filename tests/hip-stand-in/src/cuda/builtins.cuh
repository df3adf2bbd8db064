// CUDA versions of the built-ins that hipRTC declares implicitly and NVRTC lacks.

enum { __HIP_MEMORY_SCOPE_SYSTEM = 5 };
#ifndef __ATOMIC_RELAXED
#define __ATOMIC_RELAXED 0
#endif

// In PTX's memory model, a volatile access is a relaxed atomic access of system scope.
template <class T> __device__ T __hip_atomic_load(const T* place, int, int) { return *(const volatile T*)place; }
template <class T> __device__ void __hip_atomic_store(T* place, T value, int, int) { *(volatile T*)place = value; }

__device__ unsigned neighbours(unsigned width) { return ~0u >> (32 - width) << (threadIdx.x % 32 & -width); }
template <class T> __device__ T __shfl(T value, int lane, int width) { return __shfl_sync(neighbours(width), value, lane, width); }

// The only caller of this built-in has a variable `width`, the number of lanes to synchronise.
#define __builtin_amdgcn_wave_barrier() __syncwarp(neighbours(width))

#line 1
