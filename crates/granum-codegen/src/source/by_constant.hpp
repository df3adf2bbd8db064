// The host copies the arguments to constant memory before the launch. The parameter is unused.
extern "C" {
GRANUM_CONSTANT Arguments granum_constants[1];
}

struct Parameter {
  u64 unused[2];
};

GRANUM_FUNCTION const Arguments& granum_arguments(const Parameter&) { return granum_constants[0]; }
