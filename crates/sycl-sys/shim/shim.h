// A C interface to the SYCL runtime. After a change here, run `cargo xtask bindings`.
//
// Any thread may call any function. Those that return `sycl_status` write their outputs only on
// success, and no exception leaves any of them.

#pragma once

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/// Zero for success, else the exception's `sycl::errc`, or -1 if it has none.
typedef int sycl_status;

/// A device with its platform's default context. It lasts as long as the program.
typedef struct sycl_device sycl_device;
/// A queue whose operations run in order.
typedef struct sycl_queue sycl_queue;
/// A loaded kernel. It lasts as long as the program.
typedef struct sycl_kernel sycl_kernel;
/// A marker in a queue, which records the device's time when the queue reaches it.
typedef struct sycl_timestamp sycl_timestamp;

/// The kinds of unified shared memory.
typedef enum sycl_memory { SYCL_MEMORY_DEVICE, SYCL_MEMORY_SHARED, SYCL_MEMORY_HOST } sycl_memory;

/// The properties that a device reports. The strings last as long as the program.
typedef struct sycl_device_info {
  /// The product's name.
  const char* name;
  /// The name of its platform.
  const char* platform;
  /// The version of its driver.
  const char* driver;
  /// The version that the device reports, which for some GPUs is the version of the architecture.
  const char* version;
  /// Whether the device is the host's CPU.
  bool is_cpu;
  /// Whether its kernels may update host allocations atomically.
  bool host_atomics;
  /// Whether its kernels may update shared allocations atomically, and use such an allocation while the host does.
  bool shared_atomics;
  /// Whether it computes in double precision.
  bool has_fp64;
  /// The size of its global memory in bytes.
  size_t memory;
  /// The most bytes in one allocation.
  size_t largest_allocation;
  /// The number of its compute units.
  size_t compute_units;
  /// The most items in a work-group.
  size_t largest_group;
  /// The most items in a sub-group.
  size_t largest_sub_group;
  /// The most bytes in a kernel's parameters.
  size_t largest_parameter;
} sycl_device_info;

/// A callback that receives bytes, which are valid only during the call.
typedef void (*sycl_receiver)(void* target, const char* bytes, size_t size);

/// Returns the message of this thread's last failure, which is valid until the thread's next failure.
const char* sycl_error_text(void);

/// Counts the devices that have unified shared memory. GPUs come first, and each GPU is listed once.
sycl_status sycl_device_count(size_t* count);
/// Returns the device at `index`, and its properties.
sycl_status sycl_device_get(size_t index, const sycl_device** device, sycl_device_info* info);

/// Allocates `size` bytes, which must not be zero.
sycl_status sycl_allocate(const sycl_device* device, sycl_memory kind, size_t alignment, size_t size, void** pointer);
/// Frees memory that no work uses any more.
sycl_status sycl_free(const sycl_device* device, void* pointer);

/// Makes an in-order queue.
sycl_status sycl_queue_create(const sycl_device* device, sycl_queue** queue);
/// Wraps a copy of the `sycl::queue` at `native`, and refuses one of another device or context.
/// If it is out of order, a barrier is added before and after each submission.
/// Its asynchronous errors stay with its own handler.
sycl_status sycl_queue_adopt(const sycl_device* device, const void* native, sycl_queue** queue);
/// Returns the `sycl::queue` inside `queue`, which is valid until `queue` is destroyed.
void* sycl_queue_native(sycl_queue* queue);
/// Waits for the queue's work and destroys it, even if the wait fails. Other copies of its `sycl::queue` stay valid.
sycl_status sycl_queue_destroy(sycl_queue* queue);
/// Deletes a `sycl::queue` that the caller made with `new`.
sycl_status sycl_native_queue_delete(void* native);
/// Waits for the queue's work, and reports the asynchronous errors since the last wait.
sycl_status sycl_queue_wait(sycl_queue* queue);
/// Makes the later work of `queue` wait for the work now in `other`.
sycl_status sycl_queue_wait_for(sycl_queue* queue, sycl_queue* other);

/// Queues a copy.
sycl_status sycl_copy(sycl_queue* queue, void* to, const void* from, size_t size);
/// Queues the filling of memory with one byte.
sycl_status sycl_memset(sycl_queue* queue, void* to, unsigned char value, size_t size);

/// Queues a timestamp. It fails on a device that has no profiling tags.
sycl_status sycl_timestamp_create(sycl_queue* queue, sycl_timestamp** timestamp);
/// Reports without waiting whether the queue has reached the timestamp, and if so its time. All times of one device share an origin.
sycl_status sycl_timestamp_read(const sycl_timestamp* timestamp, bool* is_taken, unsigned long long* nanoseconds);
/// Destroys a timestamp, even if the queue has not reached it.
sycl_status sycl_timestamp_destroy(sycl_timestamp* timestamp);

/// Compiles SYCL source, and hands `receive` an executable SYCLBIN image for the device.
/// The text of a failure holds the compiler's log.
sycl_status sycl_compile(const sycl_device* device, const char* source, const char* const* options, size_t option_count,
                         sycl_receiver receive, void* target);
/// Loads an image from `sycl_compile`, and finds the free function kernel called `name`.
sycl_status sycl_kernel_load(const sycl_device* device, const char* image, size_t size, const char* name,
                             const sycl_kernel** kernel);
/// Queues a one-dimensional kernel of one parameter, whose bytes are copied.
sycl_status sycl_launch(sycl_queue* queue, const sycl_kernel* kernel, size_t groups, size_t group_size,
                        const void* parameter, size_t size);

#ifdef __cplusplus
}
#endif
