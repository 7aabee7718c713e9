# embed_text(TARGET SYMBOL FILE) compiles FILE into TARGET as `const char SYMBOL[]`.
function(embed_text target symbol file)
    file(READ ${file} bytes HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
    set(source ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.c)
    file(WRITE ${source}.new "const char ${symbol}[] = {${bytes}0};\n")
    configure_file(${source}.new ${source} COPYONLY) # which leaves an unchanged file alone
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    target_sources(${target} PRIVATE ${source})
endfunction()
