// Points in a queue whose time is taken. No queue has `enable_profiling` for them, since that slows
// every launch, and an adopted queue could not be given it.

#pragma once

#include <atomic>
#include <chrono>
#include <memory>

#include "queues.hpp"

struct sycl_timestamp {
  // Where a host task puts the host's time, which is zero until then. Null for a profiling tag.
  std::shared_ptr<std::atomic<unsigned long long>> host_time;
  sycl::event tag;
};

namespace {

sycl::event submit_tag(sycl_queue& queue) {
  if (queue.in_order) return extension::submit_profiling_tag(queue.queue);
  queue.queue.ext_oneapi_submit_barrier();
  const sycl::event tag = extension::submit_profiling_tag(queue.queue);
  queue.queue.ext_oneapi_submit_barrier();
  return tag;
}

unsigned long long host_nanoseconds() {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::nanoseconds>(now).count();
}

}  // namespace

sycl_status sycl_timestamp_create(sycl_queue* queue, sycl_timestamp** timestamp) {
  std::unique_ptr<sycl_timestamp> made;
  sycl_status status = guarded([&] {
    made = std::make_unique<sycl_timestamp>();
    const sycl::device device = queue->queue.get_device();
    if (device.has(sycl::aspect::ext_oneapi_queue_profiling_tag)) {
      made->tag = submit_tag(*queue);
    } else if (device.is_cpu()) {
      made->host_time = std::make_shared<std::atomic<unsigned long long>>(0);
    } else {
      // A host task would leave a GPU idle for longer than most of its kernels take.
      throw sycl::exception(sycl::errc::feature_not_supported, "the device has no profiling tags");
    }
  });
  if (status == 0 && made->host_time) {
    status = queue->submit([&](sycl::handler& handler) {
      handler.host_task([time = made->host_time] { time->store(host_nanoseconds()); });
    });
  }
  if (status == 0) *timestamp = made.release();
  return status;
}

sycl_status sycl_timestamp_read(const sycl_timestamp* timestamp, bool* is_taken, unsigned long long* nanoseconds) {
  return guarded([&] {
    if (timestamp->host_time) {
      *nanoseconds = timestamp->host_time->load();
      *is_taken = *nanoseconds != 0;
      return;
    }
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
