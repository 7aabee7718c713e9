/* The compiler extensions that this project uses. GCC 8 and Clang accept them all. */
#pragma once

#define PRINTF(format_index, first_argument)                                                       \
    __attribute__((format(printf, format_index, first_argument)))
#define MUST_CHECK __attribute__((warn_unused_result))
#define CLEANUP(function) __attribute__((cleanup(function), unused))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
