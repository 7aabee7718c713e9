file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
# Dynamically linked on purpose: cuDNN crashes inside a static program.
add_executable(pkgtool-probe ${sources})
embed_text(pkgtool-probe multiply_add_ptx ${CMAKE_CURRENT_SOURCE_DIR}/multiply_add.ptx)
target_link_libraries(pkgtool-probe PRIVATE ${CMAKE_DL_LIBS} Threads::Threads m)
install(TARGETS pkgtool-probe DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/pkgtool)
