# Programs that the Python tests drive. None of them is installed.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)

add_executable(unit programs/unit.c)
target_link_libraries(unit PRIVATE builder manager)

add_executable(solve programs/solve.c)
target_link_libraries(solve PRIVATE solver)

add_library(faults MODULE programs/faults.c programs/recorder.c)
target_compile_options(faults PRIVATE -fno-sanitize=all -Wno-missing-prototypes -U_FORTIFY_SOURCE)
target_link_options(faults PRIVATE -fno-sanitize=all)
target_link_libraries(faults PRIVATE ${CMAKE_DL_LIBS})

if(FUZZ)
    add_executable(fuzz-parsers fuzz/parsers.c)
    target_link_options(fuzz-parsers PRIVATE -fsanitize=fuzzer)
    target_link_libraries(fuzz-parsers PRIVATE builder manager)
endif()

add_executable(open-library programs/open_library.c)
target_compile_options(open-library PRIVATE -fno-sanitize=all)
target_link_options(open-library PRIVATE -fno-sanitize=all)
target_link_libraries(open-library PRIVATE ${CMAKE_DL_LIBS})
