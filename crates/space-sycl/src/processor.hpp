
// A CPU runs one sub-group as a SIMD vector up to the next barrier, and then runs the next
// sub-group.
GRANUM_BUILTIN u32 __spirv_BuiltInSubgroupId();
GRANUM_BUILTIN u32 __spirv_BuiltInSubgroupSize();
GRANUM_BUILTIN u32 __spirv_BuiltInSubgroupMaxSize();
GRANUM_BUILTIN u32 __spirv_BuiltInSubgroupLocalInvocationId();
#define GRANUM_VECTOR_START (__spirv_BuiltInSubgroupId() * __spirv_BuiltInSubgroupMaxSize())
#define GRANUM_VECTOR_SIZE __spirv_BuiltInSubgroupSize()
#define GRANUM_VECTOR_LANE __spirv_BuiltInSubgroupLocalInvocationId()
