// Inlining and unrolling directives, spelt once for GCC and nvcc.
//
// The kernels rely on them: only a fully unrolled hash lets the compiler fold padding into the
// message schedule and move what is constant along a chain out of its loop.
#pragma once

#define KG_PRAGMA(text) _Pragma(#text)

#if defined(__CUDACC__)
#define KG_INLINE __host__ __device__ __forceinline__
#define KG_OUT_OF_LINE __host__ __device__ __noinline__
#define KG_UNROLL_BY(count) KG_PRAGMA(unroll count)
#define KG_UNROLL KG_PRAGMA(unroll)
#elif defined(KEYGROVE_SANITIZED)
// Instrumenting thousands of unrolled rounds takes the compiler many minutes.
#define KG_INLINE inline
#define KG_OUT_OF_LINE
#define KG_UNROLL_BY(count)
#define KG_UNROLL
#else
#define KG_INLINE [[gnu::always_inline]] inline
#define KG_OUT_OF_LINE [[gnu::noinline]]
#define KG_UNROLL_BY(count) KG_PRAGMA(GCC unroll count)
#define KG_UNROLL KG_UNROLL_BY(128)
#endif

#define KG_ROLLED KG_UNROLL_BY(1)

// GCC copies the body of a loop of two turns despite KG_ROLLED, unless it loses sight of the
// counter.
#if defined(__CUDACC__)
#define KG_HIDE_VALUE(variable)
#else
#define KG_HIDE_VALUE(variable) asm("" : "+r"(variable))
#endif
