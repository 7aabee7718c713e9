cmake_minimum_required(VERSION 3.16)
project(pkgtool VERSION 0.3.0 LANGUAGES C)

option(WARNINGS_AS_ERRORS "Fail the build on any compiler warning" OFF)
option(SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(FUZZ "With SANITIZE and clang, also build the fuzzer" OFF)
option(BUILD_TESTING "Build the test programs" ON)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)

add_compile_options(-std=c17 -Wall -Wextra -Wshadow -Wformat=2 -Wvla -Wmissing-prototypes
                    -Werror=implicit-function-declaration -Wno-missing-field-initializers
                    -fstack-protector-strong)
add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 PROJECT_VERSION="${PROJECT_VERSION}")
add_link_options(-Wl,-z,relro,-z,now,--as-needed)
include_directories(${CMAKE_SOURCE_DIR})
if(SANITIZE)
    add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
                        -fno-omit-frame-pointer)
    add_compile_definitions(SANITIZED)
    add_link_options(-fsanitize=address,undefined)
endif()
if(FUZZ)
    add_compile_options(-fsanitize=fuzzer-no-link)
endif()

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include(cmake/embed.cmake)

if(BUILD_TESTING)
    add_subdirectory(tests)
endif()
if(WARNINGS_AS_ERRORS)
    add_compile_options(-Werror)
endif()

# Each folder links only what it may use, so a dependency the wrong way does not link.
add_subdirectory(common)
add_subdirectory(repo-builder)
add_subdirectory(solver)
add_subdirectory(db)
add_subdirectory(kernels)
add_subdirectory(pkgtool)
add_subdirectory(packaging)
