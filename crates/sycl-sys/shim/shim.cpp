// The shim is a single translation unit, because every unit that includes SYCL's header takes
// seconds to compile.

#include "shim.h"

#include <sycl/sycl.hpp>

#include "errors.hpp"
#include "devices.hpp"
#include "queues.hpp"
#include "kernels.hpp"
#include "timestamps.hpp"
