// Compiles, loads and launches kernels.

#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "queues.hpp"

struct sycl_kernel {
  // The image is kept because the runtime does not promise to copy the bytes that it loads.
  std::vector<char> image;
  sycl::kernel kernel;
};

sycl_status sycl_compile(const sycl_device* device, const char* source, const char* const* options, size_t option_count,
                         sycl_receiver receive, void* target) {
  return guarded([&] {
    // The compiler is an in-process Clang, which has global state, so compilations must not
    // overlap.
    static std::mutex compiler;
    const std::lock_guard<std::mutex> lock(compiler);
    auto text = extension::create_kernel_bundle_from_source(device->context(), extension::source_language::sycl,
                                                            std::string(source));
    const extension::build_options flags{std::vector<std::string>(options, options + option_count)};
    const auto image = extension::build(text, {device->device}, extension::properties{flags}).ext_oneapi_get_content();
    receive(target, image.data(), image.size());
  });
}

sycl_status sycl_kernel_load(const sycl_device* device, const char* image, size_t size, const char* name,
                             const sycl_kernel** kernel) {
  return guarded([&] {
    std::vector<char> bytes(image, image + size);
    auto bundle = extension::get_kernel_bundle<sycl::bundle_state::executable>(
        device->context(), {device->device}, sycl::span<char>(bytes.data(), bytes.size()));
    *kernel = new sycl_kernel{std::move(bytes), bundle.ext_oneapi_get_kernel(name)};
  });
}

sycl_status sycl_launch(sycl_queue* queue, const sycl_kernel* kernel, size_t groups, size_t group_size,
                        const void* parameter, size_t size) {
  return queue->submit([&](sycl::handler& handler) {
    handler.set_arg(0, extension::raw_kernel_arg(parameter, size));
    handler.parallel_for(sycl::nd_range<1>(groups * group_size, group_size), kernel->kernel);
  });
}
