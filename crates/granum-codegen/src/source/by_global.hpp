// The arguments are in device memory, and the kernel's parameter holds their address.
struct Parameter {
  const Arguments* arguments;
  u64 unused;
};

GRANUM_FUNCTION const Arguments& granum_arguments(const Parameter& parameter) { return *parameter.arguments; }
