// Functions through which the tests act as a C++ application that has its own SYCL queues.

#include <chrono>
#include <stdexcept>
#include <sycl/sycl.hpp>
#include <thread>

static const sycl::queue& queue_at(const void* native) { return *static_cast<const sycl::queue*>(native); }

extern "C" {

// Creates an out-of-order queue on the same device as the queue `like`.
void* new_queue(const void* like, bool own_context) {
  const sycl::device device = queue_at(like).get_device();
  return own_context ? new sycl::queue(sycl::context(device), device) : new sycl::queue(device);
}

bool is_same_queue(const void* left, const void* right) { return queue_at(left) == queue_at(right); }

void store_late(void* native, unsigned char* place, unsigned char value) {
  static_cast<sycl::queue*>(native)->submit([&](sycl::handler& handler) {
    handler.host_task([=] {
      std::this_thread::sleep_for(std::chrono::milliseconds(200));
      *place = value;
    });
  });
}

void throw_later(void* native) {
  static_cast<sycl::queue*>(native)->submit(
      [](sycl::handler& handler) { handler.host_task([] { throw std::runtime_error("thrown later"); }); });
}
}
