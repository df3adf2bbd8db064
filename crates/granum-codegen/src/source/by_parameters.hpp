// The arguments are passed by value, as the kernel's parameter.
typedef Arguments Parameter;

GRANUM_FUNCTION const Arguments& granum_arguments(const Parameter& parameter) { return parameter; }
