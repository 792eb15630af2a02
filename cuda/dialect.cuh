// Maps the dialect of cl/dialect.cl, and the OpenCL built-ins that our kernels use, onto CUDA.
#ifndef DIALECT_H
#define DIALECT_H

typedef unsigned int u32;
typedef int i32;

// A user's OpenCL file gets its types and built-ins from cuda/user/opencl.cuh. Its kernels become
// device functions, which a generated kernel calls.
#ifdef FIELDBENCH_OPENCL
typedef ulong u64;
typedef long i64;
#define KERNEL __device__ __forceinline__
#else
typedef unsigned long long u64;
typedef long long i64;

// Launch bounds would override a limit on registers.
#if defined(GROUP_SIZE) && !defined(LIMITS_REGISTERS)
#define KERNEL extern "C" __global__ __launch_bounds__(GROUP_SIZE)
#else
#define KERNEL extern "C" __global__
#endif
#endif
#define FUNCTION static __device__ __forceinline__
#define ROUTINE static __device__ __noinline__

#define GLOBAL
#define LOCAL
#define LOCAL_ARRAY __shared__
#define CONSTANT const
#define CONSTANT_ARRAY __constant__

#ifdef DYNAMIC_LOCAL_MEMORY
#define LARGE_LOCAL_ARRAY(type, name, count) extern __shared__ type name[]
#else
#define LARGE_LOCAL_ARRAY(type, name, count) __shared__ type name[count]
#endif

#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")

#ifndef FIELDBENCH_OPENCL
// Our launches have one dimension.
#define LOCAL_ID threadIdx.x
#define get_local_id(dimension) threadIdx.x
#define get_local_size(dimension) blockDim.x
#define get_group_id(dimension) blockIdx.x
#define get_global_id(dimension) ((u64)blockIdx.x * blockDim.x + threadIdx.x)

// Orders both local and global memory within the group.
#define barrier(fences) __syncthreads()

#define atomic_add atomicAdd
#define atomic_or atomicOr
#define atomic_inc(counter) atomicAdd(counter, 1U)

#define as_double(bits) __longlong_as_double(bits)
#define as_ulong(number) ((u64)__double_as_longlong(number))

FUNCTION u32 clz(u32 word) {
    return __clz(word);
}

FUNCTION u64 mul_hi(u64 a, u64 b) {
    return __umul64hi(a, b);
}
#endif

#endif
