// Converts C++ exceptions to a status code and a per-thread error message.

#pragma once

#include <string>

namespace {

thread_local std::string last_error;

sycl_status fail(sycl_status status, const char* text) noexcept {
  try {
    last_error = text;
  } catch (...) {
    last_error.clear();
  }
  return status;
}

template <class Body> sycl_status guarded(Body body) noexcept {
  try {
    body();
    return 0;
  } catch (const sycl::exception& error) {
    const bool has_code = error.category() == sycl::sycl_category() && error.code();
    return fail(has_code ? error.code().value() : -1, error.what());
  } catch (const std::exception& error) {
    return fail(-1, error.what());
  } catch (...) {
    return fail(-1, "an exception of unknown type");
  }
}

}  // namespace

const char* sycl_error_text() { return last_error.c_str(); }
