// Queues: the ordering of their commands, waits for them, and their asynchronous errors.

#pragma once

#include <atomic>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "devices.hpp"

namespace extension = sycl::ext::oneapi::experimental;

namespace {

// Keeps the first asynchronous error for the next wait. The runtime may call a handler from any
// thread and from a destructor, so the handler must not throw.
class Mailbox {
 public:
  void put(const sycl::exception_list& errors) {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (!first_ && errors.size() != 0) first_ = *errors.begin();
  }

  void rethrow() {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (first_) std::rethrow_exception(std::exchange(first_, nullptr));
  }

 private:
  std::mutex mutex_;
  std::exception_ptr first_;
};

// Keeps the host from running far ahead of a queue. The runtime does not limit its backlog, and
// uses over 500 bytes for each pending command.
class Throttle {
 public:
  // Counts one command. At the end of each batch of commands, it waits until the previous batch has
  // finished.
  void count(sycl::queue& queue) {
    if (++commands_ % batch != 0) return;
    std::optional<sycl::event> awaited = queue.ext_oneapi_submit_barrier();
    {
      const std::lock_guard<std::mutex> lock(mutex_);
      awaited.swap(end_of_last_batch_);
    }
    if (awaited) awaited->wait();
  }

 private:
  static constexpr size_t batch = 1024;
  std::atomic<size_t> commands_{0};
  std::mutex mutex_;
  std::optional<sycl::event> end_of_last_batch_;
};

// Waits for the work that is in a queue at the time of the call, but not for work that is submitted
// later.
//
// There are two ways to wait. `queue::wait` returns only when the queue is empty, which other
// threads can delay for ever by submitting more. Waiting for a barrier has no such problem, but
// takes 8 to 27 microseconds on the OpenCL CPU device, against 3.6 for `queue::wait`. So this class
// starts with `queue::wait`, and blocks submissions during it. Once a submission has been blocked,
// or other code has access to the queue, it uses barriers from then on.
class Waits {
 public:
  void wait(sycl::queue& queue) {
    std::unique_lock<std::mutex> lock(draining_, std::defer_lock);
    if (is_shared_ || !lock.try_lock()) return queue.ext_oneapi_submit_barrier().wait();
    is_draining_ = true;
    const std::unique_ptr<Waits, void (*)(Waits*)> reset(this, [](Waits* waits) { waits->is_draining_ = false; });
    queue.wait();
  }

  void before_submission() {
    if (!is_draining_) return;
    share();
    const std::lock_guard<std::mutex> lock(draining_);
  }

  // Records that work may be submitted during a wait, so that later waits use a barrier.
  void share() { is_shared_ = true; }

 private:
  std::mutex draining_;
  std::atomic<bool> is_draining_{false};
  std::atomic<bool> is_shared_{false};
};

}  // namespace

struct sycl_queue {
  sycl::queue queue;
  // Null for an adopted queue.
  std::shared_ptr<Mailbox> errors;
  const bool in_order = queue.is_in_order();
  Throttle throttle{};
  Waits waits{};

  // Submits a command after all earlier work and before all later work, including work that the
  // owner of an adopted queue submits.
  template <class Command> sycl_status submit(Command command) noexcept {
    return guarded([&] {
      waits.before_submission();
      throttle.count(queue);
      if (in_order) return extension::submit(queue, command);
      // The runtime lets some commands overtake a barrier that is waiting for a host task, unless
      // they depend on the barrier explicitly.
      const sycl::event earlier = queue.ext_oneapi_submit_barrier();
      queue.submit([&](sycl::handler& handler) {
        handler.depends_on(earlier);
        command(handler);
      });
      queue.ext_oneapi_submit_barrier();
    });
  }
};

sycl_status sycl_queue_create(const sycl_device* device, sycl_queue** queue) {
  return guarded([&] {
    const auto errors = std::make_shared<Mailbox>();
    const auto handler = [errors](sycl::exception_list list) { errors->put(list); };
    *queue = new sycl_queue{{device->context(), device->device, handler, sycl::property::queue::in_order()}, errors};
  });
}

sycl_status sycl_queue_adopt(const sycl_device* device, const void* native, sycl_queue** queue) {
  return guarded([&] {
    if (!native) throw sycl::exception(sycl::errc::invalid, "the queue is a null pointer");
    const auto& adopted = *static_cast<const sycl::queue*>(native);
    if (adopted.get_device() != device->device) {
      throw sycl::exception(sycl::errc::invalid, "the queue belongs to another device");
    }
    if (adopted.get_context() != device->context()) {
      throw sycl::exception(sycl::errc::invalid, "the queue's context is not the default one of its platform");
    }
    *queue = new sycl_queue{adopted, nullptr};
    (*queue)->waits.share();
  });
}

void* sycl_queue_native(sycl_queue* queue) {
  queue->waits.share();
  return &queue->queue;
}

sycl_status sycl_queue_destroy(sycl_queue* queue) {
  const std::unique_ptr<sycl_queue> owner(queue);
  return sycl_queue_wait(queue);
}

sycl_status sycl_native_queue_delete(void* native) {
  return guarded([&] { delete static_cast<sycl::queue*>(native); });
}

sycl_status sycl_queue_wait(sycl_queue* queue) {
  return guarded([&] {
    queue->waits.wait(queue->queue);
    // An adopted queue may have no error handler, and requesting its errors would then terminate
    // the program.
    if (!queue->errors) return;
    queue->queue.throw_asynchronous();
    queue->errors->rethrow();
  });
}

sycl_status sycl_queue_wait_for(sycl_queue* queue, sycl_queue* other) {
  std::vector<sycl::event> awaited;
  const sycl_status status = guarded([&] { awaited = {other->queue.ext_oneapi_submit_barrier()}; });
  return status != 0 ? status : queue->submit([&](sycl::handler& handler) { handler.ext_oneapi_barrier(awaited); });
}

sycl_status sycl_copy(sycl_queue* queue, void* to, const void* from, size_t size) {
  return queue->submit([&](sycl::handler& handler) { handler.memcpy(to, from, size); });
}

sycl_status sycl_memset(sycl_queue* queue, void* to, unsigned char value, size_t size) {
  return queue->submit([&](sycl::handler& handler) { handler.memset(to, value, size); });
}
