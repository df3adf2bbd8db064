// Lists the devices, and allocates their memory.

#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "errors.hpp"

struct sycl_device {
  sycl::device device;
  std::string name = device.get_info<sycl::info::device::name>();
  std::string platform = device.get_platform().get_info<sycl::info::platform::name>();
  std::string driver = device.get_info<sycl::info::device::driver_version>();
  std::string version = device.get_info<sycl::info::device::version>();

  // A queue that is created without a context also gets this one, so a caller's queue can use the
  // memory that the shim allocates.
  sycl::context context() const { return device.get_platform().khr_get_default_context(); }
};

namespace {

std::vector<sycl_device> find_devices() {
  const std::vector<sycl::device> all = sycl::device::get_devices();
  // Intel's GPUs are listed by both Level Zero and OpenCL. Only the Level Zero entry is kept.
  const auto is_duplicate = [&](const sycl::device& device) {
    using vendor = sycl::info::device::vendor_id;
    return device.is_gpu() && device.get_backend() == sycl::backend::opencl &&
           std::any_of(all.begin(), all.end(), [&](const sycl::device& other) {
             return other.is_gpu() && other.get_backend() == sycl::backend::ext_oneapi_level_zero &&
                    other.get_info<vendor>() == device.get_info<vendor>();
           });
  };
  std::vector<sycl_device> found;
  for (const sycl::device& device : all) {
    if (device.has(sycl::aspect::usm_device_allocations) && !is_duplicate(device)) found.push_back({device});
  }
  std::stable_partition(found.begin(), found.end(), [](const sycl_device& each) { return each.device.is_gpu(); });
  return found;
}

// The list is never destroyed, because other threads may still use it while the program exits.
const std::vector<sycl_device>& devices() {
  static const auto* list = new std::vector<sycl_device>(find_devices());
  return *list;
}

}  // namespace

sycl_status sycl_device_count(size_t* count) {
  return guarded([&] { *count = devices().size(); });
}

sycl_status sycl_device_get(size_t index, const sycl_device** device, sycl_device_info* info) {
  return guarded([&] {
    namespace about = sycl::info::device;
    if (index >= devices().size()) throw sycl::exception(sycl::errc::invalid, "there is no such device");
    const sycl_device& found = devices()[index];
    const auto lanes = found.device.get_info<about::sub_group_sizes>();
    *info = {found.name.c_str(),
             found.platform.c_str(),
             found.driver.c_str(),
             found.version.c_str(),
             found.device.is_cpu(),
             found.device.is_cpu() || found.device.has(sycl::aspect::usm_atomic_host_allocations),
             found.device.is_cpu() || found.device.has(sycl::aspect::usm_atomic_shared_allocations),
             found.device.has(sycl::aspect::fp64),
             found.device.get_info<about::global_mem_size>(),
             found.device.get_info<about::max_mem_alloc_size>(),
             found.device.get_info<about::max_compute_units>(),
             found.device.get_info<about::max_work_group_size>(),
             lanes.empty() ? 1 : *std::max_element(lanes.begin(), lanes.end()),
             found.device.get_info<about::max_parameter_size>()};
    *device = &found;
  });
}

sycl_status sycl_allocate(const sycl_device* device, sycl_memory kind, size_t alignment, size_t size, void** pointer) {
  return guarded([&] {
    const auto usm = kind == SYCL_MEMORY_SHARED ? sycl::usm::alloc::shared
                     : kind == SYCL_MEMORY_HOST ? sycl::usm::alloc::host
                                                : sycl::usm::alloc::device;
    void* memory = sycl::aligned_alloc(alignment, size, device->device, device->context(), usm);
    if (!memory) throw sycl::exception(sycl::errc::memory_allocation, "out of memory");
    *pointer = memory;
  });
}

sycl_status sycl_free(const sycl_device* device, void* pointer) {
  return guarded([&] { sycl::free(pointer, device->context()); });
}
