/* VECTORISED marks a function whose loops the compiler turns into vector code. On x86-64 it is
 * built twice, and the loader picks the AVX2 twin where it can run. Both give the same results.
 * SHIFT_HEAVY does likewise with BMI2, for code that shifts by variables. */
#pragma once

#include <stdint.h> /* defines __GLIBC__, without which there is no such loader */

/* The loader picks before ThreadSanitizer is ready, which crashes. */
#if defined(__SANITIZE_THREAD__)
#define UNDER_THREAD_SANITIZER
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define UNDER_THREAD_SANITIZER
#endif
#endif

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(UNDER_THREAD_SANITIZER)
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#define SHIFT_HEAVY __attribute__((target_clones("bmi2", "default")))
#else
#define VECTORISED
#define SHIFT_HEAVY
#endif
