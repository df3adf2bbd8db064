// Timestamps, which are implemented as SYCL profiling tags.
//
// The queues do not use the `enable_profiling` property, because it slows every launch and cannot
// be added to an adopted queue. Host tasks do not replace the tags either: with host tasks in
// queues that wait for each other, programs occasionally hang on the OpenCL CPU device.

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
    // Querying the time of a tag that the queue has not reached would block, so its status is
    // checked first.
    const auto state = timestamp->tag.get_info<sycl::info::event::command_execution_status>();
    const bool is_over = state == sycl::info::event_command_status::complete;
    *nanoseconds = is_over ? timestamp->tag.get_profiling_info<sycl::info::event_profiling::command_end>() : 0;
    *is_taken = is_over;
  });
}

sycl_status sycl_timestamp_destroy(sycl_timestamp* timestamp) {
  return guarded([&] { delete timestamp; });
}
