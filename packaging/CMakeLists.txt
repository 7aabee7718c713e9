foreach(program pkgtool repo-builder)
    set(page ${CMAKE_BINARY_DIR}/man/${program}.1)
    add_custom_command(OUTPUT ${page}
        COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:${program}> -DOUTPUT=${page}
                -DTEMPLATE=${CMAKE_CURRENT_SOURCE_DIR}/man/${program}.1.in
                "-DEMULATOR=${CMAKE_CROSSCOMPILING_EMULATOR}"
                -DVERSION=${PROJECT_VERSION} -P ${CMAKE_CURRENT_SOURCE_DIR}/man/render.cmake
        DEPENDS ${program} man/${program}.1.in man/exit-status.roff man/render.cmake VERBATIM)
    add_custom_target(${program}-manual ALL DEPENDS ${page})
    install(FILES ${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
    install(FILES completion/bash RENAME ${program}
            DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
    install(FILES completion/fish RENAME ${program}.fish
            DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
endforeach()
install(FILES completion/zsh RENAME _pkgtool DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
install(FILES ../README.md ../LICENSE TYPE DOC)
install(DIRECTORY ../docs TYPE DOC)
install(DIRECTORY ../ansible/ansible_collections
        DESTINATION ${CMAKE_INSTALL_DATADIR}/ansible/collections PATTERN __pycache__ EXCLUDE)
