// Points in a queue whose time the device takes, as profiling tags.
//
// No queue has `enable_profiling`, since that slows every launch, and an adopted queue could not be
// given it. Nor does a host task stand in for a tag: with host tasks among queues that wait for each
// other, programs on the OpenCL processor hang now and then.

#pragma once

#include "queues.hpp"

struct sycl_timestamp {
  sycl::event tag;
};

sycl_status sycl_timestamp_create(sycl_queue* queue, sycl_timestamp** timestamp) {
  return guarded([&] {
    if (!queue->queue.get_device().has(sycl::aspect::ext_oneapi_queue_profiling_tag)) {
      throw sycl::exception(sycl::errc::feature_not_supported, "the device has no profiling tags");
    }
    if (!queue->in_order) queue->queue.ext_oneapi_submit_barrier();
    const sycl::event tag = extension::submit_profiling_tag(queue->queue);
    if (!queue->in_order) queue->queue.ext_oneapi_submit_barrier();
    *timestamp = new sycl_timestamp{tag};
  });
}

sycl_status sycl_timestamp_read(const sycl_timestamp* timestamp, bool* is_taken, unsigned long long* nanoseconds) {
  return guarded([&] {
    // Asking for the time of a tag that has not been reached would wait for it.
    const auto state = timestamp->tag.get_info<sycl::info::event::command_execution_status>();
    const bool is_over = state == sycl::info::event_command_status::complete;
    *nanoseconds = is_over ? timestamp->tag.get_profiling_info<sycl::info::event_profiling::command_end>() : 0;
    *is_taken = is_over;
  });
}

sycl_status sycl_timestamp_destroy(sycl_timestamp* timestamp) {
  return guarded([&] { delete timestamp; });
}
