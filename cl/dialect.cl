// The words that let one source serve OpenCL C 1.2 and CUDA; cuda/dialect.cuh is the other half.
#ifndef DIALECT_H
#define DIALECT_H

typedef uint u32;
typedef ulong u64;
typedef int i32;
typedef long i64;

// GROUP_SIZE is set for large groups, which launch only if the compiler rations registers.
#ifdef GROUP_SIZE
#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1)))
#else
#define KERNEL __kernel
#endif
#define FUNCTION static inline __attribute__((always_inline))
#define ROUTINE static __attribute__((noinline))

// Address spaces: the plain word qualifies a pointer, the _ARRAY one declares storage.
#define GLOBAL __global
#define LOCAL __local
#define LOCAL_ARRAY __local
#define CONSTANT __constant
#define CONSTANT_ARRAY __constant

#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")

#define JOIN_EXPANDED(a, b) a##b
#define JOIN(a, b) JOIN_EXPANDED(a, b)

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#endif
