// The shim is one translation unit, because each that includes SYCL's header takes seconds.

#include "shim.h"

#include <sycl/sycl.hpp>

#include "errors.hpp"
#include "devices.hpp"
#include "queues.hpp"
#include "kernels.hpp"
#include "timestamps.hpp"
