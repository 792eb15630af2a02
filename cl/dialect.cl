// The macros and types that let one source compile as OpenCL C 1.2 and as CUDA. This file defines
// them for OpenCL, and cuda/dialect.cuh for CUDA.
#ifndef DIALECT_H
#define DIALECT_H

typedef uint u32;
typedef ulong u64;
typedef int i32;
typedef long i64;

// The host defines GROUP_SIZE for large work-groups. They launch only if the compiler knows their
// size, and limits each work-item's registers to suit. In NVIDIA's OpenCL that would override the
// host's own limit on registers.
#if defined(GROUP_SIZE) && !(defined(LIMITS_REGISTERS) && USE_PTX)
#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1)))
#else
#define KERNEL __kernel
#endif

// The work-item's number in a group of GROUP_SIZE. The remainder tells the compiler its range.
#define LOCAL_ID ((u32)get_local_id(0) % GROUP_SIZE)

// A FUNCTION is always inlined, and a ROUTINE never.
#define FUNCTION static inline __attribute__((always_inline))
#define ROUTINE static __attribute__((noinline))

// Address spaces: the plain word qualifies a pointer, the _ARRAY one declares storage.
#define GLOBAL __global
#define LOCAL __local
#define LOCAL_ARRAY __local
#define CONSTANT __constant
#define CONSTANT_ARRAY __constant

// In CUDA, the host may make this array larger than a kernel can declare.
#define LARGE_LOCAL_ARRAY(type, name, count) __local type name[count]

#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")

#define JOIN_EXPANDED(a, b) a##b
#define JOIN(a, b) JOIN_EXPANDED(a, b)

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#endif
